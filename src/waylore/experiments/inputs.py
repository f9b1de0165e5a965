"""The files that an experiment names. Each is read once, and then travels to the workers."""

import hashlib
import os
import re
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from waylore.errors import InputError
from waylore.experiments.user_code import UserCode
from waylore.roads.network import Network
from waylore.roads.read import read_network

Content = TypeVar("Content")

DEMO_MAP = "demo"
_VARIABLE = re.compile(r"\$\{(\w+)\}")


class Inputs:
    """Names are relative to `folder`, and may hold `~` and `${VARIABLE}`."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.code = folder, UserCode(folder)
        self._contents: dict[Hashable, Any] = {}
        self._digests: dict[str, str] = {}
        self.flat_maps: set[str] = set()

    def load(self, names: Iterable[str], purpose: Hashable, read: Callable[..., Content]) -> Content:
        """`read(*paths)`, unless these files were already read for this purpose."""
        names = tuple(names)
        if (names, purpose) not in self._contents:
            paths = [self.path(name) for name in names]
            self._contents[names, purpose] = read(*paths)
            self._digests.update(zip(names, map(_digest, paths), strict=True))
        content: Content = self._contents[names, purpose]
        return content

    def network(self, name: str, elevation: Iterable[str] = ()) -> Network:
        if name == DEMO_MAP:
            return self.load(elevation, DEMO_MAP, lambda *rasters: read_network(DEMO_MAP, elevation=rasters))
        return self.load(
            [name, *elevation], "map", lambda path, *rasters: read_network(path, elevation=rasters)
        )

    def warnings(self) -> list[str]:
        """What the user should know about the maps that were read as roads."""
        return [
            f"Note: {name} has no heights, so the roads are taken as flat." for name in sorted(self.flat_maps)
        ]

    def digests(self, table: Any) -> list[str]:
        """The digests of all files and modules that a table of the experiment names."""
        if isinstance(table, dict):
            table = list(table.values())
        if isinstance(table, list):
            return [digest for value in table for digest in self.digests(value)]
        known = self._digests, self.code.digests
        return [each[table] for each in known if isinstance(table, str) and table in each]

    def path(self, name: str) -> Path:
        def value(match: re.Match[str]) -> str:
            if match[1] not in os.environ:
                raise InputError(
                    f"{name} needs the environment variable {match[1]}; set it, or write the path."
                )
            return os.environ[match[1]]

        return self._folder / os.path.expanduser(_VARIABLE.sub(value, name))  # noqa: PTH111 - it never raises


def _digest(path: Path) -> str:
    """Of a file, or of the files that lie directly in a folder."""
    total = hashlib.sha256()
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        if file.is_file():
            with file.open("rb") as content:
                total.update(hashlib.file_digest(content, "sha256").digest())
    return total.hexdigest()
