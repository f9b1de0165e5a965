"""The bridge to HiGHS: integer programs that stay loaded, and constraints that are added when violated."""

import copy
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from waylore.arrays import Bools, Floats, Ints
from waylore.errors import InputError, WayloreError

SLACK = 1e-6
"""How far from a whole number, or beyond a cut, a value may be and still count as on it."""

_QUICK_NODES = 60
_DUAL, _PRIMAL = 1, 4
_OPTIONS = {
    "output_flag": False,
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 1e-8,
    "mip_feasibility_tolerance": 1e-8,
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
}


class Cut(NamedTuple):
    """The constraint `weights @ x[columns] >= least`."""

    columns: Ints
    weights: Floats
    least: float


Separator: TypeAlias = Callable[[Floats], Sequence[Cut]]


class Formulation:
    """The vectors x with `lower <= matrix @ x <= upper` and `least <= x <= most`, whole where `integer`.

    By default all are binary. For a problem, the first `n_items` columns say which items are chosen and any
    others are auxiliary. `separate(x)` stands for constraints too many to write down: it returns some that
    x violates, and must find one whenever x is whole and infeasible.
    """

    def __init__(
        self,
        matrix: Any,
        *,
        lower: ArrayLike = -math.inf,
        upper: ArrayLike = math.inf,
        least: ArrayLike = 0.0,
        most: ArrayLike = 1.0,
        integer: ArrayLike = True,
        separate: Separator | None = None,
    ) -> None:
        try:
            self.matrix = csr_array(matrix, dtype=np.float64, copy=True)
            self.n_rows, self.n_columns = self.matrix.shape
        except (TypeError, ValueError):
            raise InputError(
                "matrix must be a table of numbers, with a row per constraint and a column per item."
            ) from None
        self.matrix.sum_duplicates()
        if not (np.abs(self.matrix.data) < 1e15).all():
            raise InputError("matrix must hold finite numbers below 1e15; rescale its rows.")
        self.lower, self.upper = _spread(lower, "lower", self.n_rows), _spread(upper, "upper", self.n_rows)
        self.least, self.most = _spread(least, "least", self.n_columns), _spread(most, "most", self.n_columns)
        self.integer: Bools = _spread(integer, "integer", self.n_columns) != 0
        self.separate = separate
        if (self.lower > self.upper).any():
            row = int(np.argmax(self.lower > self.upper))
            raise InputError(f"Row {row} has lower {self.lower[row]:g} above upper {self.upper[row]:g}.")

    def with_separator(self, separate: Separator) -> "Formulation":
        twin = copy.copy(self)
        twin.separate = separate
        return twin


def _spread(values: ArrayLike, name: str, length: int) -> Floats:
    try:
        spread = np.broadcast_to(np.asarray(values, dtype=np.float64), length).copy()
    except (TypeError, ValueError):
        raise InputError(f"{name} must be one number, or a list of {length}.") from None
    if np.isnan(spread).any():
        raise InputError(f"{name} holds NaN; write inf or -inf for no limit.")
    return spread


def sparse(shape: tuple[int, int], *entries: tuple[ArrayLike, ArrayLike, ArrayLike]) -> csr_array:
    """A matrix from `(rows, columns, values)` triples, each of which is broadcast. Repeats add up."""
    parts = [[array.ravel() for array in np.broadcast_arrays(*entry)] for entry in entries]
    rows, columns, values = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return csr_array((values.astype(np.float64), (rows.astype(int), columns.astype(int))), shape=shape)


class Outcome(NamedTuple):
    values: Floats | None
    """The best solution found below the cutoff."""
    bound: float
    """No solution costs less. Infinite if there is none."""
    timed_out: bool = False


