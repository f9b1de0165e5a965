"""Erasing trips and vehicles, from the tables and then from the files."""

from datetime import date, datetime, time

import sqlalchemy as sa

from waylore.errors import InputError
from waylore.fleet.clock import local_time, time_text
from waylore.fleet.errors import StoreError
from waylore.fleet.inventory import trip_filter
from waylore.fleet.results import ForgetResult
from waylore.fleet.store.database import Database
from waylore.fleet.store.header import next_epoch, read_header
from waylore.fleet.store.schema import (
    IS_DRIVE,
    charging_reports,
    observations,
    snapshots,
    store,
    trips,
    vehicles,
)
from waylore.fleet.store.scrubbing import scrub
from waylore.options import check_time

_CHOICES_SHOWN = 5


def forget(
    database: Database, vehicle: str | None, label: str | None, trip_id: int | None, before: date | None
) -> ForgetResult:
    is_one_trip = label is not None or trip_id is not None
    if vehicle is None and before is None and not is_one_trip:
        raise InputError(
            "Say what to forget: a vehicle, one trip by its label or its id, or all before a date."
        )
    if before is not None and is_one_trip:
        raise InputError("Give either a date or one trip, but not both.")
    chosen, moment = trip_filter(vehicle, label, trip_id), None if before is None else _moment(before)
    was_unfinished = finish_erasing(database)
    with database.writing() as connection:
        zone, reports = read_header(connection).timezone, charging_reports.c
        reported = sa.true() if vehicle is None else reports.vehicle == vehicle
        if moment is not None:
            before_s = local_time(moment, zone).timestamp()
            chosen, reported = chosen & (trips.c.start_s < before_s), reported & (reports.time_s < before_s)
        n_trips, n_samples = connection.execute(
            sa.select(sa.func.count(), sa.func.sum(trips.c.n_samples)).where(chosen, IS_DRIVE)
        ).one()
        if is_one_trip:
            chosen, reported = _one_trip(connection, chosen, zone), sa.false()
        connection.execute(
            observations.delete().where(observations.c.trip.in_(sa.select(trips.c.id).where(chosen)))
        )
        n_rows = connection.execute(trips.delete().where(chosen)).rowcount
        n_reports = connection.execute(charging_reports.delete().where(reported)).rowcount
        if not is_one_trip and before is None:
            n_rows += connection.execute(vehicles.delete().where(vehicles.c.id == vehicle)).rowcount
        if n_rows or n_reports:
            connection.execute(snapshots.delete())
            next_epoch(connection, needs_scrub=True)
        elif not was_unfinished and not _is_only_too_new(connection, vehicle, before):
            kind = "trip" if is_one_trip else "vehicle"
            raise InputError(f"The store has no such {kind}. `waylore {kind}s DB` lists those that it has.")
    finish_erasing(database)
    return ForgetResult(n_trips, int(n_samples or 0), n_reports)


def _moment(before: date) -> datetime:
    if isinstance(before, date) and not isinstance(before, datetime):
        before = datetime.combine(before, time.min)
    check_time(before, "before")
    return before


def _is_only_too_new(connection: sa.Connection, vehicle: str | None, before: date | None) -> bool:
    """That nothing is old enough is no error, since this runs on a schedule. A misspelt vehicle is one."""
    is_known = sa.select(sa.exists().where(vehicles.c.id == vehicle))
    return before is not None and (vehicle is None or bool(connection.scalar(is_known)))


def _one_trip(connection: sa.Connection, chosen: sa.ColumnElement[bool], zone: str) -> sa.ColumnElement[bool]:
    """The trip, and its vehicle's samples of other kinds from the same time."""
    columns = trips.c["id", "vehicle", "label", "start_s", "end_s"]
    found = connection.execute(sa.select(*columns).where(chosen, IS_DRIVE).order_by(trips.c.id)).all()
    if len(found) > 1:
        choices = [
            f"{row.id} ({row.vehicle!r}, {time_text(row.start_s, zone)})" for row in found[:_CHOICES_SHOWN]
        ]
        raise InputError(
            f"{len(found)} trips have the label {found[0].label!r}. Choose one by its id: "
            f"{', '.join(choices)}. `waylore trips DB` lists them all."
        )
    if not found:
        return sa.false()
    trip = found[0]
    meanwhile = (
        trips.c.vehicle == trip.vehicle,
        trips.c.end_s >= trip.start_s,
        trips.c.start_s <= trip.end_s,
    )
    return sa.and_(*meanwhile, (trips.c.id == trip.id) | ~IS_DRIVE)


def finish_erasing(database: Database) -> bool:
    """Rewrite the files if a `forget` has not done so yet; true if there was such work."""
    with database.reading() as connection:
        header = read_header(connection)
    if header.needs_scrub:
        try:
            scrub(database)
        except StoreError as error:
            raise StoreError(f"The rows are deleted, but may linger in the files. {error}") from None
        with database.writing() as connection:
            connection.execute(
                sa.update(store).where(store.c.epoch == header.epoch).values(needs_scrub=False)
            )
    return header.needs_scrub
