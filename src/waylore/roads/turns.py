"""The turns that can be made at junctions."""

import numpy as np

from waylore.arrays import Bools, Ints
from waylore.errors import InputError
from waylore.roads.ragged import runs, starts

MAX_TURNS = 20_000_000


def turns_at(tail: Ints, head: Ints, is_wanted: Bools, limit: float = MAX_TURNS) -> Ints:
    """Rows of an edge into a wanted node and an edge out of it."""
    first = starts(np.bincount(tail, minlength=len(is_wanted)))
    entries = np.flatnonzero(is_wanted[head])
    counts = np.diff(first)[head[entries]]
    if counts.sum() > limit:
        raise InputError(f"Its junctions have over {limit:,} turns, which is the limit.")
    exits = np.argsort(tail, kind="stable")[runs(first[head[entries]], counts)]
    return np.column_stack([np.repeat(entries, counts), exits])
