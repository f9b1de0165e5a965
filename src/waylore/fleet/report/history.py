"""A store's trips in the order of their dates, as the report reads them."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from waylore.cancellation import check_cancelled
from waylore.energy.observation import Observation, is_intact
from waylore.fleet.assumptions import Assumptions, Situation
from waylore.fleet.state import State
from waylore.fleet.store.database import Database
from waylore.fleet.store.schema import IS_DRIVE, observations, trips
from waylore.fleet.usage.vehicle_state import VehicleState

_PAGE_TRIPS = 1000


class TripRow(NamedTuple):
    id: int
    vehicle: str
    start_s: float
    end_s: float
    is_listed: bool
    """Stops, and the times of a trip whose energy came later, teach but are not trips of their own."""
    length_m: float
    energy_wh: float | None
    gauge_percent: float


def read_trip_rows(database: Database, state: State) -> list[TripRow]:
    """Those that the state has learned from."""
    seen = observations.c
    query = (
        sa.select(*trips.c["id", "vehicle", "start_s", "end_s"], IS_DRIVE)
        .add_columns(seen.length_m, seen.energy_wh, seen.gauge_percent)
        .join_from(trips, observations)
        .where(seen.fault.is_(None), trips.c.id <= state.last_trip)
    )
    with database.reading() as connection:
        rows = list(map(TripRow._make, connection.execute(query)))
    return sorted(rows, key=lambda row: (row.start_s, row.id))


def read_observations(database: Database, rows: Sequence[TripRow]) -> Iterator[tuple[TripRow, bytes]]:
    """A page at a time. A trip that has just been forgotten is left out."""
    for first in range(0, len(rows), _PAGE_TRIPS):
        check_cancelled()
        page = rows[first : first + _PAGE_TRIPS]
        query = sa.select(observations.c.trip, observations.c.arrays)
        with database.reading() as connection:
            found = connection.execute(query.where(observations.c.trip.in_([row.id for row in page])))
            blobs = {trip_id: blob for trip_id, blob in found if blob and is_intact(blob)}
        yield from ((row, blobs[row.id]) for row in page if row.id in blobs)


def situation_on(
    seen: Observation,
    assumptions: Assumptions,
    vehicle: VehicleState,
    payload_kg: float | None = None,
    temperature_c: float | None = None,
) -> Situation:
    """The conditions as given, or else as logged, or else as a request would assume them."""
    payload_kg, temperature_c = (
        given if given is not None or math.isnan(logged) else logged
        for given, logged in ((payload_kg, seen.payload_kg), (temperature_c, seen.temperature_c))
    )
    return assumptions.situation_of(vehicle, payload_kg, temperature_c, seen.departure)
