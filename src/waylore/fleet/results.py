"""What `Fleet` answers. Fields are plain JSON values, and `document` gives what the CLI and HTTP send."""

from dataclasses import dataclass, is_dataclass
from typing import Any

import numpy as np

from waylore.charging.plan import Fastest
from waylore.fleet.assumptions import Assumed
from waylore.routing.directions import Step


def document(result: Any) -> Any:
    """A result as dicts and lists. Long lists of numbers are shared with it, not copied."""
    if is_dataclass(result):
        return {name: document(value) for name, value in vars(result).items()}
    if isinstance(result, list) and result and is_dataclass(result[0]):
        return [document(value) for value in result]
    if isinstance(result, np.ndarray):
        return np.where(np.isfinite(result), result.round(2), np.array(None)).tolist()
    return result


@dataclass(frozen=True)
class Leg:
    """The drive from one requested place to the next."""

    energy_wh: float
    length_m: float
    duration_s: float
    arrival_soc_percent: float | None
    arrival: str
    stop_s: float
    """How long the vehicle then stands there."""
    payload_kg: float


@dataclass(frozen=True)
class RoadPoint:
    """Where a requested place meets the roads, and how far from it that is."""

    lat: float
    lon: float
    distance_m: float
    name: str


@dataclass(frozen=True)
class Stop:
    """A charging stop, `distance_m` from the start."""

    station: str
    name: str
    lat: float
    lon: float
    distance_m: float
    leg: int
    """The one of `legs` during which it is made."""
    arrival: str
    arrival_soc_percent: float
    departure_soc_percent: float
    target_percent: int
    """What to tell the driver: the level rounded up."""
    energy_kwh: float
    queue_s: float
    charge_s: float


@dataclass(frozen=True)
class RouteProfile:
    """One value for each coordinate of the geometry. The charge's band is a 90% interval."""

    distance_m: list[float]
    elevation_m: list[float]
    energy_wh: list[float]
    soc_percent: list[float] | None
    soc_low_percent: list[float] | None
    soc_high_percent: list[float] | None


@dataclass(frozen=True)
class RouteResult:
    """Expected values. Energy and time include all stops, and each has a 90% interval from low to high."""

    energy_wh: float
    low_wh: float
    high_wh: float
    length_m: float
    duration_s: float
    low_s: float
    high_s: float
    driving_s: float
    departure: str
    fastest: Fastest
    assumed: Assumed
    geometry: dict[str, Any]
    edges: list[int]
    waypoints: list[RoadPoint]
    explored: bool
    """Whether this is another route than the best known, chosen to learn from."""
    extra_wh: float
    """What that choice is expected to cost."""
    legs: list[Leg]
    arrival_soc_percent: float | None
    arrival_low_percent: float | None
    arrival_high_percent: float | None
    reserve_probability: float | None
    stops: list[Stop]
    profile: RouteProfile | None
    steps: list[Step] | None


@dataclass(frozen=True)
class Rejection:
    file: str
    vehicle: str
    trip: str
    reason: str
    cause: str
    """A few words that many rejections share."""


@dataclass(frozen=True)
class Loss:
    """The driving that one cause kept from being learned."""

    cause: str
    trips: int
    """Those that were rejected whole. `km` also has the parts that other trips lost."""
    km: float
    reason: str
    """One example, with its remedy."""


@dataclass(frozen=True)
class VehicleVerdict:
    """A fault that runs through a vehicle's trips."""

    vehicle: str
    cause: str
    trips: int
    reason: str


@dataclass(frozen=True)
class LearnResult:
    """The first three count trips. Duplicates have no part in the distances."""

    learned: int
    duplicates: int
    rejected: int
    rejections: list[Rejection]
    energy_km: float
    """Learned with energy and time."""
    time_only_km: float
    lost_km: float
    losses: list[Loss]
    verdicts: list[VehicleVerdict]
    bad_cells: dict[str, int]
    """How many cells were dropped, by the log's names for its columns."""
    unused_columns: list[str]
    loggers: list[str]
    """Those that were known by their header."""
    parked: int
    """Long stops, and polls without movement."""
    waiting_samples: int
    """Battery samples that are stored until their positions arrive."""
    warnings: list[str]


