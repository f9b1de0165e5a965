"""The cheapest edges that connect given nodes."""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Bools, Floats, Ints
from waylore.checks import indices
from waylore.errors import InputError, NoSolution
from waylore.highs import Formulation
from waylore.problems.base import MAX_SOLUTIONS, Problem, too_many_solutions
from waylore.problems.edge_list import EdgeList, edge_list
from waylore.problems.program import PROGRAM_RESOLUTION, ProgramOracle
from waylore.problems.steiner_cuts import steiner_formulation
from waylore.problems.steiner_subsets import SubsetSolver, suits_subsets


class SteinerTree(Problem):
    """Edge i joins `tail[i]` and `head[i]`, either way, and is item i.

    `terminals` is one list of nodes to connect, or several pairs or groups, each to be connected in itself.
    A solution is any set of edges that does so. The cheapest has no spare edge unless that edge is a gain.
    """

    resolution = PROGRAM_RESOLUTION

    def __init__(
        self, tail: ArrayLike, head: ArrayLike, terminals: Iterable[int] | Iterable[Iterable[int]]
    ) -> None:
        self._graph = edge_list(tail, head)
        self.n_items = len(self._graph.tail)
        if not self.n_items:
            raise InputError("SteinerTree needs at least one edge.")
        self._pairs = _pairs_to_join(self._graph, terminals)
        # Groups that share a node must end up in one tree.
        merged = EdgeList(self._graph.labels, *np.ascontiguousarray(self._pairs)).components()
        nodes = np.unique(self._pairs)
        self._groups = [nodes[merged[nodes] == part] for part in dict.fromkeys(merged[nodes])]

    @cached_property
    def _oracle(self) -> ProgramOracle | SubsetSolver:
        if suits_subsets(len(self._graph.labels), self._groups):
            return SubsetSolver(self._graph, self._groups)
        return ProgramOracle(self.formulation(), self.n_items)

    def _solve(self, costs: Floats) -> Ints:
        return self._oracle.solve(costs)

    def usable_items(self) -> Ints:
        return np.arange(self.n_items)

    def solve_containing(self, item: int, costs: Floats) -> Ints:
        item, costs = self._check_steering(item, costs)
        steered = costs.copy()
        steered[item] = -(np.abs(costs).max() or 1.0)
        return self._solve(steered)

    def formulation(self) -> Formulation:
        return steiner_formulation(self._graph, self._groups)

    def _connects(self, chosen: Bools) -> bool:
        trees = self._graph.forest(chosen.nonzero()[0])[1][self._pairs]
        return bool(trees[0].tobytes() == trees[1].tobytes())

    def all_solutions(self, limit: int = MAX_SOLUTIONS) -> list[Ints]:
        """Take edges away from the full graph for as long as the terminals stay connected."""
        solutions: list[Ints] = []
        chosen = np.ones(self.n_items, dtype=bool)
        # Any edges may join a spanning tree.
        if self.n_items - len(self._graph.labels) >= limit.bit_length():
            raise too_many_solutions(limit)

        def can_spare(edge: int) -> bool:
            chosen[edge] = False
            connected = self._connects(chosen)
            chosen[edge] = True
            return connected

        def visit(candidates: list[int], n_removed: int) -> None:
            solutions.append(chosen.nonzero()[0])
            if max(len(solutions), 2**n_removed) > limit:
                raise too_many_solutions(limit)
            spare = [edge for edge in candidates if can_spare(edge)]
            for index, edge in enumerate(spare):
                chosen[edge] = False
                visit(spare[index + 1 :], n_removed + 1)
                chosen[edge] = True

        visit(list(range(self.n_items)), 0)
        return solutions


def _pairs_to_join(graph: EdgeList, terminals: Iterable[int] | Iterable[Iterable[int]]) -> Ints:
    """Two rows of nodes: each group's first, and each of its others."""
    if not isinstance(terminals, Iterable) or not (entries := list(terminals)):
        raise InputError("terminals must list the nodes to connect, such as [0, 4, 7] or [[0, 4], [2, 7]].")
    nested = [list(entry) for entry in entries if isinstance(entry, Collection)]
    listed: list[Any] = nested if len(nested) == len(entries) else [entries]
    groups = [np.unique(indices(group, "terminals")) for group in listed]
    labels = (
        np.array([(group[0], other) for group in groups for other in group[1:]], dtype=np.int64)
        .reshape(-1, 2)
        .T
    )
    if len(unknown := np.setdiff1d(labels, graph.labels)):
        raise NoSolution(f"No edge touches terminal {unknown[0]}; give nodes of the graph.")
    pairs = np.searchsorted(graph.labels, labels)
    parts = graph.components()[pairs]
    if (apart := parts[0] != parts[1]).any():
        one, other = labels[:, np.argmax(apart)]
        raise NoSolution(f"No edges link terminal {one} to terminal {other}; add some, or drop a terminal.")
    return pairs
