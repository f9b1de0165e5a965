"""Generated graphs: the thesis's synthetic chain, and a stand-in for a social network."""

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
