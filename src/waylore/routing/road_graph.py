"""All that searches need of a map. It depends on nothing that is learned, so copies of a router share it."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from waylore.arrays import Array
from waylore.energy.physics import travel_time_s
from waylore.energy.turns import Turns
from waylore.roads.connectivity import limited_graph
from waylore.roads.driving_graph import driving_graph
from waylore.roads.network import Network
from waylore.routing.access import Clearance, Clearances
from waylore.routing.astar import LegSpace, make_space
from waylore.routing.route import LEAST_TIME_SHARE
from waylore.routing.turn_graph import TurnGraph, TurnLinks, turn_graph, turn_links
from waylore.search.finder import PathFinder

if TYPE_CHECKING:
    from waylore.routing.manoeuvres import Junctions
    from waylore.search.hierarchy import Hierarchy
    from waylore.search.potentials import Potentials

ORDER_VERSION = 1
"""Raise it when the turn graph's vertices or their order change."""


class _Workspaces(threading.local):
    """Each thread searches in room of its own."""

    finder: PathFinder | None = None
    limited: tuple[Clearance, PathFinder] | None = None
    space: LegSpace | None = None
    potentials: "Potentials | None" = None
    aimed_at: tuple[Any, Any] = None, None
    """The bound and the destination that the potentials hold."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Workspaces, ()


class RoadGraph:
    """Each part is built when it is first needed."""

    def __init__(self, network: Network, turns: Turns) -> None:
        self.network, self.turns = network, turns
        reverses = turns.before[turns.after == network.reverse[turns.before]]
        self.graph = driving_graph(network, np.bincount(reverses, minlength=network.n_edges) > 0)
        self.access = Clearances(network)
        self.workspaces = _Workspaces()
        self.saved_order: Callable[[], Array | None] | None = None
        """The hierarchy's order is most of the work of building it. A store sets this to read its own."""
        self.unsaved_order: Array | None = None

    @cached_property
    def turn_graph(self) -> TurnGraph:
        return turn_graph(self.graph, self.turns)

    @cached_property
    def turn_links(self) -> TurnLinks:
        return turn_links(self.turn_graph)

    @cached_property
    def junctions(self) -> "Junctions":
        from waylore.routing.manoeuvres import Junctions

        return Junctions(self.network, self.turns, self.turn_graph)

    @cached_property
    def least_s(self) -> Array:
        at_limit_s = travel_time_s(self.network.length_m, self.network.speed_kph)
        return (LEAST_TIME_SHARE * at_limit_s).astype(np.float32)

    @cached_property
    def hierarchy(self) -> "Hierarchy":
        from waylore.search.hierarchy import contract

        network, edge = self.network, self.graph.arc_item
        order = self.saved_order() if self.saved_order else None
        if order is None or not np.array_equal(np.sort(order), np.arange(len(edge))):
            from waylore.search.dissection import dissection_order

            order = self.unsaved_order = dissection_order(
                network.n_nodes, network.tail[edge], network.head[edge]
            )
        return contract(self.turn_graph.first, self.turn_graph.onto, order)

    @property
    def has_hierarchy(self) -> bool:
        return "hierarchy" in vars(self)

    @property
    def finder(self) -> PathFinder:
        """This thread's search for costs that know neither turns nor a clock."""
        if (finder := self.workspaces.finder) is None:
            finder = self.workspaces.finder = PathFinder(self.graph)
        return finder

    def finder_within(self, clearance: Clearance) -> PathFinder:
        """The same, on the roads of the first vehicle with limits that asks."""
        if self.workspaces.limited is None and not clearance.is_free:
            self.workspaces.limited = clearance, PathFinder(limited_graph(self.graph, clearance.usable))
        limited = self.workspaces.limited
        return limited[1] if limited and limited[0] is clearance else self.finder

    @property
    def space(self) -> LegSpace:
        if (space := self.workspaces.space) is None:
            space = self.workspaces.space = make_space(self.turn_graph)
        return space

    @property
    def potentials(self) -> "Potentials":
        if (potentials := self.workspaces.potentials) is None:
            from waylore.search.potentials import make_potentials

            potentials = self.workspaces.potentials = make_potentials(self.hierarchy)
        return potentials
