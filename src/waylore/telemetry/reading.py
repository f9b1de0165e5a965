"""Reading a log as a stream of trips."""

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from os import PathLike

import numpy as np

from waylore.arrays import Floats
from waylore.energy.vehicle import Vehicle
from waylore.errors import InputError
from waylore.files.tables import MAX_TEXT_BYTES, open_rows, open_table
from waylore.options import checked_name
from waylore.roads.geometry import distance_m
from waylore.telemetry import splitting
from waylore.telemetry.cleaning import RAW_CHANNELS, blank_out_of_range, clean_samples
from waylore.telemetry.columns import load_samples, time_columns
from waylore.telemetry.fixes import track_m
from waylore.telemetry.layout import BATTERY_COLUMNS, Layout, expected_names, find_layout
from waylore.telemetry.mapping import LogMapping, load_mapping, zone_named
from waylore.telemetry.matcher import SHORTEST_TRIP_M
from waylore.telemetry.splitting import Piece, split_samples
from waylore.telemetry.stops import CREEP_KPH
from waylore.telemetry.times import first_release_shifts_s
from waylore.telemetry.trip import Cause, RejectedTrip, Role, Trip, TripRejected
from waylore.telemetry.units import settle_units
from waylore.telemetry.verdicts import Verdict, judge_trips

Source = str | PathLike[str] | Sequence[Mapping[str, object]]
"""A file, or rows in memory."""

FUTURE_S = 86_400.0
"""How far ahead a logger's clock, or a wrong time zone, may put a trip."""

_JITTER_M = 150.0


@dataclass(frozen=True)
class LogOptions:
    mapping: LogMapping = field(default_factory=LogMapping)
    time_zone: str = "UTC"
    """For times written without one."""
    needs_energy: bool = True
    """If not, a faulty energy column does not stand in the way of a trip."""
    label: str | None = None
    """Names the log in messages."""
    max_bytes: int = MAX_TEXT_BYTES
    vehicle: str | None = None
    """The vehicle of all rows."""


class Log:
    """An open log. The counts are complete once `trips` has been read to its end."""

    def __init__(self, layout: Layout, options: LogOptions) -> None:
        self.layout, self._options, self._zone = layout, options, zone_named(options.time_zone)
        self.bad_cells: Counter[str] = Counter()
        """By the log's own names for its columns."""
        self.verdicts: list[Verdict] = []
        self.parked = 0
        self.earlier_shifts_s: list[float] = []
        optional = () if options.needs_energy else (*BATTERY_COLUMNS, "speed_kph")
        self._lenient = frozenset((*layout.guessed - {"lat", "lon"}, *optional, "altitude_m"))
        self._dropped: Counter[str] = Counter()

    def require_positions(self) -> None:
        if not self.layout.has_positions:
            self.layout.table.require("lat", "lon")

    def trips(
        self, type_of: Callable[[str], Vehicle] | None = None, complete: Callable[[Trip], Trip] | None = None
    ) -> Iterator[Trip | RejectedTrip]:
        """By vehicle and then by time, in any `Role`. Only a stop with battery readings is among them.

        `type_of` tells what each vehicle should use, and `complete` adds samples from elsewhere to a track.
        """
        layout, times = self.layout, time_columns(self.layout, self._options.time_zone)
        self.bad_cells += load_samples(layout, times, self._lenient)
        settle_units(layout)
        if not layout.is_summary:
            self.earlier_shifts_s = first_release_shifts_s(layout.table, layout.time, times["time"])
        items = self._summaries() if layout.is_summary else self._tracks(complete)
        if self._options.needs_energy:
            for judged, verdicts in judge_trips(items, type_of):
                self.verdicts += verdicts
                yield from judged
        else:
            yield from items
        self.bad_cells += Counter({layout.name(name): count for name, count in self._dropped.items()})

    def _tracks(self, complete: Callable[[Trip], Trip] | None) -> Iterator[Trip | RejectedTrip]:
        for piece in split_samples(self.layout.table.connection, list(self.layout.columns)):
            if piece.role == Role.DRIVE and time.time() + FUTURE_S < piece.rows[0, 0] == piece.rows[0, -1]:
                self._dropped["time"] += piece.rows.shape[1]  # A lone date in the future is a corrupt one.
                continue
            role = Role.STOP if piece.role == Role.DRIVE and _stands_still(piece) else piece.role
            self.parked += role == Role.STOP
            item = self._trip(piece._replace(role=role))
            if complete and isinstance(item, Trip) and role != Role.WAITING:
                item = complete(item)
            if role != Role.STOP or (isinstance(item, Trip) and item.has_energy and len(item) > 1):
                yield item

    def _summaries(self) -> Iterator[Trip | RejectedTrip]:
        query = "FROM samples ORDER BY vehicle, start_time"
        found = self.layout.table.connection.execute(query).fetchnumpy()
        nothing = np.full(len(found["trip"]), np.nan)
        ends = np.full((len(nothing), len(RAW_CHANNELS), 2), np.nan)
        for channel, name in enumerate(("time", *RAW_CHANNELS[1:])):
            for end, prefix in enumerate(("start_", "end_")):
                ends[:, channel, end] = found.get(prefix + name, found.get(name, nothing))
        ends[:, RAW_CHANNELS.index("energy_kwh"), 0] *= 0
        columns = found["vehicle"], found["trip"], ends, found["distance_km"]
        for vehicle, label, rows, distance_km in zip(*columns, strict=True):
            if distance_km < SHORTEST_TRIP_M / 1000:
                self.parked += 1
            else:
                piece = Piece(vehicle, label, Role.DRIVE, rows, blank_out_of_range(rows))
                yield self._trip(piece, 1000 * float(distance_km))

    def _trip(self, piece: Piece, summary_m: float | None = None) -> Trip | RejectedTrip:
        rows = piece.rows
        label = piece.label or datetime.fromtimestamp(rows[0, 0], self._zone).strftime("%Y-%m-%dT%H:%M:%S")
        try:
            _check_piece(piece, label, summary_m)
            samples = clean_samples(rows, piece.wrong, self._lenient, self._dropped)
            if piece.role == Role.DRIVE and np.isfinite(samples[1] + samples[2]).sum() < 2:
                raise TripRejected("It has fewer than two positions.", Cause.GAP)
        except TripRejected as error:
            length_m = float(np.nan_to_num(summary_m or track_m(rows[0], rows[1], rows[2])[-1]))
            return RejectedTrip(piece.vehicle, label, str(error), error.cause, length_m, error.column)
        return Trip.of(piece.vehicle, label, samples, piece.role, summary_m or np.nan)


