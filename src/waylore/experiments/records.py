"""What is kept of each finished task, and the folder from which an experiment resumes."""

import io
import os
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Floats, Ints

_NONE: Array = np.empty(0)


class Record(NamedTuple):
    """A simulation's series at its checkpoints, or a lower bound."""

    regret: Floats = _NONE
    best_cost: Floats = _NONE
    error: Floats = _NONE
    seconds: float = 0.0
    class_names: Array = _NONE
    class_tries: Floats = _NONE
    """How often the average item of each class was played."""
    detours: Ints = _NONE
    """Kept, like `estimates`, for the first run on roads, which the maps show."""
    estimates: Floats = _NONE
    stopped_at: int = 0
    """The round in which a stopping rule declared a solution best, or 0."""
    found_gap: float = 0.0
    bound: float = 0.0
    no_bound: str = ""
    """Why there is no lower bound."""

    @property
    def is_right(self) -> bool:
        """Whether the solution that it declared best is so, to within rounding."""
        return bool(self.found_gap <= 1e-9 * self.best_cost[0])


def write_whole(path: Path, content: bytes) -> None:
    """An interruption leaves the old file or the new one, never a part."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class Journal:
    """One file per finished task, named by its fingerprint."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def read(self, name: str) -> Record | None:
        """None if the task is still to do. A damaged file counts as that."""
        try:
            with (self._folder / f"{name}.npz").open("rb") as file, np.load(file) as arrays:
                values = [arrays[field] for field in Record._fields]
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            return None
        return Record(*(value if value.ndim else value.item() for value in values))

    def write(self, name: str, record: Record) -> None:
        content = io.BytesIO()
        np.savez(content, **record._asdict())
        write_whole(self._folder / f"{name}.npz", content.getvalue())
