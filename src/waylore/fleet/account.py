"""What one run of `learn` made of its logs."""

from collections import Counter
from dataclasses import dataclass, field

from waylore.fleet.results import LearnResult, Loss, Rejection, VehicleVerdict
from waylore.fleet.store.trips import Distances
from waylore.telemetry.reading import Log
from waylore.telemetry.trip import DEFAULT_VEHICLE, Cause, RejectedTrip
from waylore.telemetry.verdicts import Verdict

_PARTLY_LOST = {
    Cause.OFF_ROAD: "Parts of trips ran where the map has no road, or against a one-way street.",
    Cause.GAP: "Parts of trips had no fixes for too long, or lay next to a long stop.",
}


def rejection_of(file: str, trip: RejectedTrip) -> Rejection:
    return Rejection(file, trip.vehicle, trip.label, trip.reason, str(trip.cause))


@dataclass
class Account:
    learned: int = 0
    duplicates: int = 0
    under_default: int = 0
    parked: int = 0
    rejections: list[Rejection] = field(default_factory=list)
    vehicles: set[str] = field(default_factory=set)
    """Those that have learned something."""
    _energy_m: float = 0.0
    _time_only_m: float = 0.0
    _lost_m: dict[Cause, float] = field(default_factory=dict)
    _verdicts: dict[tuple[str, Cause], Verdict] = field(default_factory=dict)
    _bad_cells: Counter[str] = field(default_factory=Counter)
    _unused: dict[str, None] = field(default_factory=dict)
    _loggers: set[str] = field(default_factory=set)

    def add_log(self, log: Log) -> None:
        self.parked += log.parked
        self._bad_cells += log.bad_cells
        self._unused |= dict.fromkeys(log.layout.unused())
        self._loggers.update(filter(None, [log.layout.logger]))
        self.add_verdicts(log.verdicts)

    def add_verdicts(self, verdicts: list[Verdict]) -> None:
        for verdict in verdicts:
            earlier = self._verdicts.get(key := (verdict.vehicle, verdict.cause), verdict._replace(trips=0))
            self._verdicts[key] = earlier._replace(trips=earlier.trips + verdict.trips)

    def add_distances(self, distances: Distances) -> None:
        self._energy_m += distances.energy_m
        self._time_only_m += distances.time_only_m
        self._lose(Cause.OFF_ROAD, distances.off_road_m)
        self._lose(Cause.GAP, distances.gap_m)

    def reject(self, file: str, trip: RejectedTrip) -> None:
        if trip.cause == Cause.NO_MOVEMENT:
            self.parked += 1
        else:
            self.rejections.append(rejection_of(file, trip))
            self._lose(trip.cause, trip.length_m)

    def _lose(self, cause: Cause, length_m: float) -> None:
        self._lost_m[cause] = self._lost_m.get(cause, 0.0) + length_m

    def _losses(self) -> list[Loss]:
        counts = Counter(each.cause for each in self.rejections)
        reasons = _PARTLY_LOST | {Cause(each.cause): each.reason for each in reversed(self.rejections)}
        return [
            Loss(str(cause), counts[cause], round(length_m / 1000, 3), reasons[cause])
            for cause, length_m in sorted(self._lost_m.items(), key=lambda pair: -pair[1])
            if counts[cause] or length_m >= 1
        ]

    def result(self, waiting_samples: int, warnings: list[str]) -> LearnResult:
        if self.under_default:
            warnings = [
                f"{self.under_default:,} of these trips are stored already, under the vehicle "
                f"{DEFAULT_VEHICLE!r}, and count as duplicates. To give them their own vehicles, forget that "
                "vehicle and learn all its logs again.",
                *warnings,
            ]
        return LearnResult(
            learned=self.learned,
            duplicates=self.duplicates,
            rejected=len(self.rejections),
            rejections=self.rejections,
            energy_km=round(self._energy_m / 1000, 3),
            time_only_km=round(self._time_only_m / 1000, 3),
            lost_km=round(sum(self._lost_m.values()) / 1000, 3),
            losses=self._losses(),
            verdicts=[
                VehicleVerdict(v.vehicle, str(v.cause), v.trips, v.reason) for v in self._verdicts.values()
            ],
            bad_cells=dict(self._bad_cells),
            unused_columns=list(self._unused),
            loggers=sorted(self._loggers),
            parked=self.parked,
            waiting_samples=waiting_samples,
            warnings=warnings,
        )
