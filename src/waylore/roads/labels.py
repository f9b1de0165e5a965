"""The names that files give to nodes and edges."""

import numpy as np
from numpy.typing import NDArray

from waylore.arrays import Array, Floats, Ints
from waylore.errors import InputError
from waylore.roads.files import damaged

MAX_LABEL_CHARACTERS = 200
MAX_UNUSED_NODES = 1_000_000


def text_labels(labels: list[str]) -> NDArray[np.str_]:
    """An array of ids. Each row is as wide as the widest, so their length has a limit."""
    if max(map(len, labels), default=0) > MAX_LABEL_CHARACTERS:
        raise InputError(f"An id is longer than {MAX_LABEL_CHARACTERS} characters.")
    return np.array(labels, dtype=np.str_)


def compact_labels(labels: NDArray[np.str_]) -> Array:
    """Integers if that loses nothing, and otherwise the text."""
    try:
        integers = labels.astype(np.int64)
    except (ValueError, OverflowError):
        return labels
    return integers if (integers.astype(np.str_) == labels).all() else labels


def numbered_nodes(ends: Floats, n_nodes: int, n_edges: int) -> tuple[Ints, Ints, Ints]:
    """Ids, tails and heads, for formats that announce their size and count nodes from 1."""
    if len(ends) != n_edges:
        raise damaged(f"it announces {n_edges:,} edges and holds {len(ends):,}")
    if n_nodes > 2 * n_edges + MAX_UNUSED_NODES:
        raise InputError(f"It announces {n_nodes:,} nodes for only {n_edges:,} edges.")
    wrong = ~((ends >= 1) & (ends <= n_nodes) & (ends == np.floor(ends)))
    if wrong.any():
        edge, end = np.argwhere(wrong)[0]
        raise InputError(
            f"Its edge {edge + 1} names the node {ends[edge, end]:g}, but nodes run from 1 to {n_nodes}."
        )
    return np.arange(1, n_nodes + 1), ends[:, 0].astype(np.int64) - 1, ends[:, 1].astype(np.int64) - 1
