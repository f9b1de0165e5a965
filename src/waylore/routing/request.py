"""What can be asked of a route: every option, with its default, range and help text."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from itertools import accumulate
from typing import Any, TypeAlias

from waylore.errors import InputError
from waylore.options import Options, check_time, checked_name, option, required

Point: TypeAlias = tuple[float, float]
"""Latitude and longitude."""

MAX_VIA, MAX_LOAD_KG = 100, 200_000
CONFIDENCE: dict[str, Any] = {"metavar": "P", "between": (0.5, 0.9999), "form": ", as a share such as 0.95,"}
AVOIDABLE = ("toll", "ferry", "motorway")
OBJECTIVES = ("balanced", "energy", "time", "distance", "bottleneck")


@dataclass(frozen=True)
class Visit(Options):
    """A place on the way, with what happens there."""

    lat: float = required("Degrees north.")
    lon: float = required("Degrees east.")
    stop_s: float = option(0.0, "How long the vehicle stands there.", between=(0, 7 * 86_400))
    load_change_kg: float = option(
        0.0, "What is picked up there. A delivery is negative.", between=(-MAX_LOAD_KG, MAX_LOAD_KG)
    )


@dataclass(frozen=True, kw_only=True)
class TripOptions(Options):
    """Who drives, and when."""

    vehicle: str | None = option(None, "One of the store's vehicles. Default: its usual type.", metavar="ID")
    payload_kg: float | None = option(None, "The load on board.", metavar="KG", between=(0, MAX_LOAD_KG))
    temperature_c: float | None = option(None, "The outside temperature.", metavar="C", between=(-70, 70))
    departure: datetime | None = option(
        None, "ISO 8601, in the store's zone unless it has one. Default: now.", metavar="TIME"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.departure is not None:
            check_time(self.departure, "departure")
        if self.vehicle is not None:
            checked_name(self.vehicle, "vehicle")


@dataclass(frozen=True, kw_only=True)
class CostOptions(TripOptions):
    """What makes one route better than another."""

    objective: str = option(
        "balanced",
        "What to save: balanced is energy, within the delay allowed.",
        metavar="NAME",
        choices=OBJECTIVES,
    )
    max_delay_percent: float = option(
        10.0,
        "How much slower than the fastest a balanced route may be. A minute always is.",
        between=(0, 1000),
    )
    avoid: Sequence[str] = option((), "Roads not to use.", metavar="KIND", choices=AVOIDABLE, most=10)


@dataclass(frozen=True)
class RouteRequest(CostOptions):
    """A trip from `origin` through `via`, in that order, to `destination`."""

    origin: Point = required("Where the trip starts.", flag="--from")
    destination: Point | None = option(None, "Where it ends. A round trip needs none.", flag="--to")
    _: KW_ONLY
    via: Sequence[Point | Visit] = option((), "Places to visit on the way, in this order.", most=MAX_VIA)
    round_trip: bool = option(False, "Return to the start at the end.")
    heading_deg: float | None = option(
        None, "The way that a moving vehicle faces, clockwise from north.", metavar="DEG", between=(0, 360)
    )
    explore: bool = option(True, "Try promising roads, to learn about them. It never risks the reserve.")
    max_extra_percent: float | None = option(
        5.0, "The most that exploring may add to the expected cost.", between=(0, 1000)
    )
    soc_percent: float | None = option(
        None,
        "The starting charge. With it the route keeps the reserve, and stops to charge if it must.",
        between=(0, 100),
    )
    reserve_percent: float = option(10.0, "The charge never to fall below.", between=(0, 99))
    confidence: float = option(0.95, "The least chance of keeping the reserve.", **CONFIDENCE)
    arrival_soc_percent: float | None = option(None, "The charge wanted at the end.", between=(0, 100))
    profile: bool = option(False, "Add the height, energy and charge at each coordinate.")
    steps: bool = option(False, "Add turn-by-turn directions.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.destination is None and not (self.round_trip and self.via):
            raise InputError("Give a destination, or a round trip with at least one place in via.")
        if self.arrival_soc_percent is not None and self.soc_percent is None:
            raise InputError("arrival_soc_percent needs the starting charge; give soc_percent too.")
        if self.payload_kg is not None and self.payload_kg < self.least_payload_kg - 1e-6:
            raise InputError(
                f"The visits unload {self.least_payload_kg:g} kg, but payload_kg is {self.payload_kg:g}. "
                "Give the load at the start, or leave it out."
            )

    @property
    def load_changes_kg(self) -> list[float]:
        """How the load after each place in `via` differs from that at the start."""
        return list(
            accumulate(place.load_change_kg if isinstance(place, Visit) else 0.0 for place in self.via)
        )

    @property
    def least_payload_kg(self) -> float:
        return max(-min(self.load_changes_kg, default=0.0), 0.0)


@dataclass(frozen=True)
class SurveyRequest(CostOptions):
    """A trip whose best route is to be proved by test drives."""

    origin: Point = required("Where the trip starts.", flag="--from")
    destination: Point = required("Where it ends.", flag="--to")
    _: KW_ONLY
    confidence: float = option(
        0.95,
        "How sure to be that an untried edge is no cheaper than assumed.",
        **CONFIDENCE,
    )


@dataclass(frozen=True)
class ReachRequest(TripOptions):
    """A place and a charge, from which a vehicle is to drive without charging."""

    origin: Point = required("Where the vehicle is.", flag="--from")
    _: KW_ONLY
    soc_percent: float = option(100.0, "The starting charge.", between=(0, 100))
    round_trip: bool = option(False, "Count only places from which it gets back.")
    reserve_percent: float = option(10.0, "The charge never to fall below.", between=(0, 99))
    confidence: float = option(0.95, "The least chance of keeping the reserve.", **CONFIDENCE)
    avoid: Sequence[str] = option((), "Roads not to use.", metavar="KIND", choices=AVOIDABLE, most=10)
