"""How a path starts and stops: at nodes, or part of the way along items."""

from typing import NamedTuple, TypeAlias

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.draws import CostTable, Draw
from waylore.kernels.branchless import at_least, unsigned
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.search.graph import Graph

FORWARD, BACKWARD = range(2)
NO_ITEM = -1

Spot: TypeAlias = tuple[int, float]
"""A `Place`, or a plain tuple like it."""

Path: TypeAlias = tuple[Ints, float, float, float]
"""The items in order, how far along the first one the path enters, how far along the last one it leaves,
and its cost. The cost is infinite where there is no path."""


class Seeds(NamedTuple):
    """The states from which a search sets out, each with the partly driven item that leads there."""

    states: Ints
    items: Ints
    shares: Floats


def room_for_seeds(graph: Graph) -> Seeds:
    room = 2 * int(np.diff(graph.end_first).max(initial=1))
    return Seeds(np.zeros(room, dtype=np.int64), np.zeros(room, dtype=np.int64), np.zeros(room))


@lean_kernel
def list_seeds(graph: Graph, side: int, place: Spot, seeds: Seeds) -> int:
    """Fill `seeds` for an origin (`FORWARD`) or a destination, and return how many there are."""
    terminal, fraction = place
    count = 0
    for _ in range(2):
        item = max(terminal - graph.n_nodes, NO_ITEM)
        first, last = (graph.end_first[terminal], graph.end_first[terminal + 1]) if side else (0, 1)
        for index in range(first, last):
            seeds.states[count] = graph.end_states[index] if side else graph.start_state[terminal]
            seeds.items[count] = item
            seeds.shares[count] = fraction if side else 1 - fraction
            count += 1
        if item == NO_ITEM or graph.twin[item] < 0:
            break
        terminal, fraction = graph.n_nodes + graph.twin[item], 1 - fraction
    return count


@lean_kernel
def part_cost(table: CostTable, draw: Draw, item: int, share: float) -> float:
    """The cost of a share of an item. No part of a closed item can be driven."""
    if item == NO_ITEM:
        return 0.0
    whole = at_least(table.cost(draw, unsigned(item)), 0.0)
    return whole * share if whole < np.inf else np.inf


@lean_kernel
def within_one_item(graph: Graph, origin: Spot, destination: Spot) -> tuple[bool, int, float, float]:
    """Whether a path joins the places without passing a node; then its item, entry and exit."""
    item, other = origin[0] - graph.n_nodes, destination[0] - graph.n_nodes
    if item == other and item < 0:
        return True, NO_ITEM, 0.0, 1.0
    if item >= 0 and other >= 0 and (other == item or other == graph.twin[item]):
        until = destination[1] if other == item else 1 - destination[1]
        if until == origin[1]:
            return True, NO_ITEM, 0.0, 1.0
        if until > origin[1]:
            return True, item, origin[1], until
        if graph.twin[item] >= 0:
            return True, graph.twin[item], 1 - origin[1], 1 - until
    return False, NO_ITEM, 0.0, 1.0


@inlined
def fraction_on(graph: Graph, place: Spot, item: int, at_node: float) -> float:
    """How far along the path's first or last `item` the place lies."""
    if place[0] < graph.n_nodes:
        return at_node
    return place[1] if item == place[0] - graph.n_nodes else 1 - place[1]
