"""A store and everything that can be done with it. The command line and the service both call this.

What `route` does not need is imported on first use, so that a process that only routes starts quickly.
"""

import contextlib
import itertools
import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from waylore.cancellation import check_cancelled
from waylore.charging.stations import Station
from waylore.checks import whole_number
from waylore.errors import WayloreError
from waylore.fleet import charging_reports, edges, forgetting, inventory, results, vehicles
from waylore.fleet.files import format_of, replacing, write_rows
from waylore.fleet.match_pool import MatchPool
from waylore.fleet.planning import answer
from waylore.fleet.replica import Replica
from waylore.fleet.requests import ChargingReport
from waylore.fleet.state import State
from waylore.fleet.store.address import PathLike, parse_address
from waylore.fleet.store.database import Database
from waylore.fleet.store.versions import require_current
from waylore.fleet.traffic import changes as traffic_changes
from waylore.fleet.traffic.entries import TrafficEntry, TrafficInfo, TrafficResult
from waylore.fleet.vehicles import VehicleChange, VehicleSource
from waylore.roads.network import Network
from waylore.routing.request import CostOptions, Point, ReachRequest, RouteRequest, SurveyRequest, TripOptions

if TYPE_CHECKING:
    from waylore.fleet.matrices import MatrixResult
    from waylore.fleet.report.results import FleetReport
    from waylore.fleet.rounds import PlanProgress, PlanResult
    from waylore.rounds.reading import Records
    from waylore.rounds.request import Job, Shift
    from waylore.telemetry.mapping import LogMapping

_EXPORT_FORMATS = {".csv": "csv", ".geojson": "geojson", ".json": "geojson"}


