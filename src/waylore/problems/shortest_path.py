"""The cheapest path between two nodes of a directed graph."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats, Ints
from waylore.draws import AT_MEAN, CostTable, Draw, FixedCosts, all_costs
from waylore.errors import InputError
from waylore.highs import Formulation
from waylore.kernels.compiled import compiled_methods, kernel
from waylore.problems.base import MAX_SOLUTIONS, unusable_item
from waylore.problems.oracle import keep
from waylore.problems.path_problem import PathProblem
from waylore.problems.program import ProgramOracle
from waylore.problems.simple_paths import PathGraph, all_paths, path_formulation, split_flow
from waylore.search.finder import PathFinder
from waylore.search.graph import group_by, plain_graph, reachable, strong_parts
from waylore.search.signed import bellman_ford

MAX_EDGES_WITH_NEGATIVE_CYCLES = 300


class NegativeCycle(InputError):
    """Driving round a cycle would gain without end."""


@compiled_methods
class AcyclicOracle(NamedTuple):
    chosen: Ints
    tail: Ints
    head: Ints
    arcs: Ints
    source: int
    target: int

    def find_cheapest(self, costs: Floats) -> int:
        return _sweep(self, costs)


@kernel
def _sweep(graph: AcyclicOracle, costs: Floats) -> int:
    chosen, tail, head, arcs, source, target = graph
    return keep(bellman_ford(len(chosen), tail, head, arcs, costs, source, target, True)[0], chosen)


class ShortestPath(PathProblem):
    """Edge i leads from `tail[i]` to `head[i]` and is item i. Solutions list their edges in driving order.

    `solve` takes negative costs. A learner on a graph with cycles floors its drawn costs at zero.
    """

    def __init__(self, tail: ArrayLike, head: ArrayLike, source: int, target: int) -> None:
        super().__init__(tail, head, source, target)
        from_source = reachable(self.n_nodes, self.tail, self.head, self.source)
        to_target = reachable(self.n_nodes, self.head, self.tail, self.target)
        self._has_route = bool(from_source[self.target])
        self._arcs = np.flatnonzero(from_source[self.tail] & to_target[self.head])
        tails, heads = self.tail[self._arcs], self.head[self._arcs]
        part = strong_parts(self.n_nodes, tails, heads)
        self.is_acyclic = bool((part[tails] != part[heads]).all())
        """Whether no cycle lies between the source and the target."""
        if self.is_acyclic:
            self._arcs = self._arcs[_topological_order(self.n_nodes, tails, heads, self.source)]
        if self.is_acyclic and self._has_route:
            chosen = np.empty(self.n_nodes, dtype=np.int64)
            self.oracle = AcyclicOracle(chosen, self.tail, self.head, self._arcs, self.source, self.target)
        self.draws_lazily = not self.is_acyclic

    @cached_property
    def _finder(self) -> PathFinder:
        return PathFinder(plain_graph(self.n_nodes, self.tail, self.head))

    @cached_property
    def graph(self) -> PathGraph:
        if not self._has_route:
            raise self._no_route()
        return PathGraph(self.n_nodes, self.tail, self.head, self.usable_items(), self.source, self.target)

    @cached_property
    def _oracle(self) -> ProgramOracle:
        return ProgramOracle(self.formulation(), self.n_items)

    def _solve(self, costs: Floats) -> Ints:
        return self._between(self.source, self.target, costs)

    def cheapest(self, costs: Floats) -> Ints:
        """Among paths that visit no node twice one is always cheapest, but finding it is NP-hard."""
        try:
            return self._solve(costs)
        except NegativeCycle as error:
            if len(self.graph.arcs) > MAX_EDGES_WITH_NEGATIVE_CYCLES:
                raise NegativeCycle(
                    f"{error} A cover takes negative cycles, in the means or the lower bounds, only on "
                    f"graphs of up to {MAX_EDGES_WITH_NEGATIVE_CYCLES} edges."
                ) from None
        return self.arrange(self._oracle.solve(costs))

    def arrange(self, items: Ints) -> Ints:
        return split_flow(self.graph, np.bincount(items, minlength=self.n_items))[0] if len(items) else items

    def decide(self, table: CostTable, draw: Draw) -> Ints:
        if self.is_acyclic:
            return self._solve(all_costs(table, draw))
        return self._finder.path(table, draw, (self.source, 0.0), (self.target, 0.0))[0]

    def usable_items(self) -> Ints:
        """The edges on a walk that leaves the source once and stops on reaching the target."""
        return self._usable.copy()

    @cached_property
    def _usable(self) -> Ints:
        return self._usable_arcs(self.tail, self.head)

    def all_solutions(self, limit: int = MAX_SOLUTIONS) -> list[Ints]:
        """The paths that visit no node twice."""
        return all_paths(self.graph, limit)

    def formulation(self) -> Formulation:
        return path_formulation(self.graph, self.is_acyclic)

    def solve_containing(self, item: int, costs: Floats) -> Ints:
        """The cheapest walk over the edge. On a graph with cycles it may repeat an edge."""
        item, costs = self._check_steering(item, costs)
        if item not in self.graph.arcs:
            raise unusable_item(item)
        if not self.is_acyclic:
            costs = np.where(
                np.bincount(self._usable, minlength=self.n_items), np.maximum(costs, 0.0), np.inf
            )
        before = self._between(self.source, self.tail[item], costs)
        return np.concatenate([before, [item], self._between(self.head[item], self.target, costs)])

    def _between(self, start: int, end: int, costs: Floats) -> Ints:
        if not self._has_route:
            raise self._no_route()
        if not self.is_acyclic and costs.min() >= 0:
            return self._finder.path(FixedCosts(costs), AT_MEAN, (start, 0.0), (end, 0.0))[0]
        items, is_cycle = bellman_ford(
            self.n_nodes, self.tail, self.head, self._arcs, costs, start, end, self.is_acyclic
        )
        if is_cycle:
            shown = ", ".join(map(str, items[:12])) + (", ..." if len(items) > 12 else "")
            raise NegativeCycle(
                f"Edges {shown} form a negative cycle (total {costs[items].sum():g}), so no path is "
                "cheapest. Raise one of their costs, or floor the costs at zero."
            )
        return items


def _topological_order(n_nodes: int, tail: Ints, head: Ints, source: int) -> list[int]:
    """The arcs of an acyclic graph, each after all arcs into its tail."""
    first, order = (array.tolist() for array in group_by(tail, n_nodes))
    heads, waiting = head.tolist(), np.bincount(head, minlength=n_nodes).tolist()
    arcs: list[int] = order[first[source] : first[source + 1]]
    for arc in arcs:
        node = heads[arc]
        waiting[node] -= 1
        if not waiting[node]:
            arcs.extend(order[first[node] : first[node + 1]])
    return arcs
