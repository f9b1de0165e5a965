"""Charging stations, and the stops reported at them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from waylore.arrays import Floats, Ints
from waylore.charging.reports import ChargeReport, ReportColumns
from waylore.charging.stations import Station
from waylore.fleet.store.header import next_revision
from waylore.fleet.store.schema import charging_reports, stations
from waylore.fleet.store.vehicles import enrol_vehicle

_PAGE_REPORTS = 20_000
_STATION_FIELDS = [field.name for field in fields(Station)]
_REPORT_FIELDS = [field.name for field in fields(ChargeReport)]


class StoredReports(NamedTuple):
    ids: Ints
    vehicles: Sequence[str]
    time_s: Floats
    reports: ReportColumns


def read_station_rows(connection: sa.Connection) -> list[Station]:
    query = sa.select(*(stations.c[name] for name in _STATION_FIELDS)).order_by(stations.c.position)
    return [Station(**row) for row in connection.execute(query).mappings()]


def has_own_stations(connection: sa.Connection) -> bool:
    """Whether the stations came from a file, so that a new map must not replace them."""
    return bool(connection.scalar(sa.select(sa.exists().where(~stations.c.from_map))))


def replace_stations(connection: sa.Connection, new: Sequence[Station], *, from_map: bool) -> None:
    connection.execute(stations.delete())
    if new:
        rows = [asdict(station) | {"position": i, "from_map": from_map} for i, station in enumerate(new)]
        connection.execute(stations.insert(), rows)


def read_reports(connection: sa.Connection, after_id: int, last_id: int) -> Iterator[StoredReports]:
    """A page at a time."""
    columns = charging_reports.c
    query = sa.select(*columns[("id", "vehicle", "time_s", *ReportColumns._fields)])
    query = query.where(columns.id.between(after_id + 1, last_id)).order_by(columns.id)
    for page in connection.execute(query).partitions(_PAGE_REPORTS):
        ids, vehicles, time_s, names, *figures = zip(*page, strict=True)
        reports = ReportColumns(names, *np.array(figures, dtype=np.float64))
        yield StoredReports(np.array(ids), vehicles, np.array(time_s), reports)


def find_report(connection: sa.Connection, station: str, vehicle: str, time_s: float) -> ChargeReport | None:
    columns = charging_reports.c
    query = sa.select(*(columns[name] for name in _REPORT_FIELDS)).where(
        columns.vehicle == vehicle, columns.time_s == time_s, columns.station == station
    )
    row = connection.execute(query).mappings().first()
    return None if row is None else ChargeReport(**row)


def add_report(connection: sa.Connection, report: ChargeReport, vehicle: str, time_s: float) -> None:
    enrol_vehicle(connection, vehicle)
    row = asdict(report) | {"id": next_revision(connection), "vehicle": vehicle, "time_s": time_s}
    connection.execute(charging_reports.insert(), row)
