"""Opening a table: CSV or JSON Lines (also gzipped), Parquet, GPX, a workbook, or rows in memory."""

import contextlib
import glob
import json
import re
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path

import duckdb

from waylore.errors import InputError
from waylore.files.cells import Table, check_width, literal_sql
from waylore.files.csv_layout import CsvSample, find_decimal_mark, find_header, sample_file
from waylore.files.gpx import read_gpx
from waylore.files.json_lines import open_json_lines
from waylore.files.workbooks import WORKBOOK_MARKS, read_workbook

__all__ = ["MAX_TEXT_BYTES", "Table", "open_rows", "open_table"]

MAX_TEXT_BYTES = 8 * 2**30
MAX_CELLS_IN_MEMORY = 50_000_000

_JSON_START = re.compile(r'\s*\[?\s*\{\s*"')
_XML_START = re.compile(rb"(\xef\xbb\xbf)?\s*<[?!a-z]")


def _row_filter(names: list[str], separator: str, has_quoted_rows: bool, lenient: bool) -> str:
    """SQL that drops blank rows, and fails on rows that DuckDB's lenient mode would silently spoil."""
    cells, cell = f"concat({', '.join(names)})", f"[^\\r\\n{separator}]*"
    holds_a_row = f"[\\r\\n]{cell}([{separator}]{cell}){{{len(names) - 1}}}([\\r\\n]|$)"
    fault = """error('the row that starts with "' || left(coalesce(c0, ''), 20) || '" {}')""".format
    return f"""CASE
        WHEN {not lenient} AND trim(surplus) <> ''
            THEN {fault("has more cells than the header. Put quotes around values that hold the separator")}
        WHEN {has_quoted_rows} AND regexp_matches({cells}, '{holds_a_row}')
            THEN {fault("opens a quote that takes in the next rows. Close it")}
        WHEN c0 > ' ~' THEN true
        ELSE trim({cells}) <> '' END"""


def _open_csv(
    connection: duckdb.DuckDBPyConnection,
    file: str,
    label: str,
    sample: CsvSample,
    expected: Iterable[str],
    lenient: bool,
) -> Table:
    skip, separator, header = find_header(sample.first_lines, expected)
    check_width(label, len(header))
    names = [f"c{i}" for i in range(len(header))]
    columns = ", ".join(f"{name}: 'VARCHAR'" for name in [*names, "surplus"])
    # Padding short rows in parallel fails on a line break inside quotes.
    connection.execute(f"""
        CREATE VIEW source AS
        FROM read_csv({file}, auto_detect = false, header = false, skip = {skip + 1},
            delim = {literal_sql(separator)}, quote = '"', escape = '"', columns = {{{columns}}},
            null_padding = true, strict_mode = false, parallel = {not sample.has_quoted_rows},
            compression = '{"gzip" if sample.is_gzip else "none"}', hive_partitioning = false,
            store_rejects = {lenient})
        WHERE {_row_filter(names, separator, sample.has_quoted_rows, lenient)}""")
    mark = find_decimal_mark(sample.first_lines[skip + 1 :], separator)
    damaged = "coalesce(trim(surplus) <> '', false)"
    return Table(label, connection, tuple(header), ("VARCHAR",) * len(names), mark, damaged)


def _open_parquet(connection: duckdb.DuckDBPyConnection, file: str, label: str) -> Table:
    scan = f"read_parquet({file}, hive_partitioning = false)"
    rows = connection.sql(f"FROM {scan}")
    names = ", ".join(f"c{i}" for i in range(len(rows.columns)))
    connection.execute(f"CREATE VIEW source AS FROM {scan} AS file({names})")
    return Table(label, connection, tuple(rows.columns), tuple(map(str, rows.types)), "unknown")


