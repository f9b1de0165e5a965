"""JSON Lines, or one JSON list of objects, as a table. A nested key becomes a column such as `gps.lat`."""

import json
from collections.abc import Iterator
from typing import Any

import duckdb

from waylore.errors import InputError
from waylore.files.cells import Table, check_width, literal_sql
from waylore.files.csv_layout import CsvSample

MAX_ROW_BYTES = 2**20
MAX_ROW_BRACKETS = 500
"""A row cannot nest deeper than it has brackets."""
MAX_SHAPES = 20_000


def _paths(shape: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    for key, value in shape.items():
        if isinstance(value, dict):
            yield from ((key, *path) for path in _paths(value))
        else:
            yield (key,)


def _pointer(path: tuple[str, ...]) -> str:
    return literal_sql("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path))


def open_json_lines(
    connection: duckdb.DuckDBPyConnection,
    file: str,
    label: str,
    sample: CsvSample,
    is_list: bool,
    lenient: bool,
) -> Table:
    brackets = "strlen(json) - strlen(replace(replace(json, '[', ''), '{', ''))"
    connection.execute(f"""
        CREATE VIEW objects AS
        SELECT if(starts_with(json, '{{') AND {brackets} <= {MAX_ROW_BRACKETS}, json, NULL) AS json
        FROM read_json_objects({file}, format = '{"array" if is_list else "newline_delimited"}',
            compression = '{"gzip" if sample.is_gzip else "uncompressed"}', hive_partitioning = false,
            ignore_errors = {lenient and not is_list}, maximum_object_size = {MAX_ROW_BYTES})""")
    query = f"SELECT DISTINCT json_structure(json) FROM objects WHERE json NOT NULL LIMIT {MAX_SHAPES + 1}"
    shapes = sorted(shape for (shape,) in connection.execute(query).fetchall())
    if not 0 < len(shapes) <= MAX_SHAPES:
        raise InputError(f"{label} must hold one JSON object on each line, with much the same keys in all.")
    paths = list(dict.fromkeys(path for shape in shapes for path in _paths(json.loads(shape))))
    check_width(label, len(paths))
    cells = ", ".join(f"cells[{i + 1}] AS c{i}" for i in range(len(paths)))
    connection.execute(f"""
        CREATE VIEW source AS SELECT {cells}, is_damaged FROM (
            SELECT json_extract_string(json, [{", ".join(map(_pointer, paths))}]) AS cells,
                json IS NULL AS is_damaged
            FROM objects)""")
    header = tuple(".".join(path) for path in paths)
    return Table(label, connection, header, ("VARCHAR",) * len(paths), "unknown", "is_damaged")
