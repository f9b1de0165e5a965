"""Storing reported charging stops, and listing what they have taught."""

from collections.abc import Sequence

from waylore.errors import InputError
from waylore.fleet.clock import local_time
from waylore.fleet.requests import ChargingReport
from waylore.fleet.results import ReportResult, StationInfo
from waylore.fleet.state import State
from waylore.fleet.store.database import Database
from waylore.fleet.store.stations import add_report, find_report


def store_reports(database: Database, state: State, reports: Sequence[ChargingReport]) -> ReportResult:
    """All of them or, if one is wrong, none."""
    known = {station.id for station in state.planner.stations}
    n_stored = 0
    with database.writing() as connection:
        for report in reports:
            if report.station not in known:
                raise InputError(
                    f"The store has no station {report.station!r} near a road. `waylore stations DB` "
                    "lists those that it has."
                )
            time_s = local_time(report.time, state.header.timezone).timestamp()
            earlier = find_report(connection, report.station, report.vehicle, time_s)
            if earlier is None:
                add_report(connection, report.measurements, report.vehicle, time_s)
                n_stored += 1
            elif earlier != report.measurements:
                raise InputError(
                    f"The stop of vehicle {report.vehicle!r} at station {report.station!r} at time "
                    f"{report.time.isoformat()} was reported before, with other figures. Check the vehicle "
                    "and the time."
                )
    return ReportResult(n_stored, len(reports) - n_stored)


def list_stations(state: State) -> list[StationInfo]:
    estimates = state.planner.station_estimates()
    return [
        StationInfo(
            id=estimate.station.id,
            name=estimate.station.name,
            lat=estimate.station.lat,
            lon=estimate.station.lon,
            power_kw=estimate.station.power_kw,
            expected_queue_s=estimate.queue_s,
            expected_power_kw=estimate.power_kw,
            reports=estimate.reports,
        )
        for estimate in estimates
    ]
