"""What a router asks of a model of one quantity, energy or time, on every edge."""

from typing import NamedTuple, Protocol

from waylore.arrays import Array, Floats, Ints
from waylore.draws import CostTable
from waylore.routing.conditions import Conditions
from waylore.routing.observations import Totals


class EdgeMoments(NamedTuple):
    mean: Floats
    mean_variance: Floats
    noise_variance: Floats


class EdgeModel(Protocol):
    """In every method, empty `fractions` stand for whole edges."""

    def table(self, conditions: Conditions) -> CostTable:
        """The costs to search on."""

    def expect(self, edges: Ints, fractions: Floats, conditions: Conditions) -> tuple[Floats, float]:
        """The expected value on each part, and the variance of one trip's total."""

    def running_variance(self, edges: Ints, fractions: Floats, conditions: Conditions) -> Floats:
        """The variance of one trip's total up to the end of each part."""

    def moments(self, conditions: Conditions, edges: Ints) -> EdgeMoments: ...

    def learn(self, edges: Ints, fractions: Floats, totals: Totals, conditions: Conditions) -> None: ...

    @property
    def samples(self) -> Floats:
        """How many times each edge was observed."""

    def snapshot(self) -> dict[str, Array]: ...

    def restore(self, arrays: dict[str, Array]) -> None:
        """The model may keep the arrays."""