class Solver:
    """Minimises over one formulation again and again, keeping the model, its cuts and the last basis."""

    def __init__(self, formulation: Formulation) -> None:
        self.formulation = formulation
        self._columns = np.arange(formulation.n_columns, dtype=np.int32)
        self._highs: Any = None
        self._nodes_left = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Solver, (self.formulation,)  # A loaded model cannot be pickled.

    def minimise(
        self,
        costs: Floats,
        *,
        forced: int | None = None,
        cutoff: float = math.inf,
        deadline: float = math.inf,
    ) -> Outcome:
        """`forced` is a column to hold at 1 or more. `deadline` is on the clock of `time.monotonic`."""
        form = self.formulation
        # Cuts that once mattered would in the end slow every solve.
        if self._highs is None or self._highs.getNumRow() > form.n_rows + 2 * form.n_columns + 200:
            self._load()
        self._highs.changeColsCost(len(costs), self._columns, costs)
        if forced is None:
            return self._search(cutoff, deadline)
        if form.most[forced] < 1:
            return Outcome(None, math.inf)
        with self._bounded(forced, 1.0, form.most[forced]):
            return self._search(cutoff, deadline)

    def _load(self) -> None:
        import highspy  # Most problems never need it.

        form, self._highs = self.formulation, highspy.Highs()
        for name, value in _OPTIONS.items():
            self._highs.setOptionValue(name, value)
        self._highs.addVars(form.n_columns, form.least, form.most)
        matrix = form.matrix
        self._highs.addRows(
            form.n_rows, form.lower, form.upper, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data
        )

    def _search(self, cutoff: float, deadline: float) -> Outcome:
        """A relaxation from a kept basis takes a hundredth of the time that HiGHS needs to set up its own
        branch and bound, and most solves end within a few of them."""
        root = self._run_with_cuts(False, cutoff, deadline)
        if root.values is None or self._branching_column(root.values) is None:
            return root
        self._nodes_left = _QUICK_NODES
        found = self._branch(root, Outcome(None, cutoff), deadline)
        if self._nodes_left > 0:
            return found
        count, kinds = len(self._columns), self.formulation.integer.astype(np.uint8)
        self._highs.changeColsIntegrality(count, self._columns, kinds)
        try:
            whole = self._run_with_cuts(True, found.bound, deadline)
        finally:
            self._highs.changeColsIntegrality(count, self._columns, np.zeros_like(kinds))
        values = found.values if whole.values is None else whole.values
        return Outcome(values, max(whole.bound, root.bound), whole.timed_out)

    def _branching_column(self, values: Floats) -> int | None:
        distance = np.abs(values - np.rint(values)) * self.formulation.integer
        column = int(distance.argmax())
        return column if distance[column] > 1e-8 else None

    def _branch(self, node: Outcome, best: Outcome, deadline: float) -> Outcome:
        """Depth first below `node`. The result is proved best only if nodes are left afterwards."""
        if node.timed_out:
            self._nodes_left = 0
        if node.values is None:
            return best
        if (column := self._branching_column(node.values)) is None:
            return node
        _, _, least, most, _ = self._highs.getCol(column)
        below = math.floor(node.values[column])
        for bounds in ((below + 1, most), (least, below)):
            if self._nodes_left > 0 and node.bound < best.bound and bounds[0] <= bounds[1]:
                self._nodes_left -= 1
                with self._bounded(column, *bounds):
                    best = self._branch(self._run_with_cuts(False, best.bound, deadline), best, deadline)
        return best

    @contextmanager
    def _bounded(self, column: int, least: float, most: float) -> Iterator[None]:
        _, _, old_least, old_most, _ = self._highs.getCol(column)
        self._highs.changeColBounds(column, least, most)
        try:
            yield
        finally:
            self._highs.changeColBounds(column, old_least, old_most)

    def _run_with_cuts(self, whole: bool, cutoff: float, deadline: float) -> Outcome:
        bound, separate = -math.inf, self.formulation.separate
        while time.monotonic() < deadline:
            outcome = self._run(whole, cutoff, deadline)
            bound = max(bound, outcome.bound)
            if outcome.values is None or bound >= cutoff:
                return Outcome(None, min(bound, cutoff), outcome.timed_out)
            cuts = separate(outcome.values) if separate else ()
            if not cuts:
                return outcome._replace(bound=bound)
            self._add(cuts)
        return Outcome(None, bound, True)

    def _run(self, whole: bool, cutoff: float, deadline: float) -> Outcome:
        highs = self._highs
        # The simplex counts its time over all runs of a model, branch and bound from the start of this one.
        spent = 0.0 if whole else highs.getRunTime()
        highs.setOptionValue("time_limit", spent + max(deadline - time.monotonic(), 0.0))
        highs.setOptionValue("objective_bound", cutoff if whole else math.inf)
        highs.run()
        status = highs.getModelStatus().name
        if status in ("kUnknown", "kSolveError"):  # The dual simplex can fail on a kept basis or large costs.
            highs.clearSolver()
            highs.setOptionValue("simplex_strategy", _PRIMAL)
            highs.run()
            highs.setOptionValue("simplex_strategy", _DUAL)
            status = highs.getModelStatus().name
        if status in ("kInfeasible", "kUnboundedOrInfeasible", "kObjectiveBound"):
            return Outcome(None, math.inf)
        if status not in ("kOptimal", "kTimeLimit"):
            raise WayloreError(f"HiGHS stopped with status {status}; bring the numbers to similar sizes.")
        timed_out = status == "kTimeLimit"
        if not whole and timed_out:
            return Outcome(None, -math.inf, True)
        solution = highs.getSolution()
        bound = highs.getInfo().mip_dual_bound if timed_out else highs.getObjectiveValue()
        return Outcome(np.array(solution.col_value) if solution.value_valid else None, bound, timed_out)

    def _add(self, cuts: Sequence[Cut]) -> None:
        columns, weights, least = zip(*cuts, strict=True)
        starts = np.cumsum([0, *map(len, columns)])
        self._highs.addRows(
            len(cuts),
            least,
            np.full(len(cuts), np.inf),
            starts[-1],
            starts[:-1],
            np.concatenate(columns),
            np.concatenate(weights),
        )
