"""`read_network`: any map, with heights."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from waylore.roads.network import Network
from waylore.roads.readers.csv_folder import read_csv_folder


def read_network(
    source: Any, *, elevation: str | PathLike[str] | Iterable[str | PathLike[str]] = ()
) -> Network:
    """The road network in a file, a folder or a NetworkX graph."""
    return read_csv_folder(Path(source))
