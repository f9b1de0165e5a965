"""Entries from a table."""

import math
from dataclasses import fields, replace
from datetime import UTC, datetime

import numpy as np

from waylore.arrays import Floats
from waylore.errors import InputError
from waylore.files.tables import Table, open_table
from waylore.fleet.store.address import PathLike
from waylore.fleet.traffic.entries import MAX_ENTRIES, TrafficEntry
from waylore.telemetry.mapping import TimeColumn
from waylore.telemetry.times import time_sql

MAX_FILE_BYTES = 256 * 2**20
_COLUMNS = [field.name for field in fields(TrafficEntry)]
_TIME_REMEDY = "Write ISO 8601, such as 2025-01-31T07:30, or nothing"
_LATEST_S = datetime(2200, 1, 1, tzinfo=UTC).timestamp()


def read_entries(path: PathLike, label: str, zone: str) -> list[TrafficEntry]:
    with open_table(path, _COLUMNS, label=label, max_bytes=MAX_FILE_BYTES) as table:
        _require_columns(table)
        if len(table) > MAX_ENTRIES:
            raise InputError(f"{label} has {len(table):,} rows, but a store holds up to {MAX_ENTRIES:,}.")
        columns = {
            name: table.numbers(name, required=name == "speed_kph").tolist()
            for name in ("speed_kph", "lat", "lon", "heading_deg")
        }
        if "edge_id" in table:
            query = f"SELECT if({table.blank_sql('edge_id')}, NULL, {table.label_sql('edge_id')}) FROM source"
            columns["edge_id"] = [text for (text,) in table.connection.execute(query).fetchall()]
        for name, times_s in zip(("start", "end"), _periods_s(table, zone), strict=True):
            columns[name] = [s if math.isnan(s) else datetime.fromtimestamp(s, UTC) for s in times_s.tolist()]
    entries = []
    for number, row in enumerate(zip(*columns.values(), strict=True), 1):
        try:
            entries.append(TrafficEntry(**{n: v for n, v in zip(columns, row, strict=True) if v == v}))
        except InputError as error:
            raise InputError(f"{label}, data row {number}: {error}") from None
    return entries


def _require_columns(table: Table) -> None:
    table.require("speed_kph")
    if "edge_id" not in table and not ("lat" in table and "lon" in table):
        raise InputError(
            f"{table.label} names no road. Give it a column edge_id, or the columns lat and lon."
        )
    # Under another name, an end would be ignored, and the road stay closed for ever.
    for name in ("start", "end"):
        if name not in table and (unknown := table.unused(_COLUMNS)):
            raise InputError(
                f"{table.label} has no column {name!r}, but has {', '.join(map(repr, unknown[:5]))}. "
                f"Rename the one that holds the {name}, or add an empty column {name!r}."
            )


def _periods_s(table: Table, zone: str) -> Floats:
    """Rows of starts and of ends, NaN where empty. A date without a time stands for that whole day."""

    def spelled(name: str, clock: str) -> str:
        if name not in table:
            return "SELECT NULL::VARCHAR AS c0 FROM source"
        text = table.text_sql(name)
        return f"""SELECT CASE WHEN {table.blank_sql(name)} THEN NULL
            WHEN regexp_matches({text}, ':|^[0-9T.]{{9,}}(Z|[-+][0-9]+)?$')
                AND NOT regexp_full_match({text}, '\\d+[.]\\d+[.]\\d+') THEN {text}
            ELSE {text} || ' {clock}' END AS c0 FROM source"""

    # They are read as one column, so that either can prove whether day or month comes first.
    connection = table.connection
    connection.execute(
        f"CREATE TABLE times AS {spelled('start', '00:00')} UNION ALL {spelled('end', '23:59:59')}"
    )
    connection.execute("ALTER VIEW source RENAME TO entries; CREATE VIEW source AS FROM times")
    try:
        seconds = time_sql(replace(table, header=("time",), types=("VARCHAR",)), TimeColumn(), zone)
    except InputError:
        raise InputError(
            f"{table.label}: the dates in start and end leave open whether day or month comes first. "
            f"{_TIME_REMEDY}."
        ) from None
    query = f"SELECT coalesce({seconds}, if(c0 IS NULL, 'nan', '-1')::DOUBLE) AS time_s FROM source"
    times_s: Floats = np.asarray(connection.execute(query).fetchnumpy()["time_s"]).reshape(2, -1)
    connection.execute("DROP VIEW source; ALTER VIEW entries RENAME TO source")
    for column, row in np.argwhere((times_s < 0) | (times_s > _LATEST_S)):
        raise table.bad_cell(("start", "end")[column], int(row), _TIME_REMEDY)
    return times_s