def _check_piece(piece: Piece, label: str, summary_m: float | None) -> None:
    try:
        checked_name(piece.vehicle, "A vehicle's name")
        checked_name(label, "A trip's label")
    except InputError as error:
        raise TripRejected(str(error), Cause.BAD_NAME) from None
    if piece.rows.shape[1] > splitting.MAX_TRIP_ROWS:
        reason = f"It has over {splitting.MAX_TRIP_ROWS:,} rows. Split it up with a trip column."
        raise TripRejected(reason, Cause.LIMIT)
    if summary_m is not None and (np.isnan(summary_m) or piece.rows[0, 1] <= piece.rows[0, 0]):
        raise TripRejected("A summary needs a distance, and an end_time after its start_time.")


def _stands_still(piece: Piece) -> bool:
    """Whether it is a poll of a parked vehicle, or its receiver's jitter."""
    time_s, lat, lon, speed_kph = piece.rows[:4]
    if time_s[0] == time_s[-1]:
        return True
    is_fix = lat == lat
    if not is_fix.any():
        return not (piece.label or np.isfinite(piece.wrong[1:3]).any() or (speed_kph > CREEP_KPH).any())
    extent_m = _extent_m(lat[is_fix], lon[is_fix])
    if extent_m >= _JITTER_M or np.isfinite(piece.wrong[1:3]).sum() > is_fix.sum():
        return False
    if np.isfinite(speed_kph).any():  # At speed with one fix, it is the receiver that stands still.
        return bool(np.nanmax(speed_kph) <= CREEP_KPH * (3 if extent_m < SHORTEST_TRIP_M else 1))
    return extent_m < SHORTEST_TRIP_M


def _extent_m(lat: Floats, lon: Floats) -> float:
    return float(distance_m(lat.min(), lon.min(), lat.max(), lon.max()))


@contextlib.contextmanager
def open_log(source: Source, options: LogOptions) -> Iterator[Log]:
    """A fault of the whole log raises `InputError`, before its first trip."""
    if isinstance(source, str | PathLike):
        names = expected_names(options.mapping)
        opening = open_table(source, names, label=options.label, max_bytes=options.max_bytes, lenient=True)
    else:
        opening = open_rows(source, options.label or "samples")
    with opening as table:
        yield Log(find_layout(table, options.mapping, options.needs_energy, options.vehicle), options)


def read_log(
    path: str | PathLike[str],
    mapping: LogMapping | str | PathLike[str] | None = None,
    *,
    time_zone: str = "UTC",
    needs_energy: bool = True,
    label: str | None = None,
    max_bytes: int = MAX_TEXT_BYTES,
) -> Iterator[Trip | RejectedTrip]:
    """The drives of a log, by vehicle and then by time.

    A fault of the whole file raises `InputError` before the first trip; a fault of one trip gives a
    `RejectedTrip`. `time_zone` is for times written without one, and `label` names the file in messages.
    """
    with open_log(path, LogOptions(load_mapping(mapping), time_zone, needs_energy, label, max_bytes)) as log:
        log.require_positions()
        has_drives = False
        for item in log.trips():
            if isinstance(item, RejectedTrip) or item.role == Role.DRIVE:
                has_drives = True
                yield item
        if not has_drives:
            yield RejectedTrip("", "", "It stands still throughout the log.", Cause.NO_MOVEMENT)
