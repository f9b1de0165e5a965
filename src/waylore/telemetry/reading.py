"""Reading a log as a stream of trips."""

from collections.abc import Iterator
from datetime import datetime
from os import PathLike
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from waylore.arrays import Floats
from waylore.files.tables import MAX_TEXT_BYTES, Table, open_table
from waylore.telemetry.cleaning import blank_missing_fixes, clean_trip
from waylore.telemetry.columns import expected_names, load_samples, vehicles_of_opposite_sign
from waylore.telemetry.mapping import LogMapping, load_mapping, zone_named
from waylore.telemetry.plausibility import clear_sign
from waylore.telemetry.stops import find_stops
from waylore.telemetry.trip import CHANNELS, RejectedTrip, Trip, TripRejected

LONG_STOP_S = 300.0
"""Without a trip column, a stop or a silence of this length ends a trip."""
LABEL_LIFE_S = 1800.0
"""After a silence of this length, a label names a new trip."""
MAX_TRIP_ROWS = 1_000_000

_BLOCK_ROWS = 2**12
_TOO_LONG = f"It has over {MAX_TRIP_ROWS:,} rows. Split it up with a trip column."
_OPPOSITE_SIGN = (
    "Throughout the log, this vehicle's battery fills when it speeds up, so current or power seems to have "
    "the opposite sign. Map it with scale = -1."
)


class _Run(NamedTuple):
    """Rows of `samples` that follow each other under one label."""

    vehicle: str
    label: str
    first: int
    stop: int


def _runs(table: Table) -> Iterator[_Run]:
    """A label names a new trip after a long silence, or once the vehicle has driven under another."""
    rows = table.connection.execute(f"""
        WITH marks AS (
            SELECT rowid AS first, vehicle, trip, time_s AS start_s, lag(time_s) OVER () AS before_s,
                (vehicle, trip) IS DISTINCT FROM (lag(vehicle) OVER (), lag(trip) OVER ()) AS is_new
            FROM samples),
        parts AS (
            SELECT *, lag(start_s) OVER (PARTITION BY vehicle ORDER BY start_s, first) AS other_s
            FROM marks WHERE is_new OR start_s - before_s > 60)
        SELECT vehicle, trip, first,
            coalesce(lead(first) OVER (ORDER BY first), (SELECT count(*) FROM samples))
        FROM parts
        WHERE is_new OR start_s - before_s >= if(trip = '', {LONG_STOP_S}, {LABEL_LIFE_S})
            OR other_s > before_s
        ORDER BY vehicle, start_s, first""").fetchall()
    return map(_Run._make, rows)


class _Rows:
    """The channels of `samples`, fetched a block at a time because each query costs a millisecond."""

    def __init__(self, table: Table) -> None:
        self._connection = table.connection
        self._first = 0
        self._block = np.empty((len(CHANNELS), 0))

    def fetch(self, first: int, stop: int) -> Floats:
        if not self._first <= first <= stop <= self._first + self._block.shape[1]:
            columns = ", ".join(f"coalesce({name}, 'nan') AS {name}" for name in CHANNELS)
            self._first = first - first % _BLOCK_ROWS
            rows = f"rowid >= {self._first} AND rowid < {stop + -stop % _BLOCK_ROWS}"
            found = self._connection.execute(f"SELECT {columns} FROM samples WHERE {rows}").fetchnumpy()
            self._block = np.stack([np.asarray(found[name]) for name in CHANNELS])
        return self._block[:, first - self._first : stop - self._first].copy()


def _drives(rows: _Rows, run: _Run) -> Iterator[Floats]:
    """A labelled run whole; of an unlabelled one, what lies between its long stops."""
    first = run.first
    if run.label:
        yield rows.fetch(first, min(run.stop, first + MAX_TRIP_ROWS + 1))
        return
    while first < run.stop:
        stop = min(run.stop, first + MAX_TRIP_ROWS + 1)
        samples = rows.fetch(first, stop)
        blank_missing_fixes(samples)
        time_s, lat, lon, speed_kph = samples[:4]
        resume = 0
        for arrival, departure in find_stops(time_s, lat, lon, speed_kph, LONG_STOP_S):
            if arrival > resume + 1:
                yield samples[:, resume : arrival + 1].copy()
            resume = int(departure)
        if stop < run.stop and resume > 0:
            first += resume
            continue
        if resume == 0 or resume + 2 < stop - first:
            yield samples[:, resume:].copy()
        first = stop


def _trip(run: _Run, samples: Floats, zone: ZoneInfo, needs_energy: bool) -> Trip | RejectedTrip:
    label = run.label or datetime.fromtimestamp(samples[0, 0], zone).strftime("%Y-%m-%dT%H:%M:%S")
    try:
        if samples.shape[1] > MAX_TRIP_ROWS:
            raise TripRejected(_TOO_LONG)
        return clean_trip(run.vehicle, label, samples, needs_energy)
    except TripRejected as error:
        return RejectedTrip(run.vehicle, label, str(error))


def _drains_on_speeding_up(trip: Trip) -> bool:
    """Whether the trip proves its own sign right, whatever the vehicle's other trips show."""
    gain, power_kw = trip.speed_kph[2:] ** 2 - trip.speed_kph[:-2] ** 2, trip.power_kw[1:-1]
    is_known = np.isfinite(gain + power_kw)
    return is_known.sum() > 2 and clear_sign(power_kw[is_known], gain[is_known], sds=4) > 0


def read_log(
    path: str | PathLike[str],
    mapping: LogMapping | str | PathLike[str] | None = None,
    *,
    time_zone: str = "UTC",
    needs_energy: bool = True,
    label: str | None = None,
    max_bytes: int = MAX_TEXT_BYTES,
) -> Iterator[Trip | RejectedTrip]:
    """The trips of a CSV or Parquet log, by vehicle and then by time.

    A fault of the whole file raises `InputError` before the first trip; a fault of one trip gives a
    `RejectedTrip`. `time_zone` is for times written without one, and `label` names the file in messages.
    """
    rules, zone = load_mapping(mapping), zone_named(time_zone)
    with open_table(path, expected_names(rules), label=label, max_bytes=max_bytes) as table:
        load_samples(table, rules, time_zone, needs_energy)
        rows = _Rows(table)
        inverted = vehicles_of_opposite_sign(table) if needs_energy else set()
        has_trips = False
        for run in _runs(table):
            for samples in _drives(rows, run):
                trip, has_trips = _trip(run, samples, zone, needs_energy), True
                if run.vehicle in inverted and isinstance(trip, Trip) and not _drains_on_speeding_up(trip):
                    trip = RejectedTrip(trip.vehicle, trip.label, _OPPOSITE_SIGN)
                yield trip
        if not has_trips:
            yield RejectedTrip(run.vehicle, "", "It stands still throughout the log.")
