"""Reading the logs that a user names: files, folders, or rows that are already in memory."""

import contextlib
import csv
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from waylore.errors import InputError
from waylore.files.tables import MAX_COLUMNS, MAX_TEXT_BYTES
from waylore.fleet import results
from waylore.fleet.errors import StoreError
from waylore.fleet.store.address import PathLike
from waylore.options import checked_name
from waylore.telemetry.mapping import LogMapping
from waylore.telemetry.reading import read_log
from waylore.telemetry.trip import Trip

LOG_ENDINGS = (".csv", ".csv.gz", ".tsv", ".tsv.gz", ".parquet")


@dataclass(frozen=True)
class LogOptions:
    mapping: LogMapping
    timezone: str
    needs_energy: bool = True
    label: str | None = None
    max_bytes: int | None = None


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
    return path.name.lower().endswith(LOG_ENDINGS) and not path.name.startswith(".") and path.is_file()


def read_trips(path: Path, options: LogOptions) -> Iterator[Trip | results.Rejection]:
    items = read_log(
        path,
        options.mapping,
        time_zone=options.timezone,
        needs_energy=options.needs_energy,
        label=options.label,
        max_bytes=options.max_bytes or MAX_TEXT_BYTES,
    )
    for item in items:
        reason = _name_fault(item) if isinstance(item, Trip) else item.reason
        if reason is None and isinstance(item, Trip):
            yield item
        else:
            yield results.Rejection(options.label or str(path), item.vehicle, item.label, str(reason))


def _name_fault(trip: Trip) -> str | None:
    try:
        checked_name(trip.vehicle, "A vehicle's name")
        checked_name(trip.label, "A trip's label")
    except InputError as error:
        return str(error)
    return None


@contextlib.contextmanager
def rows_as_log(rows: Sequence[Mapping[str, object]]) -> Iterator[Path]:
    """A temporary CSV file of the rows, so that they pass through the same reader as any log."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    if not 0 < len(columns) <= MAX_COLUMNS:
        raise InputError(
            "Give the samples as rows with time, lat, lon and an energy column such as power_kw."
        )
    with tempfile.TemporaryDirectory(prefix="waylore-") as folder:
        path = Path(folder, "samples.csv")
        try:
            with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
                writer = csv.DictWriter(file, columns)
                writer.writeheader()
                writer.writerows(rows)
        except OSError as error:
            raise StoreError(f"Cannot write a temporary file: {error.strerror}. Free some space.") from None
        yield path
