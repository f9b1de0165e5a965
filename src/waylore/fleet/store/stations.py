"""Charging stations, and the stops reported at them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields
from typing import NamedTuple

import sqlalchemy as sa

from waylore.charging.reports import ChargeReport
from waylore.charging.stations import Station
from waylore.fleet.store.header import next_revision
from waylore.fleet.store.schema import charging_reports, stations
from waylore.fleet.store.vehicles import enrol_vehicle

_STATION_FIELDS = [field.name for field in fields(Station)]
_REPORT_FIELDS = [field.name for field in fields(ChargeReport)]


class StoredReport(NamedTuple):
    id: int
    vehicle: str
    time_s: float
    report: ChargeReport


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


def read_reports(connection: sa.Connection, after_id: int, last_id: int) -> Iterator[StoredReport]:
    columns = charging_reports.c
    query = sa.select(columns.id, columns.vehicle, columns.time_s, *columns[tuple(_REPORT_FIELDS)])
    for row in connection.execute(
        query.where(columns.id.between(after_id + 1, last_id)).order_by(columns.id)
    ):
        yield StoredReport(row.id, row.vehicle, row.time_s, ChargeReport(*row[3:]))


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
