"""Writing results to files, whole or not at all."""

import contextlib
import csv
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from waylore.errors import InputError

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def format_of(path: str | os.PathLike[str], by_ending: Mapping[str, str]) -> str:
    if (ending := Path(path).suffix.lower()) not in by_ending:
        raise InputError(f"Cannot tell the format of {path}. End its name in {' or '.join(by_ending)}.")
    return by_ending[ending]


@contextlib.contextmanager
def replacing(target: str | os.PathLike[str]) -> Iterator[TextIO]:
    """A text file that takes the place of `target` once it is complete."""
    path = Path(target).resolve()
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("x", encoding="utf-8", errors="replace", newline="") as file:
            yield file
        draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}.") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def write_rows(header: Sequence[str], rows: Iterable[Sequence[Any]], file: TextIO) -> None:
    """CSV that a spreadsheet opens safely."""
    file.write("\ufeff")  # Without this mark, Excel misreads accents.
    # Quotes keep a name in one cell, whichever separator the spreadsheet assumes.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    file.write(",".join(header) + writer.dialect.lineterminator)
    writer.writerows(map(_as_cell, row) for row in rows)


def _as_cell(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, str) and (value.lstrip().startswith(_FORMULA_STARTS) or value[:1] in ("\t", "\r")):
        return f"'{value}"
    return value
