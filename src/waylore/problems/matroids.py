"""Problems that the greedy rule solves: the k cheapest items, spanning trees, and any matroid's bases."""

import math
from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import splu

from waylore.arrays import Floats, Ints
from waylore.checks import whole_number
from waylore.errors import InputError, NoSolution
from waylore.highs import Cut, Formulation, sparse
from waylore.kernels.branchless import pick
from waylore.kernels.compiled import compiled_methods, inlined, kernel, lean_kernel
from waylore.problems.base import MAX_SOLUTIONS, Problem, too_many_solutions, unusable_item
from waylore.problems.edge_list import edge_list, kruskal
from waylore.problems.oracle import RESOLUTION, break_ties, keep_marked, solved_by
from waylore.search.heap import pop, push


class MatroidProblem(Problem):
    """The solutions are the bases: the largest independent sets."""

    @abstractmethod
    def _greedy(self, order: Ints) -> Ints:
        """The items of `order` that are independent of the ones picked before them."""

    @cached_property
    def _first_basis(self) -> Ints:
        return self._greedy(np.arange(self.n_items))

    def _solve(self, costs: Floats) -> Ints:
        return np.sort(self._greedy(np.argsort(costs, kind="stable")))

    def usable_items(self) -> Ints:
        return np.flatnonzero([len(self._greedy(item)) for item in np.arange(self.n_items)[:, None]])

    def solve_containing(self, item: int, costs: Floats) -> Ints:
        item, costs = self._check_steering(item, costs)
        basis = self.swap_in(item, np.argsort(costs, kind="stable"))
        if item not in basis:
            raise unusable_item(item)
        return basis

    def swap_in(self, item: int, ranked: Ints) -> Ints:
        """The basis of the item, if any holds it, and of the earliest of `ranked` that fit beside it."""
        return np.sort(self._greedy(np.append(item, ranked[ranked != item])))

    def _spans(self, independent: Ints, item: int) -> bool:
        return item in independent or len(self._greedy(np.append(independent, item))) == len(independent)

    def _surely_more_bases(self, limit: int) -> bool:
        """Group items by the shortest start of a basis that spans them. One of each group is a basis."""
        basis = self._first_basis
        sizes = [0] + [1] * len(basis)
        for item in np.setdiff1d(np.arange(self.n_items), basis).tolist():
            sizes[bisect_left(range(len(basis)), True, key=partial(self._start_spans, item))] += 1
            if math.prod(sizes[1:]) > limit:
                return True
        return False

    def _start_spans(self, item: int, length: int) -> bool:
        return self._spans(self._first_basis[:length], item)

    def all_solutions(self, limit: int = MAX_SOLUTIONS) -> list[Ints]:
        """In lexicographic order: the next basis keeps the longest start of this one that it can."""
        if self._surely_more_bases(limit):
            raise too_many_solutions(limit)
        bases, items = [self._first_basis.copy()], np.arange(self.n_items)
        while len(bases) <= limit:
            last = bases[-1]
            for kept in reversed(range(len(last))):
                basis = self._greedy(np.concatenate([last[:kept], items[last[kept] + 1 :]]))
                if len(basis) == len(last):
                    bases.append(basis)
                    break
            else:
                return bases
        raise too_many_solutions(limit)

    def formulation(self) -> Formulation:
        """As many items as a basis has, and from each closed set no more than its rank."""
        rank, usable = len(self._first_basis), np.bincount(self.usable_items(), minlength=self.n_items)
        return Formulation(
            np.ones((1, self.n_items)), lower=rank, upper=rank, most=usable, separate=self._rank_cuts
        )

    def _rank_cuts(self, chosen: Floats) -> list[Cut]:
        items = np.flatnonzero(chosen > 0.5)
        independent, cuts = self._greedy(items), []
        for extra in np.setdiff1d(items, independent).tolist():
            needed = [not self._spans(np.delete(independent, i), extra) for i in range(len(independent))]
            circuit_rest = independent[np.flatnonzero(needed)]
            closure = np.flatnonzero([self._spans(circuit_rest, item) for item in range(self.n_items)])
            if chosen[closure].sum() > len(circuit_rest) + 1e-3:
                cuts.append(Cut(closure, np.full(len(closure), -1.0), -len(circuit_rest)))
        return cuts


class Matroid(MatroidProblem):
    """`is_independent(items)` gets an array of item indices. The sets that it accepts must form a matroid."""

    def __init__(self, n_items: int, is_independent: Callable[[Ints], bool]) -> None:
        self.n_items = whole_number(n_items, "n_items", 1)
        if not callable(is_independent):
            raise InputError(f"is_independent must be a function of item indices, not {is_independent!r}.")
        self._is_independent = is_independent

    def _greedy(self, order: Ints) -> Ints:
        picked: list[int] = []
        for item in order.tolist():
            if self._is_independent(np.array([*picked, item])):
                picked.append(item)
        return np.array(picked, dtype=np.int64)

    def _solve(self, costs: Floats) -> Ints:
        basis = super()._solve(costs)
        if len(basis) != len(self._first_basis):
            raise InputError(
                f"is_independent does not describe a matroid: no item can join a set of {len(basis)}, nor "
                f"another of {len(self._first_basis)}. Use BinaryProgram or CustomProblem."
            )
        return basis


