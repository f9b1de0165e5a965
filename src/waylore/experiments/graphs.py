"""Generated graphs: the thesis's synthetic chain, a grid, a bridge, and a stand-in for a social network."""

import random

import numpy as np

from waylore.arrays import Ints
from waylore.checks import number_between, whole_number
from waylore.errors import InputError

MAX_EDGES = 2_000_000


def chain_graph(nodes: int, density: float, seed: int) -> tuple[Ints, Ints]:
    """Tails and heads of a chain, and then of `density` of all the forward edges that skip a node."""
    nodes = whole_number(nodes, "nodes", 2, MAX_EDGES)
    possible = (nodes - 1) * (nodes - 2) // 2
    count = round(number_between(density, "density", 0, 1) * possible)
    _refuse_above_limit(count + nodes - 1)
    picks = np.sort(np.random.default_rng(seed).choice(possible, count, replace=False))
    # The edges into node h come from the h - 1 nodes before its neighbour.
    first_into = np.concatenate([[0], np.cumsum(np.arange(1, nodes - 1))])
    row = np.searchsorted(first_into, picks, side="right") - 1
    chain = np.arange(nodes - 1)
    return np.concatenate([chain, picks - first_into[row]]), np.concatenate([chain + 1, row + 2])


def grid_graph(size: int) -> tuple[Ints, Ints]:
    """The edges rightwards, then those downwards, of `size` by `size` squares. Nodes count row by row."""
    side = whole_number(size, "size", 1, 900) + 1
    nodes = np.arange(side * side).reshape(side, side)
    tail = np.concatenate([nodes[:, :-1].ravel(), nodes[:-1].ravel()])
    return tail, np.concatenate([nodes[:, 1:].ravel(), nodes[1:].ravel()])


def bridge_graph(stages: int) -> tuple[Ints, Ints]:
    """Layers that widen by a node and then narrow again, wired as in the code of Russo et al.'s tutorial.

    Place y leads to places y and y + 1 of the next layer, where those exist, and otherwise to its last.
    """
    if whole_number(stages, "stages", 2, 1000) % 2:
        raise InputError(f"stages is {stages}, but a bridge widens and narrows alike; give an even number.")
    widths = 1 + np.minimum(np.arange(stages + 1), np.arange(stages, -1, -1))
    first = np.cumsum([0, *widths])
    arcs = {
        (first[layer] + place, first[layer + 1] + min(place + step, widths[layer + 1] - 1))
        for layer in range(stages)
        for place in range(widths[layer])
        for step in (0, 1)
    }
    tail, head = np.transpose(sorted(arcs))
    return tail, head


def social_graph(nodes: int, links: int, seed: int) -> tuple[Ints, Ints]:
    """Preferential attachment: each newcomer picks `links` members, in proportion to their degree."""
    links = whole_number(links, "links", 1, 100)
    _refuse_above_limit(whole_number(nodes, "nodes", links + 1) * links)
    luck = random.Random(seed)
    ends = [end for member in range(links) for end in (links, member)]
    for newcomer in range(links + 1, nodes):
        friends: set[int] = set()
        while len(friends) < links:
            friends.add(luck.choice(ends))
        ends += [end for friend in sorted(friends) for end in (newcomer, friend)]
    return np.array(ends[0::2]), np.array(ends[1::2])


def _refuse_above_limit(edges: int) -> None:
    if edges > MAX_EDGES:
        raise InputError(f"This graph would have {edges:,} edges, and the limit is {MAX_EDGES:,}; shrink it.")
