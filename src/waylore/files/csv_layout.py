"""How a CSV file is laid out: where its header is, and which separator and decimal mark it uses."""

import csv
import gzip
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from waylore.errors import InputError

MAX_TITLE_LINES = 100

_SAMPLE_BYTES = 2**18
_BINARY_PROOF_BYTES = 1024
"""Further on, zeros are what a logger leaves when it loses power."""
_SEPARATORS = ",;\t|"
# One to three digits, a mark and three digits may be a decimal or a thousand, so that proves nothing.
_DECIMAL_PROOF = re.compile(r"[-+]?(?![1-9]\d{0,2}[.,]\d{3}$)(?:\d[\d.,]*)?([.,])\d+(?<![.,]\d{3}[.,]\d{3})")
Mark: TypeAlias = Literal[".", ",", "either", "unknown"]


def column_key(name: str) -> str:
    """The spelling by which a column is found: letter case, padding, spaces and hyphens do not count."""
    return re.sub(r"[\s_-]+", "_", name.strip().strip('"').strip().casefold())


class CsvLayout(NamedTuple):
    skip: int
    separator: str
    header: list[str]


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])


def header_merit(cells: Iterable[str], expected_keys: set[str]) -> tuple[int, int]:
    names = set(map(column_key, cells)) - {""}
    return len(expected_keys & names), sum(name[0].isalpha() for name in names)


def find_header(lines: Sequence[str], expected: Iterable[str]) -> CsvLayout:
    """The line and separator that give the most expected names, and then the most cells.

    DuckDB's own search takes a ragged data row for the header and silently drops the rows above it.
    """
    keys = set(map(column_key, expected))
    candidates = (
        CsvLayout(number, separator, _cells(line, separator))
        for number, line in enumerate(lines[: MAX_TITLE_LINES + 1])
        for separator in _SEPARATORS
    )
    return max(candidates, key=lambda layout: header_merit(layout.header, keys))


def find_decimal_mark(lines: Sequence[str], separator: str) -> Mark:
    cells = (cell.strip() for line in lines[:500] for cell in _cells(line, separator))
    marks = {proof[1] for cell in cells if len(cell) < 40 and (proof := _DECIMAL_PROOF.fullmatch(cell))}
    if len(marks) == 1:
        return "." if "." in marks else ","
    return "unknown" if separator == "," else "either"


class CsvSample(NamedTuple):
    first_lines: list[str]
    is_gzip: bool
    has_quoted_rows: bool


def sample_file(path: Path, label: str, is_gzip: bool, max_bytes: int) -> CsvSample:
    """Reads to the end, because DuckDB takes a cut-off gzip file for a whole one."""
    with gzip.open(path) if is_gzip else path.open("rb") as stream:
        start = stream.read(_SAMPLE_BYTES)
        size = len(start) if is_gzip else path.stat().st_size
        has_quoted_rows = b'"' in re.split(rb"[\r\n]", start, maxsplit=1)[-1]
        while size <= max_bytes and (chunk := stream.read(2**20)):
            size, has_quoted_rows = max(size, stream.tell()), has_quoted_rows or b'"' in chunk
    if size > max_bytes:
        raise InputError(f"{label} holds over {max_bytes / 2**20:,.0f} MiB of text. Split it up.")
    if b"\0" in start[:_BINARY_PROOF_BYTES]:
        raise InputError(f"{label} is not UTF-8 text, Parquet or a workbook. Save it as CSV in UTF-8.")
    text = start.decode("utf-8-sig", errors="replace")
    if not text.strip():
        raise InputError(f"{label} is empty.")
    return CsvSample(re.split(r"\r\n|\r|\n", text), is_gzip, has_quoted_rows)
