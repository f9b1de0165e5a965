"""Jobs and shifts, from tables as people save them or from records."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, fields
from datetime import UTC, datetime, time
from os import PathLike
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from waylore.errors import InputError
from waylore.files.tables import Table, open_table
from waylore.rounds.request import MAX_JOBS, MAX_SHIFTS, Job, Moment, Shift
from waylore.telemetry.mapping import TimeColumn
from waylore.telemetry.times import EARLIEST_S, LATEST_S, time_sql

Record = TypeVar("Record", Job, Shift)
Records: TypeAlias = str | PathLike[str] | Sequence[Record | Mapping[str, Any]]

_MOST_BYTES = 64 * 2**20
_CLOCK = re.compile(r"(\d{1,2})(?::(\d\d)(?::(\d\d)(?:[.,]\d+)?)?)?\s*(?:([ap])\.?m\.?)?", re.IGNORECASE)
_LOOKS_LIKE = {
    "stop_s": "stop|service|duration|dwell",
    "load_kg": "load|payload|weight|mass|demand|kg",
    "earliest": "earliest|window|from|start|open|opens|ready",
    "latest": "latest|window|until|end|close|closes|due|deadline",
    "capacity_kg": "capacity|load|payload|kg",
}


class _Kind(NamedTuple):
    name: str
    most: int


_KINDS = {Job: _Kind("jobs", MAX_JOBS), Shift: _Kind("shifts", MAX_SHIFTS)}


def load_records(
    source: "Records[Record]", kind: type[Record], zone: str, label: str | None = None
) -> list[Record]:
    """`label` stands for a file's name in messages."""
    name = _KINDS[kind].name
    if isinstance(source, str | PathLike):
        with open_table(source, [f.name for f in fields(kind)], label=label, max_bytes=_MOST_BYTES) as table:
            table.require(*(each.name for each in fields(kind) if each.default is MISSING))
            _check_count(len(table), kind, table.label)
            _check_other_columns(table, kind)
            rows: Sequence[Any] = _rows(table, kind, zone)
            where = [f"{table.label}, data row {row + 1}" for row in range(len(rows))]
    elif isinstance(source, Mapping) or not hasattr(source, "__len__"):
        raise InputError(f"{name} must be a file's path, or a list of {kind.__name__} objects.")
    else:
        _check_count(len(source), kind, name)
        rows, where = source, [f"{name}[{row}]" for row in range(len(source))]
    return [_record(row, kind, place) for row, place in zip(rows, where, strict=True)]


def _check_count(count: int, kind: type[Record], label: str) -> None:
    name, most = _KINDS[kind]
    if count > most:
        raise InputError(
            f"{label} has {count:,} {name}, but the limit is {most:,}. Plan each depot on its own."
        )
    if count == 0 and kind is Shift:
        raise InputError(f"{label} has no shifts. Give one for each vehicle that can drive.")


def _check_other_columns(table: Table, kind: type[Record]) -> None:
    """Addresses and the like are ignored. Loads or windows under another name must not be."""
    names = [each.name for each in fields(kind)]
    for name, words in _LOOKS_LIKE.items():
        for other in table.unused(names) if name in names and name not in table else ():
            if re.search(rf"(?<![a-z])({words})(?![a-z])", other.lower()):
                raise InputError(
                    f"{table.label} has no column {name!r}, but has {other!r}. If that is the same, rename "
                    f"it and check its unit. If not, add an empty column {name!r}."
                )


def _record(row: Any, kind: type[Record], where: str) -> Record:
    if isinstance(row, kind):
        return row
    if not isinstance(row, Mapping):
        raise InputError(f"{where} must be a {kind.__name__} or a dict of its fields.")
    given = {name: value for name, value in row.items() if value is not None}
    try:
        for field in fields(kind):
            if field.default is MISSING and field.name not in given:
                raise InputError(f"{field.name} is missing.")
        return kind.of(**given)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def _rows(table: Table, kind: type[Record], zone: str) -> list[dict[str, Any]]:
    columns: dict[str, Sequence[Any]] = {}
    for field in fields(kind):
        if field.name not in table:
            continue
        if field.type is str:
            columns[field.name] = table.labels(field.name).tolist()
        elif field.metadata["option"].between:
            numbers = table.numbers(field.name, required=field.default is MISSING)
            columns[field.name] = np.where(np.isnan(numbers), np.array(None), numbers).tolist()
        else:
            columns[field.name] = _moments(table, field.name, zone)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _moments(table: Table, name: str, zone: str) -> list[Moment | None]:
    unix_sql = time_sql(table, TimeColumn(column=name), zone)
    query = f"SELECT {table.text_sql(name)}, {table.blank_sql(name)}, {unix_sql} FROM source"
    moments: list[Moment | None] = []
    for row, (text, is_blank, unix_s) in enumerate(table.connection.execute(query).fetchall()):
        if is_blank:
            moments.append(None)
        elif clock := _time_of_day(text):
            moments.append(clock)
        elif unix_s is not None and EARLIEST_S <= unix_s <= LATEST_S:
            moments.append(datetime.fromtimestamp(unix_s, UTC))
        else:
            raise table.bad_cell(name, row, "Write a time such as 07:30, or 2025-01-31 07:30")
    return moments


def _time_of_day(text: str) -> time | None:
    if not (found := _CLOCK.fullmatch(text)) or not (found[2] or found[4]):
        return None
    hour, minute, second = (int(part or 0) for part in found.groups()[:3])
    if (hour, minute, second) == (24, 0, 0):
        return time.max
    if found[4] and 0 < hour <= 12:
        hour = hour % 12 + 12 * (found[4].lower() == "p")
    return time(hour, minute, second) if hour < 24 and minute < 60 and second < 60 else None
