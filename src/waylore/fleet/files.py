"""Writing results to files, whole or not at all."""

import contextlib
import os
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TextIO

from waylore.errors import InputError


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
