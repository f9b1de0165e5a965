"""A day's plan as files: a table, GeoJSON or JSON for the office, and GPX for each driver."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from waylore.errors import InputError
from waylore.fleet.files import format_of, replacing, write_rows
from waylore.fleet.results import document
from waylore.fleet.rounds import PlanResult, Round
from waylore.fleet.route_files import feature, gpx_text, point_feature
from waylore.fleet.store.address import PathLike

FORMATS = {".csv": "csv", ".geojson": "geojson", ".json": "json"}
COLUMNS = ("vehicle", "kind", "id", "time", "lat", "lon", "soc_percent", "stop_s", "load_kg", "note")


def write_plan(plan: PlanResult, path: PathLike) -> None:
    kind = format_of(path, FORMATS)
    with replacing(path) as file:
        if kind == "csv":
            left = (("", "unassigned", j.id, "", j.lat, j.lon, "", "", "", j.reason) for j in plan.unassigned)
            write_rows(COLUMNS, [*(row for each in plan.rounds for row in timetable(each)), *left], file)
        else:
            json.dump(document(plan) if kind == "json" else _geojson(plan), file)
            file.write("\n")


def timetable(route: Round) -> Iterator[tuple[Any, ...]]:
    """A row of `COLUMNS` for the departure, each job, each charging stop and the return."""

    def row(
        kind: str, name: str, time: str, place: Any, percent: float | None, *more: Any
    ) -> tuple[Any, ...]:
        return route.vehicle, kind, name, time, place.lat, place.lon, round(percent or 0, 1), *more

    depot, load_kg = route.waypoints[0], round(sum(visit.load_kg for visit in route.visits), 3)
    yield row("start", "", route.departure, depot, route.start_soc_percent, "", load_kg, "")
    for leg in range(len(route.legs)):
        for stop in (stop for stop in route.stops if stop.leg == leg):
            note = f"Charge to {stop.target_percent}% at {stop.name or stop.station}"
            stop_s = round(stop.queue_s + stop.charge_s)
            yield row("charge", stop.station, stop.arrival, stop, stop.arrival_soc_percent, stop_s, "", note)
        for job in route.visits[leg : leg + 1]:
            note = f"After a wait of {job.wait_s / 60:.0f} min" if job.wait_s >= 60 else ""
            yield row("job", job.id, job.arrival, job, job.soc_percent, job.stop_s, job.load_kg, note)
    yield row("end", "", route.end, depot, route.arrival_soc_percent, "", "", "")


def _geojson(plan: PlanResult) -> dict[str, Any]:
    features = [feature(each.geometry, each, kind="round") for each in plan.rounds]
    for each in plan.rounds:
        features += [
            point_feature(visit, kind="job", vehicle=each.vehicle, order=order)
            for order, visit in enumerate(each.visits, 1)
        ]
        features += [point_feature(stop, kind="charge", vehicle=each.vehicle) for stop in each.stops]
    features += [point_feature(job, kind="unassigned") for job in plan.unassigned]
    return {"type": "FeatureCollection", "features": features}


def gpx_paths(plan: PlanResult, folder: Path) -> list[Path]:
    """Named after the vehicles, as far as every file system allows that and tells the names apart."""
    names: dict[str, str] = {}
    for each in plan.rounds:
        name = stem = "round-" + re.sub(r"[^\w-]+", "_", each.vehicle)[:50]
        count = 1
        while name.casefold() in names:
            name = f"{stem}-{(count := count + 1)}"
        names[name.casefold()] = name
    return [folder / f"{name}.gpx" for name in names.values()]


def write_gpx(plan: PlanResult, paths: Sequence[Path]) -> None:
    for each, path in zip(plan.rounds, paths, strict=True):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {path.parent}: {error.strerror}.") from None
        with replacing(path) as file:
            file.write(gpx_text(each, each.jobs))
