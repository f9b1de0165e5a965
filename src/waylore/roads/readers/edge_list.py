"""A list of directed edges, with or without weights and a header."""

import contextlib
import itertools
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from waylore.errors import InputError
from waylore.files.csv_layout import MAX_TITLE_LINES, column_key
from waylore.files.tables import open_table
from waylore.roads.account import ignored_columns
from waylore.roads.build import build_network
from waylore.roads.files import KNOWN_FORMATS, check_size, first_bytes
from waylore.roads.labels import compact_labels
from waylore.roads.network import Network

MAX_BYTES = 2**31

_SOURCE = ("source", "from", "tail", "src", "u")
_TARGET = ("target", "to", "head", "dst", "v")
_WEIGHT = ("weight", "cost", "rating", "length_m", "length", "value", "w")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def _cells(line: str) -> tuple[str | None, list[str]]:
    """The line's separator, which is None for spaces, and its cells."""
    separator = next((mark for mark in ";|\t," if mark in line.strip()), None)
    if separator == "\t" and "," not in line and line.split()[0].isdigit():
        separator = None
    return separator, [cell.strip().strip('"') for cell in line.split(separator)]


def _is_header(cells: list[str]) -> bool:
    keys = set(map(column_key, cells))
    return not keys.isdisjoint(_SOURCE) and not keys.isdisjoint(_TARGET)


def _is_edge(cells: list[str]) -> bool:
    """Two whole numbers, or two names and a weight. Coordinates are neither."""
    if (
        len(cells) < 2
        or not all(cells[:2])
        or any(re.search(r"\d[.,]\d*[1-9]\d*$", cell) for cell in cells[:2])
    ):
        return False
    return all(cell.isdigit() for cell in cells[:2]) or (len(cells) > 2 and bool(_NUMBER.fullmatch(cells[2])))


def _content(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as lines:
        yield from (line for line in lines if line.lstrip()[:1] not in ("", "#", "%"))


def _layout(path: Path) -> tuple[int, str | None, list[str] | None]:
    """The lines to skip, the separator, and the header if it has to be supplied."""
    widths = set()
    for skip, line in enumerate(itertools.islice(_content(path), MAX_TITLE_LINES)):
        separator, cells = _cells(line[:10_000])
        if _is_header(cells):
            return skip, separator, None
        if _is_edge(cells):
            if (separator, len(cells)) in widths:  # Under a header that names other things.
                break
            return skip, separator, ["source", "target", "weight", *[""] * len(cells)][: len(cells)]
        widths.add((separator, sum(map(bool, cells))))
    raise InputError(f"It is not a map, nor a table with the columns source and target. {KNOWN_FORMATS}")


@contextlib.contextmanager
def _as_table(path: Path) -> Iterator[Path]:
    """A copy with a header, and without comments or runs of spaces."""
    if first_bytes(path, 4) == b"PAR1":
        yield path
        return
    skip, separator, header = _layout(path)
    rows = itertools.islice(_content(path), skip, None)
    with tempfile.TemporaryDirectory(prefix="waylore-") as folder:
        table = Path(folder) / "edges.csv"
        with table.open("w", encoding="utf-8", errors="surrogateescape") as target:
            target.writelines([(separator or "\t").join(header) + "\n"] if header else [])
            target.writelines(rows if separator else ("\t".join(row.split()) + "\n" for row in rows))
        yield table


def read_edge_list(path: Path, plain: Path) -> Network:
    """Edges keep their order; nodes are sorted by id. Weights are also lengths, unless one is negative."""
    check_size(plain, MAX_BYTES)
    with _as_table(plain) as file, open_table(file, _SOURCE + _TARGET + _WEIGHT, label=str(path)) as table:
        source, target, weight_name = (
            next((name for name in names if name in table), names[0]) for names in (_SOURCE, _TARGET, _WEIGHT)
        )
        ends = compact_labels(np.concatenate([table.labels(source), table.labels(target)]))
        weight = table.numbers(weight_name) if weight_name in table else np.empty(0)
        unused = table.unused([source, target, weight_name])
    node_id, nodes = np.unique(ends, return_inverse=True)
    tail, head = nodes.reshape(2, -1)
    return build_network(
        node_id=node_id,
        tail=tail,
        head=head,
        length_m=weight if len(weight) and weight.min() >= 0 else None,
        weight=weight,
        account=ignored_columns(unused),
    )
