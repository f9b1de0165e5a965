"""DIMACS graphs: the shortest-path format of the 9th Challenge, and its undirected relatives."""

import re
from pathlib import Path

import numpy as np

from waylore.arrays import Floats
from waylore.errors import InputError
from waylore.roads.build import build_network
from waylore.roads.files import check_size, damaged, first_bytes, sibling, unpacked
from waylore.roads.geometry import distance_m
from waylore.roads.labels import numbered_nodes
from waylore.roads.network import Network

MAX_BYTES = 2**31

_PROBLEM = re.compile(r"^[ \t]*p[ \t]+(\w+)((?:[ \t]+\w+)+).*\n?", re.MULTILINE)
_FIRST_ROW = re.compile(r"^[ \t]*(?:([aev])[ \t]+)?(\d.*)", re.MULTILINE)
_UNITS_PER_DEGREE = 1e6


def _parse(path: Path) -> tuple[list[str], str, Floats]:
    """The words of the problem line, the letter that starts each row, and the rows' numbers."""
    check_size(path, MAX_BYTES)
    start = re.sub(r"\r\n?", "\n", first_bytes(path, 2**19).decode("utf-8-sig", errors="replace"))
    problem = _PROBLEM.search(start)
    row = problem and _FIRST_ROW.search(start, problem.end())
    if not problem or not row:
        raise damaged("it holds no rows after a line that starts with p")
    first = 1 if row[1] else 0
    columns = range(first, first + min(len(row[2].split()), 3))
    try:
        skip = start.count("\n", 0, row.start())
        rows = np.loadtxt(path, comments="c", skiprows=skip, usecols=columns, ndmin=2, encoding="latin-1")
    except ValueError as error:
        raise damaged(error) from None
    if len(columns) < 2:
        raise damaged("a row has only one number")
    return [problem[1], *problem[2].split()], row[1] or "", rows


def _positions(path: Path, n_nodes: int) -> tuple[Floats, Floats] | None:
    """From the `.co` file beside the graph, which counts in millionths of a degree."""
    file = sibling(path, re.sub(r"\.gr\b.*", "", path.name, flags=re.IGNORECASE) + ".co")
    if file is None:
        return None
    try:
        with unpacked(file) as plain:
            rows = _parse(plain)[2]
        rows = rows[np.argsort(rows[:, 0])]
        if rows.shape != (n_nodes, 3) or (rows[:, 0] != np.arange(1, n_nodes + 1)).any():
            raise InputError(f"It must give x and y for each of the {n_nodes:,} nodes once.")
    except InputError as error:
        raise InputError(f"Cannot read the coordinates in {file.name} beside it. {error}") from None
    return rows[:, 2] / _UNITS_PER_DEGREE, rows[:, 1] / _UNITS_PER_DEGREE


def read_dimacs(path: Path, plain: Path) -> Network:
    """Arcs keep their order. The second directions of undirected edges come last."""
    words, letter, rows = _parse(plain)
    if len(words) < 3 or not all(word.isdecimal() and len(word) < 19 for word in words[1:3]):
        raise InputError("Its problem line must give the numbers of nodes and edges.")
    node_id, tail, head = numbered_nodes(rows[:, :2], int(words[1]), int(words[2]))
    weight = rows[:, 2].copy() if rows.shape[1] > 2 else np.empty(0)
    del rows
    reverse = None
    if letter != "a":
        reverse = np.roll(np.arange(2 * len(tail)), len(tail))
        tail, head, weight = np.concatenate([tail, head]), np.concatenate([head, tail]), np.tile(weight, 2)
    length_m = weight if len(weight) and weight.min() >= 0 else None
    lat, lon = _positions(path, len(node_id)) or (None, None)
    if lat is not None and lon is not None and length_m is not None:
        straight_m = distance_m(lat[tail], lon[tail], lat[head], lon[head]).sum()
        if not 0.5 * straight_m <= length_m.sum() <= 2 * straight_m:  # Times, or another unit.
            length_m = None
    return build_network(
        lat=lat,
        lon=lon,
        node_id=node_id,
        tail=tail,
        head=head,
        length_m=length_m,
        reverse=reverse,
        weight=weight,
    )
