"""What can be asked of a day's plan: its jobs, its shifts and its options."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TypeAlias

from waylore.errors import InputError
from waylore.options import Options, check_time, checked_name, option, required, same_as
from waylore.routing.request import RouteRequest

MAX_JOBS, MAX_SHIFTS = 2000, 200
MAX_DAYS = 14
MAX_PROFILE_CELLS = 25_000_000
"""Each type of vehicle has matrices of its own."""

Moment: TypeAlias = dt.datetime | dt.time
"""A date and time, or a time of day alone. Without a zone it is in the store's."""


def _name(name: str | int, what: str) -> str:
    return checked_name(str(name) if isinstance(name, int) else name, what)


def _check_moments(record: object, *names: str) -> None:
    for name in names:
        moment = getattr(record, name)
        if isinstance(moment, str):
            object.__setattr__(record, name, moment := parse_moment(moment, name))
        if not (moment is None or isinstance(moment, dt.time)):
            check_time(moment, name)


def parse_moment(text: str, name: str) -> Moment:
    try:
        if ":" in text[:3]:
            return dt.time.fromisoformat(text if text[1] != ":" else f"0{text}")
        if ":" in text:
            return dt.datetime.fromisoformat(text)
    except ValueError:
        pass
    raise InputError(f"{name} is {text[:40]!r}. Write a time such as 07:30, or 2025-01-31T07:30.")


@dataclass(frozen=True)
class Job(Options):
    """A place to visit once."""

    id: str = required("Its name in the plan.")
    lat: float = required("Where it is.", between=(-90, 90))
    lon: float = required("Where it is.", between=(-180, 180))
    _: KW_ONLY
    stop_s: float = option(0.0, "How long the vehicle stands there.", between=(0, 86_400))
    load_kg: float = option(0.0, "What is brought there from the depot.", between=(0, 200_000))
    earliest: Moment | None = option(None, "The stop begins no sooner than this.")
    latest: Moment | None = option(None, "The stop begins no later than this.")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "id", _name(self.id, "id"))
        _check_moments(self, "earliest", "latest")


@dataclass(frozen=True)
class Shift(Options):
    """A vehicle's working time. It leaves its depot once, and comes back there."""

    vehicle: str = required("One of the store's vehicles.")
    lat: float = required("Where the depot is.", between=(-90, 90))
    lon: float = required("Where the depot is.", between=(-180, 180))
    start: Moment = required("It leaves no sooner than this.")
    end: Moment = required("It is back by this.")
    soc_percent: float = required("The charge with which it leaves.", between=(0, 100))
    capacity_kg: float | None = option(None, "The most that it carries.", between=(0, 200_000))

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "vehicle", _name(self.vehicle, "vehicle"))
        if self.start is None or self.end is None:
            raise InputError("A shift needs a start and an end.")
        _check_moments(self, "start", "end")


@dataclass(frozen=True, kw_only=True)
class PlanOptions(Options):
    """Jobs and shifts, to be made into rounds."""

    temperature_c: float | None = same_as(RouteRequest, "temperature_c")
    reserve_percent: float = same_as(RouteRequest, "reserve_percent")
    confidence: float = same_as(RouteRequest, "confidence")
    avoid: Sequence[str] = same_as(RouteRequest, "avoid")
    profile: bool = same_as(RouteRequest, "profile")
    steps: bool = same_as(RouteRequest, "steps")
    date: dt.date | None = option(
        None, "The day of times that are given without one. Default: that of the others, or today."
    )
    seconds: float | None = option(
        None, "The time limit. Default: 10, or 1 for every 25 jobs if that is more.", between=(0.1, 3600)
    )
    seed: int = option(0, "Another seed searches other tours.")

    def __post_init__(self) -> None:
        from waylore.checks import whole_number

        super().__post_init__()
        whole_number(self.seed, "seed", 0, 2**31 - 1)
        if self.date is not None and not isinstance(self.date, dt.date):
            raise InputError(f"date must be a date, not {self.date!r}.")

    def limit_s(self, n_jobs: int) -> float:
        return self.seconds or max(10.0, n_jobs / 25)
