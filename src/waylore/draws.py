"""How a policy reads a belief: at its mean, at a quantile, or at a random sample."""

from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from waylore.arrays import Array, Floats
from waylore.compiled import compiled_methods, inlined, kernel, lean_kernel
from waylore.keyed_random import normal
from waylore.vectorised import WIDTH, raw, wide_loop

MEAN, QUANTILE, SAMPLE = range(3)
LANES = WIDTH


class Draw(NamedTuple):
    """One reading of a belief. The same draw of the same belief always gives the same costs."""

    kind: int
    key: int = 0
    level: float = 0.0
    """For a quantile, its standard normal score. For a sample, its spread: 1 is the posterior's own."""
    lane: int = 0
    """Set by the searches: which of the `LANES` draws in progress this is. It never changes a cost."""


AT_MEAN = Draw(MEAN)


class CostTable(Protocol):
    """A belief as kernels see it: a named tuple with `compiled_methods`."""

    def size(self) -> int:
        """The number of items."""

    def prepare(self, draw: Draw) -> None:
        """Draw whatever the items share. Comes before any `cost` of that draw."""

    def cost(self, draw: Draw, item: int) -> float: ...


Table = TypeVar("Table", bound=type)
LANE_SAFE: set[type] = set()


def lane_safe(table_class: Table) -> Table:
    """Declare that draws in different lanes may all be prepared first, and only then asked for costs."""
    LANE_SAFE.add(table_class)
    return table_class


@inlined
def score(draw: Draw, item: int) -> float:
    """How many posterior deviations from its mean this draw puts the item."""
    if draw.kind != SAMPLE:
        return draw.level
    return float(np.float64(np.float32(draw.level) * np.float32(normal(draw.key, item))))


@lane_safe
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


@wide_loop
def _each_cost(item: int, table: CostTable, draw: Draw, costs: Array) -> None:
    costs[item] = table.cost(draw, np.uint32(item))  # type: ignore[arg-type]


@lean_kernel
def fill_costs(table: CostTable, draw: Draw, costs: Array) -> None:
    table.prepare(draw)
    _each_cost(table.size(), (table, draw, raw(costs)))


@kernel
def all_costs(table: CostTable, draw: Draw) -> Floats:
    """The draw's cost for every item: the numbers that a lazy search would meet."""
    costs = np.empty(table.size())
    fill_costs(table, draw, costs)
    return costs
