"""A customizable contraction hierarchy (Dibbelt, Strasser and Wagner, 2016): the part that needs no costs.

Vertices are ranked, and removed lowest first. Removing v adds a shortcut u -> w for each u -> v -> w. The
hierarchy is directed: it has no shortcut that would be infinite under all costs.
"""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Ints
from waylore.errors import InputError
from waylore.kernels.compiled import inlined, kernel, threaded_kernel
from waylore.search.graph import Links, group_by

MAX_ARCS = 200_000_000


class Upward(NamedTuple):
    """Arcs under their lower end: rank r has `first[r]:first[r + 1]`, and `higher` is their other end."""

    first: Array
    higher: Array


class Hierarchy(NamedTuple):
    rank: Array
    up: Upward
    """The arcs that lead to a higher rank."""
    down: Upward
    """The arcs that come from a higher rank."""
    first_descent: Array
    descents: Array
    """The arcs of `down` again, by tail and then by head: rows of the head and the arc's index."""
    first_turn: Array
    turns: Array
    """The graph's own arcs, by the rank of their tail: rows of their head's rank and their index."""
    n_triangles: int
    """The work of a customisation is about one step per triangle, and ten per arc."""


def contract(first: Array, onto: Array, order: Array) -> Hierarchy:
    """Vertex a leads to `onto[first[a]:first[a + 1]]`. Any `order` is correct, and a good one is fast."""
    size = len(first) - 1
    tail, rank = np.repeat(np.arange(size), np.diff(first)), np.empty(size, dtype=np.int64)
    rank[order] = np.arange(size)
    ends = rank[tail], rank[onto]
    rank = _postorder(*Links.along(size, np.maximum(*ends), np.minimum(*ends)))[rank]
    first_turn, by_tail = group_by(rank[tail], size)
    turns = np.column_stack([rank[onto[by_tail]], by_tail]).astype(np.uint32)

    up_first, up_heads, first_descent, down_heads = _add_shortcuts(first_turn, turns, MAX_ARCS)
    if len(up_heads) + len(down_heads) > MAX_ARCS:
        raise InputError(
            f"This network is too large or too tangled to search: it needs over {MAX_ARCS:,} shortcuts. "
            "Cut it down to the region that you drive in."
        )
    down_tails = np.repeat(np.arange(size, dtype=np.uint32), np.diff(first_descent))
    down_first, by_head = group_by(down_heads, size)
    down = Upward(down_first.astype(np.uint32), down_tails[by_head])
    down_heads, by_tail = down_heads[by_head], group_by(down.higher, size)[1].astype(np.uint32)
    return Hierarchy(
        rank=rank.astype(np.uint32),
        up=Upward(up_first, up_heads.copy()),
        down=down,
        first_descent=first_descent,
        descents=np.column_stack([down_heads[by_tail], by_tail]),
        first_turn=first_turn.astype(np.uint32),
        turns=turns,
        n_triangles=int(np.diff(up_first).astype(np.int64) @ np.diff(down_first)),
    )


@threaded_kernel
def _postorder(first: Ints, lower: Ints) -> Ints:
    """New ranks that give the same shortcuts, and keep each subtree of the elimination tree together."""
    size = len(first) - 1
    parent, ancestor, count = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size + 1, np.int64)
    for rank in range(size):
        parent[rank], ancestor[rank], count[rank] = size, rank, 1
        for below in lower[first[rank] : first[rank + 1]]:
            while ancestor[below] != rank:
                above, ancestor[below] = ancestor[below], rank
                if above == below:
                    parent[below] = rank
                    count[rank] += count[below]
                below = above
    # Once a rank is placed, its count turns into the end of the room that is left for its children.
    new, count[size] = ancestor, size
    for rank in range(size - 1, -1, -1):
        new[rank] = count[parent[rank]] - 1
        count[parent[rank]] -= count[rank]
        count[rank] = new[rank]
    return new


@threaded_kernel
def _add_shortcuts(first_turn: Ints, turns: Array, limit: int) -> tuple[Array, Array, Array, Array]:
    """The heads of each rank's arcs, upward and downward: all that it reaches through lower ranks."""
    size = len(first_turn) - 1
    up_first, down_first = np.zeros(size + 1, np.uint32), np.zeros(size + 1, np.uint32)
    up, down, seen_by = np.empty(size, np.uint32), np.empty(size, np.uint32), np.zeros(size, np.uint32)
    n_up = n_down = 0
    for rank in range(size):
        if n_up + n_down > limit:
            break
        up, down = with_room(up, n_up + size), with_room(down, n_down + size)
        seen_by[rank], done = rank + 1, n_down
        for turn in range(first_turn[rank], first_turn[rank + 1]):
            n_up, n_down = _note(turns[turn, 0], rank, seen_by, up, n_up, down, n_down)
        while done < n_down:
            for arc in range(up_first[down[done]], up_first[down[done] + 1]):
                n_up, n_down = _note(up[arc], rank, seen_by, up, n_up, down, n_down)
            done += 1
        up_first[rank + 1], down_first[rank + 1] = n_up, n_down
    return up_first, up[:n_up], down_first, down[:n_down]


@inlined
def _note(
    head: int, rank: int, seen_by: Array, up: Array, n_up: int, down: Array, n_down: int
) -> tuple[int, int]:
    if seen_by[head] == rank + 1:
        return n_up, n_down
    seen_by[head] = rank + 1
    up[n_up] = down[n_down] = head
    return n_up + (head > rank), n_down + (head < rank)


@kernel
def with_room(values: Array, length: int) -> Array:
    """The array, or a longer copy of it."""
    if length <= len(values):
        return values
    longer = np.empty(2 * length, values.dtype)
    for index in range(len(values)):
        longer[index] = values[index]
    return longer