class Fleet:
    """Routes and learning on a store, which is an SQLite file or a PostgreSQL URL.

    Threads may share a `Fleet`, and processes a store. A change is durable when its call returns.
    """

    def __init__(self, db: PathLike, *, seed: int | None = None) -> None:
        self._database = Database(parse_address(db))
        try:
            require_current(self._database)
        except BaseException:
            self._database.close()
            raise
        self._replica = Replica(self._database, seed)

    @classmethod
    def create(
        cls,
        db: PathLike,
        map: PathLike | Network,
        *,
        elevation: PathLike | Iterable[PathLike] = (),
        elevation_unit: str | None = None,
        flat: bool = False,
        vehicle: VehicleSource = "van",
        chargers: PathLike | Sequence[Station] | None = None,
        timezone: str | None = None,
        driving_side: str | None = None,
        seed: int | None = None,
    ) -> Self:
        """Make a store, never over an existing one. `chargers` take the place of the map's stations.

        `timezone` and `driving_side` ("left" or "right") follow from the map's place unless they are given.
        """
        from waylore.fleet.create import create_store

        with contextlib.closing(Database(parse_address(db))) as database:
            create_store(
                database,
                map,
                elevation=elevation,
                elevation_unit=elevation_unit,
                flat=flat,
                vehicle=vehicle,
                chargers=chargers,
                timezone=timezone,
                driving_side=driving_side,
            )
        return cls(db, seed=seed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Fleet({self.label!r})"

    def close(self) -> None:
        """Save the belief, so that the next process need not replay the latest trips, and disconnect."""
        try:
            self._replica.close()
        finally:
            self._database.close()

    def follow(self) -> None:
        """For servers: learn others' trips in the background, so that no route waits for a replay."""
        self._replica.follow()

    def ping(self) -> None:
        """Raise `StoreError` unless the database answers."""
        self._database.revisions()

    @property
    def lag_s(self) -> float:
        """How long ago this process last knew that it had all of the store's changes."""
        return time.monotonic() - self._replica.synced_s

    @property
    def label(self) -> str:
        """The store's name, without any password."""
        return self._database.address.label

    @property
    def state(self) -> State:
        """What this process now knows. It is for the service, and may change in any release."""
        return self._replica.current()

    @property
    def network(self) -> Network:
        return self._replica.current().network

    @property
    def timezone(self) -> str:
        return self._replica.current().header.timezone

    @property
    def revision(self) -> int:
        """Rises with every change to the store."""
        return self._replica.current().revision

    @property
    def map_revision(self) -> int:
        return self._replica.current().header.map_revision

    def route(self, origin: Point, destination: Point | None = None, **options: Any) -> results.RouteResult:
        """One route. The options are the fields of `RouteRequest`."""
        return self.answer(RouteRequest.of(origin, destination, **options))

    def answer(self, request: RouteRequest) -> results.RouteResult:
        return answer(self._replica.current(), request)

    def routes(self, requests: Sequence[RouteRequest]) -> list[results.RouteResult | WayloreError]:
        """A route for each request, or the error that it ran into."""
        state = self._replica.current()
        answers: list[results.RouteResult | WayloreError] = []
        for request in requests:
            check_cancelled()
            try:
                answers.append(answer(state, request))
            except WayloreError as error:
                answers.append(error)
        return answers

    def matrix(
        self, origins: Sequence[Point], destinations: Sequence[Point] | None = None, **options: Any
    ) -> "MatrixResult":
        """From each origin to each destination, or to each origin. The options are those of `CostOptions`."""
        from waylore.fleet.matrices import answer_matrix

        ends = origins if destinations is None else destinations
        return answer_matrix(self._replica.current(), origins, ends, CostOptions.of(**options))

    def plan(
        self,
        jobs: "Records[Job]",
        shifts: "Records[Shift]",
        *,
        progress: "Callable[[PlanProgress], None] | None" = None,
        **options: Any,
    ) -> "PlanResult":
        """Make rounds of jobs and shifts, each a table's path or a list. The options are `PlanOptions`."""
        from waylore.fleet.rounds import answer_plan

        return answer_plan(self._replica.current(), jobs, shifts, options, progress)

    def learn(
        self,
        logs: PathLike | Iterable[PathLike],
        *,
        mapping: "PathLike | LogMapping | None" = None,
        workers: int | None = None,
        progress: Callable[[results.LearnProgress], None] | None = None,
        label: str | None = None,
        max_bytes: int | None = None,
        vehicle: str | None = None,
    ) -> results.LearnResult:
        """Store and learn the trips in files or folders.

        `vehicle` is that of all rows, for logs that name none. `label` names the file in messages.
        """
        from waylore.fleet.learning import Intake
        from waylore.fleet.logs import log_files, log_options

        files, options = log_files(logs), log_options(mapping, label, max_bytes, vehicle)
        with MatchPool(workers) as pool:
            return Intake(self._database, self._replica, pool, progress).run(files, options)

    def learn_samples(
        self, rows: Sequence[Mapping[str, object]], *, vehicle: str | None = None
    ) -> results.LearnResult:
        """Learn from rows that have the columns of a log as their keys."""
        from waylore.fleet.learning import Intake
        from waylore.fleet.logs import log_options

        options = log_options(None, "samples", None, vehicle)
        with MatchPool() as pool:
            return Intake(self._database, self._replica, pool, None).run([list(rows)], options)

    def predict(
        self,
        logs: PathLike | Iterable[PathLike],
        *,
        mapping: "PathLike | LogMapping | None" = None,
        label: str | None = None,
        max_bytes: int | None = None,
        vehicle: str | None = None,
    ) -> results.PredictResult:
        """Each trip's energy from its path, vehicle, payload, departure and temperature. Learns nothing."""
        from waylore.fleet.logs import log_files, log_options
        from waylore.fleet.predicting import predict_logs

        files, options = log_files(logs), log_options(mapping, label, max_bytes, vehicle)
        return predict_logs(self._replica.current(), files, options)

    def survey(self, origin: Point, destination: Point, **options: Any) -> results.SurveyResult:
        """Test drives that would prove the best route, if no edge is cheaper than `confidence` allows."""
        from waylore.fleet.survey import plan_survey

        return plan_survey(self._replica.current(), SurveyRequest.of(origin, destination, **options))

    def reach(self, origin: Point, **options: Any) -> results.ReachResult:
        """Where a vehicle can get to without charging. The options are the fields of `ReachRequest`."""
        from waylore.fleet.reach import find_reach

        return find_reach(self._replica.current(), ReachRequest.of(origin, **options))

    def write_reach(self, result: results.ReachResult, path: PathLike) -> None:
        format_of(path, {".geojson": "geojson", ".json": "geojson"})
        self._database.address.require_other_file(path)
        with replacing(path) as file:
            json.dump(results.document(result), file)

    def report(self, **options: Any) -> "FleetReport":
        """Past predictions by month, each vehicle and battery, and what an electric vehicle could do.

        The options are the fields of `ReportRequest`, and describe that vehicle.
        """
        from waylore.fleet.report.report import make_report
        from waylore.fleet.report.request import ReportRequest

        return make_report(self._database, self._replica.sync(), ReportRequest.of(**options))

    def write_report(self, report: "FleetReport", path: PathLike) -> None:
        """Write it as one HTML file that needs no network, or as JSON, by the name's ending."""
        from waylore.fleet.report.page import render_page

        is_page = format_of(path, {".html": "html", ".htm": "html", ".json": "json"}) == "html"
        self._database.address.require_other_file(path)
        with replacing(path) as file:
            file.write(render_page(report) if is_page else json.dumps(results.document(report)))

    def status(self) -> results.Status:
        return inventory.read_status(self._database, self._replica.current())

    def trips(
        self,
        *,
        vehicle: str | None = None,
        after: int | None = None,
        limit: int | None = None,
        newest_first: bool = False,
    ) -> list[results.TripInfo]:
        """The stored trips, in the order in which they were learned. A page starts `after` an id."""
        limit = None if limit is None else whole_number(limit, "limit", 1, 2**31 - 1)
        return list(
            itertools.islice(inventory.stream_trips(self._database, vehicle, after, newest_first), limit)
        )

    def iter_trips(self, *, vehicle: str | None = None) -> Iterator[results.TripInfo]:
        """The same, read a page at a time."""
        return inventory.stream_trips(self._database, vehicle)

    def vehicles(self, *, after: str | None = None, limit: int | None = None) -> list[results.VehicleInfo]:
        """In the order of their ids. A page starts `after` an id."""
        state = self._replica.sync()
        return vehicles.list_vehicles(self._database, state, vehicles.page_of(state, after, limit))

    def set_vehicle(
        self, vehicle: str, *, type: VehicleSource | None = None, battery_kwh: float | None = None
    ) -> None:
        """Add a vehicle or change one. A battery size that is set here outlasts later changes of type."""
        vehicles.set_vehicle(self._database, vehicle, type, battery_kwh)
        self._replica.sync()

    def set_vehicles(self, table: PathLike | list[VehicleChange]) -> results.SetVehiclesResult:
        """Add or change all the vehicles of a table or, if a row is wrong, none."""
        from waylore.fleet.vehicle_table import read_vehicle_table

        changes, unused = (table, []) if isinstance(table, list) else read_vehicle_table(table)
        vehicles.set_vehicles(self._database, changes)
        listed = vehicles.list_vehicles(self._database, self._replica.sync(), [each.id for each in changes])
        return results.SetVehiclesResult(listed, unused)

    def set_default_vehicle(
        self, *, type: VehicleSource | None = None, battery_kwh: float | None = None
    ) -> None:
        """Change the type of requests that name no vehicle, and of vehicles that were never given one."""
        vehicles.set_default_vehicle(self._database, type, battery_kwh)
        self._replica.sync()

    def stations(self) -> list[results.StationInfo]:
        return charging_reports.list_stations(self._replica.current())

    def skipped_stations(self) -> list[Station]:
        """Those that lie too far from a connected road to be used."""
        state = self._replica.current()
        return list(state.planner.skipped)

    def set_stations(self, chargers: PathLike | Sequence[Station] | None) -> None:
        """Replace the stations; None goes back to the map's. Reports follow their station's id."""
        from waylore.fleet.create import set_stations

        set_stations(self._database, self._replica.sync().router, chargers)
        self._replica.sync()

    def report_charging(self, reports: Sequence[ChargingReport]) -> results.ReportResult:
        """Learn queues and delivered power from stops. Resending a report is harmless."""
        result = charging_reports.store_reports(self._database, self._replica.sync(), reports)
        self._replica.sync()
        return result

    def traffic(self) -> list[TrafficInfo]:
        """The closures and live speeds that have not ended."""
        return traffic_changes.list_traffic(self._database, self._replica)

    def add_traffic(
        self,
        entries: PathLike | Sequence[TrafficEntry],
        *,
        replace_speeds: bool = False,
        skip_unknown: bool = False,
        label: str | None = None,
    ) -> TrafficResult:
        """Store closures and live speeds, from a table or a list: all of them or, if one is wrong, none.

        `replace_speeds` removes the other live speeds. `skip_unknown` leaves out roads that the map lacks.
        """
        return traffic_changes.add_traffic(
            self._database,
            self._replica,
            entries,
            replace_speeds=replace_speeds,
            skip_unknown=skip_unknown,
            label=label,
        )

    def remove_traffic(self, ids: Iterable[int]) -> TrafficResult:
        return traffic_changes.remove_traffic(self._database, self._replica, list(ids))

    def clear_traffic(self) -> TrafficResult:
        return traffic_changes.remove_traffic(self._database, self._replica, None)

    def edges(self, **conditions: Any) -> edges.LearnedEdges:
        """What each edge costs, for a `vehicle`, `payload_kg`, `temperature_c` and `departure`."""
        state = self._replica.current()
        return edges.learned_edges(state, state.situation(TripOptions.of(**conditions)).conditions.keywords())

    def export(self, path: PathLike, *, driven_only: bool = False, **conditions: Any) -> int:
        """Write `edges(**conditions)` as CSV or GeoJSON, by the name's ending. Returns how many."""
        write = edges.write_csv if format_of(path, _EXPORT_FORMATS) == "csv" else edges.write_geojson
        self._database.address.require_other_file(path)
        learned = self.edges(**conditions)
        chosen = np.flatnonzero(learned.samples) if driven_only else np.arange(len(learned.samples))
        with replacing(path) as file:
            write(learned, chosen, file)
        return len(chosen)

    def write_table(self, header: Sequence[str], rows: Iterable[Sequence[Any]], path: PathLike) -> None:
        """Write rows as CSV, but never over the store."""
        format_of(path, {".csv": "csv"})
        self._database.address.require_other_file(path)
        with replacing(path) as file:
            write_rows(header, rows, file)

    def write_tracks(self, result: results.RouteResult | results.SurveyResult, path: PathLike) -> None:
        """Write a route or a survey as GeoJSON or GPX, by the name's ending."""
        from waylore.fleet.route_files import write_tracks

        self._database.address.require_other_file(path)
        write_tracks(result, path)

    def write_plan(self, plan: "PlanResult", path: PathLike) -> None:
        """Write a day's plan as CSV, GeoJSON or JSON, by the name's ending."""
        from waylore.fleet.round_files import write_plan

        self._database.address.require_other_file(path)
        write_plan(plan, path)

    def write_rounds(self, plan: "PlanResult", folder: PathLike) -> list[Path]:
        """Write a GPX file for each driver."""
        from waylore.fleet.round_files import gpx_paths, write_gpx

        paths = gpx_paths(plan, Path(folder))
        for path in paths:
            self._database.address.require_other_file(path)
        write_gpx(plan, paths)
        return paths

    def forget(
        self,
        *,
        vehicle: str | None = None,
        trip: str | None = None,
        trip_id: int | None = None,
        before: date | None = None,
    ) -> results.ForgetResult:
        """Erase one trip by its label or id, all that began `before` a date, or else the whole vehicle.

        What they taught is unlearned. With a trip or a date, `vehicle` narrows the choice.
        """
        result = forgetting.forget(self._database, vehicle, trip, trip_id, before)
        self._replica.sync()
        return result

    def update_map(
        self,
        map: PathLike | Network,
        *,
        elevation: PathLike | Iterable[PathLike] = (),
        elevation_unit: str | None = None,
        flat: bool = False,
        workers: int | None = None,
    ) -> results.Status:
        """Move to another map, and learn the stored trips again on it."""
        from waylore.fleet.create import replace_map

        with MatchPool(workers) as pool:
            replace_map(self._database, map, elevation, elevation_unit, flat)
            self._replica.sync(pool)
        return self.status()
