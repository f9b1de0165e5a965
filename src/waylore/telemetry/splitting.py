"""Cutting the sorted table `samples` into drives and stops."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import duckdb
import numpy as np

from waylore.arrays import Floats
from waylore.telemetry.cleaning import RAW_CHANNELS, blank_out_of_range, pair_fixes
from waylore.telemetry.stops import find_stops
from waylore.telemetry.trip import Role

LONG_STOP_S = 300.0
"""Without a trip column, a stop or a silence of this length ends a trip."""
LABEL_LIFE_S = 1800.0
"""After a silence of this length, a label names a new trip."""
MAX_TRIP_ROWS = 1_000_000
BATTERY_PIECE_ROWS = 4096

_BLOCK_ROWS = 2**15
_CARRIED_S = 150.0
_TOTALS = ((RAW_CHANNELS.index("energy_kwh"), 1), (RAW_CHANNELS.index("soc_percent"), -1))


class Piece(NamedTuple):
    """Rows of `RAW_CHANNELS`, and what their cells held that were out of range."""

    vehicle: str
    label: str
    role: Role
    rows: Floats
    wrong: Floats


class _Run(NamedTuple):
    """Rows of `samples` that follow each other under one label."""

    vehicle: str
    label: str
    first: int
    stop: int


def _runs(connection: duckdb.DuckDBPyConnection, has_positions: bool) -> Iterator[_Run]:
    """A label names a new trip after a long silence, or once the vehicle has driven under another."""
    longest_s = f"if(trip = '', {LONG_STOP_S}, {LABEL_LIFE_S})" if has_positions else LABEL_LIFE_S
    rows = connection.execute(f"""
        WITH marks AS (
            SELECT rowid AS first, vehicle, trip, time AS start_s, lag(time) OVER () AS before_s,
                (vehicle, trip) IS DISTINCT FROM (lag(vehicle) OVER (), lag(trip) OVER ()) AS is_new
            FROM samples),
        parts AS (
            SELECT *, lag(start_s) OVER (PARTITION BY vehicle ORDER BY start_s, first) AS other_s
            FROM marks WHERE is_new OR start_s - before_s > 60)
        SELECT vehicle, trip, first,
            coalesce(lead(first) OVER (ORDER BY first), (SELECT count(*) FROM samples))
        FROM parts
        WHERE is_new OR start_s - before_s >= {longest_s} OR other_s > before_s
        ORDER BY vehicle, start_s, first""").fetchall()
    return map(_Run._make, rows)


class _Rows:
    """The channels of `samples`, fetched a block at a time because each query costs a millisecond."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, columns: Sequence[str]) -> None:
        self._connection = connection
        names = [name for name in RAW_CHANNELS if name in columns]
        self._select, self._channels = ", ".join(["time", *names]), [0, *map(RAW_CHANNELS.index, names)]
        self._first, self._block = 0, np.empty((0, 0))

    def fetch(self, first: int, stop: int) -> tuple[Floats, Floats]:
        if not self._first <= first <= stop <= self._first + self._block.shape[1]:
            self._first = first - first % _BLOCK_ROWS
            chosen = f"rowid >= {self._first} AND rowid < {stop + -stop % _BLOCK_ROWS}"
            found = self._connection.execute(
                f"SELECT {self._select} FROM samples WHERE {chosen}"
            ).fetchnumpy()
            self._block = np.stack([np.asarray(column) for column in found.values()])
        rows = np.full((len(RAW_CHANNELS), stop - first), np.nan)
        rows[self._channels] = self._block[:, first - self._first : stop - self._first]
        wrong = blank_out_of_range(rows)
        pair_fixes(rows)
        return rows, wrong


def _carry_to_edge(rows: Floats, edge: int, other_end: int) -> None:
    """Give a drive the counter and the gauge that were read shortly before or after it, in a stop."""
    stop = np.arange(edge, other_end, 1 if other_end > edge else -1)
    for channel, sign in _TOTALS:
        read = stop[np.isfinite(rows[channel, stop])][:2]
        if len(read) and abs(rows[0, read[0]] - rows[0, edge]) <= _CARRIED_S:
            earlier, later = rows[channel, [read.min(), read.max()]]
            if sign * (later - earlier) >= 0:  # Otherwise it was charging.
                rows[channel, edge] = rows[channel, read[0]]


def _between_stops(source: _Rows, run: _Run) -> Iterator[Piece]:
    """Each drive shares its first and last instant with the stops around it."""
    first = run.first
    while first < run.stop:
        stop = min(run.stop, first + MAX_TRIP_ROWS + 1)
        rows, wrong = source.fetch(first, stop)
        time_s, cuts, resume = rows[0], [], 0
        for arrival, departure in find_stops(time_s, rows[1], rows[2], rows[3], LONG_STOP_S).tolist():
            cuts += [(Role.DRIVE, resume, arrival)] * (arrival > resume + 1) + [
                (Role.STOP, arrival, departure)
            ]
            resume = departure
            _carry_to_edge(rows, arrival, departure)
            _carry_to_edge(rows, departure, arrival)
        is_cut_short = stop < run.stop and resume > 0
        if not is_cut_short and (resume == 0 or resume + 2 < stop - first):
            cuts.append((Role.DRIVE, resume, len(time_s) - 1))
        for role, begin, end in cuts:
            chosen = slice(
                np.searchsorted(time_s, time_s[begin]), np.searchsorted(time_s, time_s[end], "right")
            )
            yield Piece(run.vehicle, "", role, rows[:, chosen].copy(), wrong[:, chosen])
        first = first + resume if is_cut_short else stop


def split_samples(connection: duckdb.DuckDBPyConnection, columns: Sequence[str]) -> Iterator[Piece]:
    """By vehicle, and then by time. A piece with over `MAX_TRIP_ROWS` has been cut off."""
    source, has_positions = _Rows(connection, columns), "lat" in columns
    for run in _runs(connection, has_positions):
        if not has_positions:
            n_pieces = -((run.first - run.stop) // BATTERY_PIECE_ROWS)
            borders = np.linspace(run.first, run.stop, n_pieces + 1).astype(int).tolist()
            for first, stop in itertools.pairwise(borders):
                yield Piece(run.vehicle, run.label, Role.WAITING, *source.fetch(first, stop))
        elif run.label:
            rows = source.fetch(run.first, min(run.stop, run.first + MAX_TRIP_ROWS + 1))
            yield Piece(run.vehicle, run.label, Role.DRIVE, *rows)
        else:
            yield from _between_stops(source, run)
