"""What a router asks of a model of one quantity, energy or time, on every edge."""

from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

from waylore.arrays import Array, Floats, Ints
from waylore.draws import CostTable, Draw
from waylore.energy.features import RoadFeatures, road_features
from waylore.energy.turns import find_turns
from waylore.energy.vehicle import Vehicle
from waylore.kernels.compiled import default_method
from waylore.roads.network import Network
from waylore.routing.conditions import Conditions
from waylore.routing.observations import NO_FLOATS, Totals

AT_DEPARTURE = -1
"""In place of a quarter of an hour."""


class ModelGround:
    """What the models of one router share, and none of them changes."""

    def __init__(self, network: Network, vehicle: Vehicle) -> None:
        self.network, self.vehicle, self.turns = network, vehicle, find_turns(network)

    @cached_property
    def features(self) -> RoadFeatures:
        return road_features(self.network, self.turns)


class EdgeMoments(NamedTuple):
    mean: Floats
    mean_variance: Floats
    noise_variance: Floats


class EdgeModel(Protocol):
    """In every method, empty `fractions` stand for whole edges.

    Only `learn` and `restore` change a model. Many threads may call the rest at once.
    """

    def table(self, conditions: Conditions) -> CostTable:
        """The costs to search on, at the departure. Each table serves one search at a time.

        Its method `across(draw, item, quarter)` gives an edge's cost as a quarter of an hour begins and ends.
        Quarters count from the start of the departure's week, and costs run straight in between.
        """

    def turn_costs(self, conditions: Conditions) -> Floats:
        """The mean cost of each kind of turn. None is negative."""

    def expect(
        self, edges: Ints, fractions: Floats, conditions: Conditions, elapsed_s: Floats = NO_FLOATS
    ) -> tuple[Floats, float]:
        """The expected value on each part with the turn after it, and the variance of one trip's total.

        `elapsed_s` is when each part is entered; without it, all are costed at the departure.
        """

    def running_variance(self, edges: Ints, fractions: Floats, conditions: Conditions) -> Floats:
        """The variance of one trip's total up to the end of each part."""

    def moments(self, conditions: Conditions, edges: Ints) -> EdgeMoments: ...

    def learn(self, edges: Ints, fractions: Floats, totals: Totals, conditions: Conditions) -> None: ...

    @property
    def samples(self) -> Floats:
        """How many times each edge was observed."""

    @property
    def downside(self) -> float:
        """The lower half of a total's interval, as a share of the upper half."""

    def copy(self) -> Self:
        """A model that learns apart from this one."""

    def snapshot(self) -> dict[str, Array]: ...

    def restore(self, arrays: dict[str, Array]) -> None:
        """The model may keep the arrays."""


@default_method
def across(self: Any, draw: Draw, item: int, quarter: int) -> tuple[float, float]:
    """For tables that know no time of day."""
    cost = self.cost(draw, item)
    return cost, cost