def _open_columns(
    connection: duckdb.DuckDBPyConnection,
    label: str,
    header: Sequence[str],
    columns: Sequence[Sequence[object]],
) -> Table:
    """Every cell becomes text, so that it is read as it would be from a CSV file."""
    check_width(label, len(header))
    # DuckDB takes one JSON text far faster than it takes a list.
    texts = [json.dumps(column, default=str, ensure_ascii=False) for column in columns]
    names = [f"c{i}" for i in range(len(header))]
    cells = ", ".join(f"""unnest(from_json(?, '["VARCHAR"]')) AS {name}""" for name in names)
    connection.execute(
        f"CREATE TABLE source AS FROM (SELECT {cells}) WHERE trim(concat({', '.join(names)})) <> ''",
        [text.encode(errors="replace").decode() for text in texts],
    )
    return Table(label, connection, tuple(header), ("VARCHAR",) * len(names), "unknown")


def _open_rows(
    connection: duckdb.DuckDBPyConnection, label: str, rows: Sequence[Mapping[str, object]]
) -> Table:
    header = list(dict.fromkeys(name for row in rows for name in row))
    if len(header) * len(rows) > MAX_CELLS_IN_MEMORY:
        raise InputError(f"{label} has over {MAX_CELLS_IN_MEMORY:,} cells. Split it up.")
    columns = [[row.get(name) for row in rows] for name in header]
    return _open_columns(connection, label, list(map(str, header)), columns)


def _explain(error: duckdb.Error) -> str:
    message = str(error)
    if "not utf-8 encoded" in message:
        return "it is not UTF-8 text. Save it as CSV in UTF-8"
    return message.splitlines()[0].split("Error: ", 1)[-1].rstrip(".")


@contextlib.contextmanager
def _connect(label: str, path: Path | None = None) -> Iterator[duckdb.DuckDBPyConnection]:
    offline = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
    with (
        tempfile.TemporaryDirectory(prefix="waylore-") as spill,
        duckdb.connect(config={**offline, "temp_directory": spill}) as connection,
    ):
        try:
            connection.execute("SET enable_progress_bar = false")
            yield connection
        except (duckdb.BinderException, duckdb.ParserException, duckdb.CatalogException):
            raise  # A fault of the query, not of the file.
        except duckdb.Error as error:
            reason = _explain(error).replace(str(path.absolute()), label) if path else _explain(error)
            raise InputError(f"Cannot read {label}: {reason}.") from None


@contextlib.contextmanager
def open_table(
    path: str | PathLike[str],
    expected: Iterable[str] = (),
    *,
    label: str | None = None,
    max_bytes: int = MAX_TEXT_BYTES,
    lenient: bool = False,
) -> Iterator[Table]:
    """Open one local file. Its content, not its name, tells the format.

    `expected` are names that the header may hold, which tell it from a title. `label` names the file in
    messages. Rows are read when a query needs them, so a fault that DuckDB meets inside the `with` block
    also becomes an `InputError`. With `lenient`, a damaged row is the caller's to count, and all of a
    workbook's sheets are read.
    """
    path, label = Path(path), label or str(path)
    file = literal_sql(glob.escape(str(path.absolute())))
    with _connect(label, path) as connection:
        try:
            with path.open("rb") as stream:
                start = stream.read(1024)
            if start.startswith(b"PAR1"):
                table = _open_parquet(connection, file, label)
            elif start.startswith(WORKBOOK_MARKS):
                sheets = read_workbook(path, label, expected, max_bytes, all_sheets=lenient)
                table = _open_columns(connection, label, *sheets)
            elif _XML_START.match(start):
                table = _open_rows(connection, label, read_gpx(path, label, max_bytes))
            else:
                sample = sample_file(path, label, start.startswith(b"\x1f\x8b"), max_bytes)
                if opening := _JSON_START.match("".join(sample.first_lines[:100])):
                    table = open_json_lines(connection, file, label, sample, "[" in opening[0], lenient)
                else:
                    table = _open_csv(connection, file, label, sample, expected, lenient)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"Cannot read {label}: {getattr(error, 'strerror', None) or error}.") from None
        yield table


@contextlib.contextmanager
def open_rows(rows: Sequence[Mapping[str, object]], label: str) -> Iterator[Table]:
    """The same for rows in memory. Their keys are the columns."""
    if not all(isinstance(row, Mapping) for row in rows):
        raise InputError(f"{label} must be a list of dicts, one for each row.")
    if not any(rows):
        raise InputError(f"{label} is empty. Give rows with keys such as time, lat and lon.")
    with _connect(label) as connection:
        yield _open_rows(connection, label, rows)
