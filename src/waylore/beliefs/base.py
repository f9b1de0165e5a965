"""What every belief offers."""

from abc import ABC, abstractmethod

from waylore.arrays import Bools, Floats, Ints
from waylore.checks import finite_vector
from waylore.draws import AT_MEAN, CostTable, Draw, FixedCosts, all_costs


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

    def check(self, items: Ints, costs: Floats) -> None:  # noqa: B027 - most beliefs take any finite cost
        """Raise the `InputError` that `update` would, for a policy that passes costs on later."""

    def unknown(self) -> Bools | None:
        """The items of which nothing can be said before a first sample. A learner tries those first."""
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

    def costs(self, draw: Draw) -> Floats:
        return all_costs(self.compiled, draw)

    def table(self, draw: Draw) -> CostTable:
        # A user's subclass with costs of its own must not be bypassed by the compiled ones.
        return self.compiled if type(self).costs is CompiledBelief.costs else super().table(draw)
