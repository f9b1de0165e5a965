"""What every belief offers."""

from abc import ABC, abstractmethod
from typing import Any, Protocol

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.checks import finite_vector
from waylore.draws import AT_MEAN, CostTable, Draw, FixedCosts, all_costs, fill_costs
from waylore.errors import InputError
from waylore.kernels.compiled import default_method


class PosteriorTable(Protocol):
    """A belief as a compiled loop reads and updates it: a named tuple with `compiled_methods`."""

    def read_costs(self, draw: Draw, costs: Floats) -> None:
        """Write every item's cost under a mean or a sample. Gaussian beliefs also give quantiles."""

    def add_samples(self, items: Ints, costs: Floats) -> bool:
        """As `Belief.update`. False means that a cost was out of bounds, and nothing was learned."""


# Together, these make a posterior of any cost table that can `learn` one sample.


@default_method
def read_costs(self: Any, draw: Draw, costs: Floats) -> None:
    fill_costs(self, draw, costs)


@default_method
def add_samples(self: Any, items: Ints, costs: Floats) -> bool:
    for index in range(len(items)):
        self.learn(items[index], costs[index], 1.0)
    return True


class Belief(ABC):
    """What is known about the mean cost of each item. Subclass it to bring your own."""

    n_items: int
    lower: Floats | None = None
    """Per item, a cost that it never falls below, if such bounds are known."""

    @abstractmethod
    def costs(self, draw: Draw) -> Floats:
        """Every item's search cost: at the mean, at a quantile, or sampled by `draw.key`."""

    @abstractmethod
    def update(self, items: Ints, costs: Floats) -> None:
        """Take in one finite cost per entry of `items`, which may repeat. On an error, change nothing."""

    def update_total(self, items: Ints, total: float) -> None:
        """Take in a round in which only the sum of these items' costs was seen."""
        if len(items) > 1:
            raise InputError(
                f"{type(self).__name__} needs each item's cost. To learn from totals, use Gaussian, "
                "Rectified, LogGaussian or Pooled, or the policy ucb1."
            )
        self.update(items, np.full(len(items), total))

    def check(self, items: Ints, costs: Floats) -> None:  # noqa: B027 - most beliefs take any finite cost
        """Raise the `InputError` that `update` would, for a policy that passes costs on later."""

    def unknown(self) -> Bools | None:
        """The items of which nothing can be said before a first sample. A learner tries those first."""
        return None

    def compiled_for(self, kind: int) -> PosteriorTable | None:
        """The belief for compiled loops, sharing its state, if it can give draws of this kind there."""
        return None

    def table(self, draw: Draw) -> CostTable:
        """The costs as a compiled search reads them."""
        return FixedCosts(self.checked_costs(draw))

    def checked_costs(self, draw: Draw) -> Floats:
        """`costs`, made safe for kernels, which test no bounds."""
        return finite_vector(self.costs(draw), "The belief's costs", self.n_items)

    @property
    def mean(self) -> Floats:
        """The expected cost of each item."""
        return self.costs(AT_MEAN)


class CompiledBelief(Belief):
    """A belief whose costs a search can draw one item at a time."""

    compiled: CostTable

    def _table(self, draw: Draw) -> CostTable:
        return self.compiled

    def costs(self, draw: Draw) -> Floats:
        return all_costs(self._table(draw), draw)

    def table(self, draw: Draw) -> CostTable:
        # A user's subclass with costs of its own must not be bypassed by the compiled ones.
        return self._table(draw) if type(self).costs is CompiledBelief.costs else super().table(draw)
