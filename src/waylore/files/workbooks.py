"""The sheets of an .xlsx workbook as one table, read by calamine.

It could read .xls and .ods too, but their size cannot be bounded beforehand, and it aborts the process when
memory runs out.
"""

import itertools
import re
import zipfile
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from pathlib import Path
from typing import Any, NamedTuple

from waylore.errors import InputError
from waylore.files.csv_layout import MAX_TITLE_LINES, column_key, header_merit

_XLS_MARK = b"\xd0\xcf\x11\xe0"
WORKBOOK_MARKS = (b"PK\x03\x04", _XLS_MARK)
MAX_UNPACKED_BYTES = 512 * 2**20
MAX_CELLS = 20_000_000
"""In the rectangles that the sheets span, empty cells included: calamine holds them all."""

_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)(\d{1,12})["']""")
_SHARED_TEXT = re.compile(rb"""\st\s*=\s*["']s["'][^<]{0,200}<(?:\w+:)?v>(\d{1,9})""")


class _Sheet(NamedTuple):
    n_expected: int
    header: list[str]
    rows: list[list[Any]]


def _pieces(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """The member's XML, cut only between cells."""
    with archive.open(name) as member:
        rest = b""
        while chunk := member.read(2**22):
            whole, cut, rest = (rest + chunk).rpartition(b"c>")
            yield whole + cut
        yield rest


def _check_size(path: Path, label: str, max_bytes: int) -> None:
    """A small archive can stand for a huge sheet: by its packing, a far cell, or one text in many cells."""
    too_large = InputError(
        f"{label} unpacks to over {max_bytes / 2**20:,.0f} MiB or {MAX_CELLS:,} cells. Save it as CSV."
    )
    with zipfile.ZipFile(path) as archive:
        n_bytes, n_cells, text_bytes = sum(member.file_size for member in archive.infolist()), 0, []
        if n_bytes > max_bytes:
            raise too_large
        names = archive.namelist()
        if "xl/workbook.xml" not in names or {"content.xml", "xl/workbook.bin"} & set(names):
            raise InputError(f"{label} is an archive, but no .xlsx workbook. Unpack it, or save it as .xlsx.")
        for name in names:
            if name.lower().endswith("sharedstrings.xml"):
                text_bytes = [len(text) for text in re.split(rb"</(?:\w+:)?si>", archive.read(name))]
        for name in names:
            height = width = 0
            for piece in _pieces(archive, name):
                if cells := _CELL.findall(piece):
                    letters, numbers = zip(*cells, strict=True)
                    height = max(height, *map(int, set(numbers)))
                    width = max(width, *(_column_number(each[:8]) for each in set(letters)))
                n_bytes += sum(
                    text_bytes[i] for i in map(int, _SHARED_TEXT.findall(piece)) if i < len(text_bytes)
                )
            n_cells += height * width
            if n_cells > MAX_CELLS or n_bytes > 2 * max_bytes:
                raise too_large


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _read_sheets(path: Path, label: str, max_bytes: int) -> list[list[list[Any]]]:
    from python_calamine import CalamineWorkbook

    try:
        with path.open("rb") as file:
            if file.read(4) == _XLS_MARK:
                raise InputError(f"{label} is in the old .xls format, or has a password. Save it as .xlsx.")
            _check_size(path, label, max_bytes)
            file.seek(0)
            book = CalamineWorkbook.from_filelike(file)
            return [
                book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names
            ]
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A damaged archive fails in many ways, and a Rust panic is no Exception.
        raise InputError(f"Cannot read {label} as a workbook: {error}. Save it again, or as CSV.") from None


def _below_header(rows: list[list[Any]], keys: set[str]) -> _Sheet:
    titles = [list(map(str, row)) for row in rows[: MAX_TITLE_LINES + 1]]
    header = max(titles, key=lambda cells: header_merit(cells, keys))
    return _Sheet(header_merit(header, keys)[0], header, rows[titles.index(header) + 1 :])


def _with_midnights(cells: list[Any]) -> list[Any]:
    """Calamine gives a time at midnight as a bare date."""
    if not any(type(cell) is datetime for cell in cells):
        return cells
    return [f"{cell} 00:00:00" if type(cell) is date else cell for cell in cells]


def read_workbook(
    path: Path, label: str, expected: Iterable[str], max_bytes: int, all_sheets: bool
) -> tuple[list[str], list[list[Any]]]:
    """The header and the columns of the sheet that has the most of the expected names.

    With `all_sheets`, each other sheet that has two of those names follows below it.
    """
    keys = set(map(column_key, expected))
    cells = _read_sheets(path, label, min(max_bytes, MAX_UNPACKED_BYTES))
    sheets = sorted((_below_header(rows, keys) for rows in cells if rows), key=lambda each: -each.n_expected)
    if not sheets:
        raise InputError(f"{label} is empty.")
    sheets = sheets[:1] + [sheet for sheet in sheets[1:] if all_sheets and sheet.n_expected > 1]
    places = [_places(sheet.header) for sheet in sheets]
    names = {
        key: sheet.header[i] for sheet, own in zip(sheets, places, strict=True) for key, i in own.items()
    }
    if len(names) * sum(len(sheet.rows) for sheet in sheets) > MAX_CELLS:
        raise InputError(f"{label} has over {MAX_CELLS:,} cells. Save it as CSV.")
    columns = [
        [
            row[own[key]] if key in own else None
            for sheet, own in zip(sheets, places, strict=True)
            for row in sheet.rows
        ]
        for key in names
    ]
    return list(names.values()), list(map(_with_midnights, columns))


def _places(header: list[str]) -> dict[tuple[str, int], int]:
    """Where each named column is. A name that is used twice stays twice, so that it can be refused."""
    counters = {key: itertools.count() for key in map(column_key, header)}
    return {(key, next(counters[key])): i for i, key in enumerate(map(column_key, header)) if key}