@compiled_methods
class TopKOracle(NamedTuple):
    chosen: Ints
    heap_keys: Floats

    def find_cheapest(self, costs: Floats) -> int:
        return _cheapest_k(self.chosen, self.heap_keys, costs)

    def cheapest_at_random(self, costs: Floats, key: int) -> int:
        if len(self.chosen) == 1 and _has_clear_winner(self.chosen, costs):
            return 1
        break_ties(costs, key, RESOLUTION)
        return _cheapest_k(self.chosen, self.heap_keys, costs)


@inlined
def _has_clear_winner(chosen: Ints, costs: Floats) -> bool:
    """Choose the cheapest item, and say whether breaking ties could not change that."""
    least, second, best = np.inf, np.inf, 0
    for item in range(len(costs)):
        cost = costs[item]
        is_best, loser = cost < least, pick(cost < least, least, cost)
        second = pick(loser < second, loser, second)
        least, best = pick(is_best, cost, least), pick(is_best, item, best)
    chosen[0] = best
    return bool(second - least > RESOLUTION * (abs(least) + abs(second)))


@lean_kernel
def _cheapest_k(chosen: Ints, keys: Floats, costs: Floats) -> int:
    """A heap finds the k-th least cost. Of the items that cost just that, the first are taken."""
    k, size = len(chosen), 0
    for cost in costs:
        if size < k or -cost > keys[0]:
            size = push(keys, chosen, pop(keys, chosen, size) if size == k else size, -cost, 0)
    limit, at_limit, count = -keys[0], 0, 0
    for index in range(k):
        at_limit += keys[index] == keys[0]
    for item in range(len(costs)):
        if count < k and (costs[item] < limit or (costs[item] == limit and at_limit)):
            at_limit -= costs[item] == limit
            chosen[count] = item
            count += 1
    return count


class TopK(MatroidProblem):
    """Choose exactly `k` of the items."""

    def __init__(self, n_items: int, k: int) -> None:
        self.n_items = whole_number(n_items, "n_items", 1)
        self.k = whole_number(k, "k", 1, self.n_items)
        self.oracle = TopKOracle(np.empty(self.k, dtype=np.int64), np.empty(self.k))

    def _solve(self, costs: Floats) -> Ints:
        return solved_by(self.oracle, costs)

    def _greedy(self, order: Ints) -> Ints:
        return order[: self.k].copy()

    def _surely_more_bases(self, limit: int) -> bool:
        return math.comb(self.n_items, min(self.k, self.n_items - self.k, 64)) > limit


@compiled_methods
class TreeOracle(NamedTuple):
    chosen: Ints
    tail: Ints
    head: Ints

    def find_cheapest(self, costs: Floats) -> int:
        return _cheapest_tree(self.chosen, self.tail, self.head, costs)


@kernel
def _cheapest_tree(chosen: Ints, tail: Ints, head: Ints, costs: Floats) -> int:
    in_tree = np.zeros(len(costs), dtype=np.bool_)
    for edge in kruskal(len(chosen) + 1, tail, head, np.argsort(costs, kind="mergesort"))[0]:
        in_tree[edge] = True
    return keep_marked(in_tree, chosen)


class SpanningTree(MatroidProblem):
    """Connect all nodes. Edge i joins `tail[i]` and `head[i]`, either way, and is item i."""

    def __init__(self, tail: ArrayLike, head: ArrayLike) -> None:
        self._graph = graph = edge_list(tail, head)
        self.n_items = len(graph.tail)
        if not self.n_items:
            raise InputError("SpanningTree needs at least one edge.")
        if np.ptp(parts := graph.components()):
            one, other = graph.labels[[0, int(np.argmax(parts != parts[0]))]]
            raise NoSolution(
                f"No edges link node {one} to node {other}, so no tree spans the graph; add one."
            )
        self.oracle = TreeOracle(np.empty(len(graph.labels) - 1, dtype=np.int64), graph.tail, graph.head)

    def _solve(self, costs: Floats) -> Ints:
        return solved_by(self.oracle, costs)

    def _greedy(self, order: Ints) -> Ints:
        return self._graph.forest(order)[0]

    def _surely_more_bases(self, limit: int) -> bool:
        """Kirchhoff's theorem counts the trees of a part: one tree, and enough edges to pass most limits."""
        labels, tail, head = self._graph
        extra = np.setdiff1d(np.flatnonzero(tail != head), self._first_basis)
        edges = np.concatenate([self._first_basis, extra[:1000]])
        if len(labels) == 1 or len(extra) >= limit:
            return len(extra) >= limit
        ends = np.array([tail[edges], head[edges]])
        links = sparse((len(labels), len(labels)), (ends, ends[::-1], 1))
        factors = splu(laplacian(links).tocsc()[1:, 1:], permc_spec="MMD_AT_PLUS_A")
        return bool(np.log(np.abs(factors.U.diagonal())).sum() > math.log(limit + 0.5))