@dataclass(frozen=True)
class LearnProgress:
    files_read: int
    files: int
    learned: int
    duplicates: int
    rejected: int


@dataclass(frozen=True)
class Prediction:
    """Energy, charge and time include the log's stops, and each has a 90% interval."""

    vehicle: str
    trip: str
    start: str
    energy_wh: float
    low_wh: float
    high_wh: float
    used_percent: float
    """The fall of the gauge, without what charging on the way put back."""
    used_low_percent: float
    used_high_percent: float
    length_m: float
    duration_s: float
    low_s: float
    high_s: float
    stopped_s: float
    """The part of `duration_s` that the log spent in stops of over three minutes, or charging."""
    matched_share: float
    """How much of the length lies on the map's roads."""
    measured_wh: float | None
    """The log's own energy, if it has it for the whole trip."""
    measured_percent: float | None
    measured_duration_s: float
    assumed: Assumed


@dataclass(frozen=True)
class PredictResult:
    trips: list[Prediction]
    rejections: list[Rejection]
    error: float | None
    """Over the measured trips: the sum of absolute errors over the sum of absolute energies."""
    coverage: float | None
    """The share of the measured trips that lie inside their interval."""


@dataclass(frozen=True)
class ReportResult:
    stored: int
    duplicates: int


@dataclass(frozen=True)
class Status:
    trips: int
    trips_unmatched: int
    """Stored trips that teach nothing with the present map and vehicle."""
    samples: int
    vehicles: int
    distance_km: float
    first_trip: str | None
    last_trip: str | None
    nodes: int
    edges: int
    edges_driven: int
    stations: int
    charging_reports: int
    timezone: str
    model: str
    default_vehicle: str
    has_heights: bool
    bounds: list[float]
    """West, south, east and north."""
    map: str
    revision: int
    map_revision: int


@dataclass(frozen=True)
class VehicleInfo:
    id: str
    type: str
    trips: int
    battery_kwh: float
    """As it was set."""
    usable_kwh: float
    """As learned from energy beside the gauge. Until then it is `battery_kwh`."""
    payload_kg: float
    """Its usual load."""
    energy_factor: float
    """What it uses, over what others of its type do."""
    warning: str | None
    """Why its trips do not fit its type, if they do not."""
    parameters: dict[str, Any]


@dataclass(frozen=True)
class SetVehiclesResult:
    vehicles: list[VehicleInfo]
    unused_columns: list[str]


@dataclass(frozen=True)
class TripInfo:
    id: int
    """The store's own number, which no other trip ever has."""
    vehicle: str
    trip: str
    start: str
    end: str
    samples: int
    length_m: float | None
    energy_wh: float | None
    fault: str | None
    """Why it teaches nothing with the present map and vehicle."""


@dataclass(frozen=True)
class StationInfo:
    id: str
    name: str
    lat: float
    lon: float
    power_kw: float | None
    expected_queue_s: float
    expected_power_kw: float
    reports: int


@dataclass(frozen=True)
class ForgetResult:
    trips: int
    samples: int
    charging_reports: int


@dataclass(frozen=True)
class ReachResult:
    """A GeoJSON feature collection. Its one feature is the area, with figures as its properties."""

    type: str
    features: list[dict[str, Any]]
    assumed: Assumed


@dataclass(frozen=True)
class SurveyDrive:
    """A test drive. `extra_wh` is what it is expected to cost over the best known route."""

    energy_wh: float
    extra_wh: float
    length_m: float
    duration_s: float
    critical_edges: int
    geometry: dict[str, Any]


@dataclass(frozen=True)
class SurveyResult:
    """The best known route first, then the drives that would rule out every other."""

    drives: list[SurveyDrive]
    critical_edges: int
    energy_wh: float
    extra_wh: float
    length_m: float
    duration_s: float
