"""Erasing trips and vehicles, from the tables and then from the files."""

import sqlalchemy as sa

from waylore.errors import InputError
from waylore.fleet.clock import time_text
from waylore.fleet.errors import StoreError
from waylore.fleet.inventory import trip_filter
from waylore.fleet.results import ForgetResult
from waylore.fleet.store.database import Database
from waylore.fleet.store.header import next_epoch, read_header
from waylore.fleet.store.schema import charging_reports, observations, snapshots, store, trips, vehicles
from waylore.fleet.store.scrubbing import scrub

_CHOICES_SHOWN = 5


def forget(database: Database, vehicle: str | None, label: str | None, trip_id: int | None) -> ForgetResult:
    if vehicle is None and label is None and trip_id is None:
        raise InputError("Say what to forget: a vehicle, or one trip by its label or its id.")
    was_unfinished = finish_erasing(database)
    is_one_trip = label is not None or trip_id is not None
    chosen = trip_filter(vehicle, label, trip_id)
    with database.writing() as connection:
        found = connection.execute(
            sa.select(trips.c.id, trips.c.vehicle, trips.c.start_s, trips.c.n_samples).where(chosen)
        ).all()
        if is_one_trip and len(found) > 1:
            zone = read_header(connection).timezone
            choices = [f"{row.id} ({row.vehicle!r}, {time_text(row.start_s, zone)})" for row in found]
            raise InputError(
                f"{len(found)} trips have the label {label!r}. Choose one by its id: "
                f"{', '.join(choices[:_CHOICES_SHOWN])}. `waylore trips DB` lists them all."
            )
        ids = sa.select(trips.c.id).where(chosen)
        connection.execute(observations.delete().where(observations.c.trip.in_(ids)))
        connection.execute(trips.delete().where(chosen))
        n_reports = n_vehicles = 0
        if not is_one_trip:
            reports = charging_reports.delete().where(charging_reports.c.vehicle == vehicle)
            n_reports = connection.execute(reports).rowcount
            n_vehicles = connection.execute(vehicles.delete().where(vehicles.c.id == vehicle)).rowcount
        if found or n_vehicles:
            connection.execute(snapshots.delete())
            next_epoch(connection, needs_scrub=True)
        elif not was_unfinished:
            kind = "trip" if is_one_trip else "vehicle"
            raise InputError(f"The store has no such {kind}. `waylore {kind}s DB` lists those that it has.")
    finish_erasing(database)
    return ForgetResult(len(found), sum(row.n_samples for row in found), n_reports)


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
