"""How a policy reads a belief: at its mean, at a quantile, or at a random sample."""

from typing import NamedTuple, Protocol

import numpy as np

from waylore.arrays import Floats
from waylore.compiled import compiled_methods, inlined, kernel
from waylore.keyed_random import normal

MEAN, QUANTILE, SAMPLE = range(3)


class Draw(NamedTuple):
    """One reading of a belief. The same draw of the same belief always gives the same costs."""

    kind: int
    key: int = 0
    level: float = 0.0
    """For a quantile, its standard normal score. For a sample, its spread: 1 is the posterior's own."""


AT_MEAN = Draw(MEAN)


class CostTable(Protocol):
    """A belief as kernels see it: a named tuple with `compiled_methods`."""

    def size(self) -> int:
        """The number of items."""

    def prepare(self, draw: Draw) -> None:
        """Draw whatever the items share. Comes before any `cost` of that draw."""

    def cost(self, draw: Draw, item: int) -> float: ...


@inlined
def score(draw: Draw, item: int) -> float:
    """How many posterior deviations from its mean this draw puts the item."""
    return draw.level * normal(draw.key, item) if draw.kind == SAMPLE else draw.level


@compiled_methods
class FixedCosts(NamedTuple):
    """Costs that no draw changes."""

    costs: Floats

    def size(self) -> int:
        return len(self.costs)

    def prepare(self, draw: Draw) -> None:
        pass

    def cost(self, draw: Draw, item: int) -> float:
        return float(self.costs[item])


@kernel
def all_costs(table: CostTable, draw: Draw) -> Floats:
    """The draw's cost for every item: the numbers that a lazy search would meet."""
    table.prepare(draw)
    costs = np.empty(table.size())
    for item in range(len(costs)):
        costs[item] = table.cost(draw, item)
    return costs
