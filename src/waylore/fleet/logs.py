"""The logs that a user names: files and folders."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from waylore.errors import InputError
from waylore.files.tables import MAX_TEXT_BYTES
from waylore.fleet.store.address import PathLike
from waylore.options import checked_name
from waylore.telemetry.joining import joined
from waylore.telemetry.mapping import LogMapping, load_mapping
from waylore.telemetry.motion import BREAK_S
from waylore.telemetry.reading import LogOptions, open_log
from waylore.telemetry.trip import RejectedTrip, Role, Trip

_TEXT_ENDINGS = (".csv", ".tsv", ".jsonl", ".ndjson")
LOG_ENDINGS = (*_TEXT_ENDINGS, *(f"{each}.gz" for each in _TEXT_ENDINGS), ".parquet", ".gpx", ".xlsx")


def log_options(
    mapping: PathLike | LogMapping | None, label: str | None, max_bytes: int | None, vehicle: str | None
) -> LogOptions:
    name = None if vehicle is None else checked_name(vehicle, "A vehicle's name")
    return LogOptions(load_mapping(mapping), label=label, max_bytes=max_bytes or MAX_TEXT_BYTES, vehicle=name)


def log_files(logs: PathLike | Iterable[PathLike]) -> list[Path]:
    """The files themselves, and the logs anywhere inside the folders. A wrong name is refused at once."""
    files = []
    for log in [logs] if isinstance(logs, str | os.PathLike) else logs:
        if "://" in os.fspath(log):
            raise InputError("A log must be a file or a folder, not a URL.")
        path = Path(log)
        if not path.exists():
            raise InputError(f"There is no log at {path}. Check the name.")
        inside = sorted(filter(_is_log, path.rglob("*"))) if path.is_dir() else [path]
        if not inside:
            raise InputError(f"The folder {path} holds no file that ends in {', '.join(LOG_ENDINGS)}.")
        files += inside
    return files


def _is_log(path: Path) -> bool:
    return (
        path.name.lower().endswith(LOG_ENDINGS) and not path.name.startswith((".", "~$")) and path.is_file()
    )


def read_drives(files: Sequence[Path], options: LogOptions) -> Iterator[tuple[str, Trip | RejectedTrip]]:
    """Each drive with its file's name, for use without storing it. Battery samples in other files join it."""
    options, batteries, tracks = replace(options, needs_energy=False), dict[str, list[Trip]](), []
    for path in files if len(files) > 1 else ():
        with open_log(path, options) as log:
            if log.layout.has_positions:
                tracks.append(path)
                continue
            for piece in log.trips():
                if isinstance(piece, Trip):
                    batteries.setdefault(piece.vehicle, []).append(piece)

    def complete(trip: Trip) -> Trip:
        start_s, end_s = trip.start_s - BREAK_S, trip.end_s + BREAK_S
        own = batteries.get(trip.vehicle, ())
        return joined(trip, [piece for piece in own if piece.start_s <= end_s and piece.end_s >= start_s])

    for path in tracks or files:
        with open_log(path, options) as log:
            log.require_positions()
            for item in log.trips(complete=complete):
                if isinstance(item, RejectedTrip) or item.role == Role.DRIVE:
                    yield log.layout.table.label, item
