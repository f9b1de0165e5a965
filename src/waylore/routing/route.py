"""A route, with what it was expected to cost when it was made."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.energy.physics import potential_wh, travel_time_s
from waylore.kernels.compiled import lean_kernel
from waylore.policies.base import Decision
from waylore.routing.conditions import Conditions
from waylore.routing.edge_costs import LEAST_LOSS_SHARE
from waylore.routing.observations import Parts
from waylore.routing.per_edge import PRIOR_SD_SHARE
from waylore.routing.tracing import Tracer

INTERVAL_SCORE = 1.6448536269514722
"""A normal variable stays within this many deviations 90% of the time."""
LEAST_TIME_SHARE = 0.25
"""Of the time at the speed limit. A linear model can expect less than nothing of a short edge."""


@lean_kernel
def _total(values: Floats) -> float:
    total = 0.0
    for value in values:
        total += value
    return total


class Bottleneck(NamedTuple):
    """The slowest stretch of a route, and how probable it is that this one proves slowest."""

    edge: int
    name: str
    speed_kph: float
    probability: float


class Route:
    """Edges in driving order. Later learning does not change a route's figures."""

    explored: bool | None = None
    """Whether this differs from the best known route. Only a router with a cap compares the two."""
    extra_wh: float = 0.0
    """What exploring is expected to cost, where `explored` is true."""
    bottleneck: Bottleneck | None = None
    place: tuple[int, float] | None = None
    """Where a route without edges stands."""
    shut_part: int | None = None
    """The first of `edges` that a closure or a timed rule has shut when the vehicle gets there."""
    decision: tuple[int, Decision, bool] | None = None
    """While a policy awaits this route's costs: its explorer's id, its decision, and whether time counts."""
    downside = time_downside = 1.0
    """The lower half of the energy's and of the time's interval, as a share of the upper half."""
    time_variance: float | None = None
    _edge_energy_wh: Floats | None = None
    _totals: tuple[float, float, float, float] | None = None

    def __init__(
        self,
        tracer: Tracer,
        parts: Parts,
        conditions: Conditions,
        energy: tuple[Floats, float],
        energy_is_loss: bool,
        duration_s: Floats | None,
    ) -> None:
        self.tracer, self.parts, self.conditions = tracer, parts, conditions
        self._energy, self._energy_is_loss, self._duration_s = energy, energy_is_loss, duration_s

    @property
    def edges(self) -> Ints:
        return self.parts[0]

    @property
    def fractions(self) -> Floats:
        """How much of each edge is driven."""
        return self.parts[2] if len(self.parts[2]) else np.ones(len(self.edges))

    @property
    def starts(self) -> Floats:
        """How far along each edge the driven part begins."""
        return self.parts[1] if len(self.parts[1]) else np.zeros(len(self.edges))

    @property
    def edge_energy_wh(self) -> Floats:
        if self._edge_energy_wh is None:
            self._edge_energy_wh = (
                self._energy[0] + self._climb_wh if self._energy_is_loss else self._energy[0]
            )
        return self._edge_energy_wh

    @property
    def unlearned_wh(self) -> Floats:
        """The part of each edge's energy that the model takes as known: the climb, if it learns the loss."""
        return self.edge_energy_wh - self._energy[0]

    @property
    def _climb_wh(self) -> Floats:
        return potential_wh(self.conditions.mass_kg, self.tracer.rise_m(*self.parts))

    @property
    def edge_length_m(self) -> Floats:
        return self.tracer.network.length_m[self.edges] * self.fractions

    @property
    def edge_duration_s(self) -> Floats:
        if self._duration_s is not None:
            return self._duration_s
        speed_kph = np.minimum(
            self.tracer.network.speed_kph[self.edges], self.conditions.vehicle.physics.top_speed_kph
        )
        return travel_time_s(self.edge_length_m, speed_kph)

    def _add_up(self) -> tuple[float, float, float, float]:
        length_m, rise_m = self.tracer.totals_m(*self.parts)
        learned_wh, climb_wh = _total(self._energy[0]), potential_wh(self.conditions.mass_kg, rise_m)
        energy_wh = learned_wh + climb_wh * self._energy_is_loss
        loss_wh = max(learned_wh - climb_wh * (not self._energy_is_loss), 0.0)
        self._totals = energy_wh, loss_wh, length_m, _total(self.edge_duration_s)
        return self._totals

    @property
    def energy_wh(self) -> float:
        """Expected net battery energy."""
        return (self._totals or self._add_up())[0]

    @property
    def loss_wh(self) -> float:
        """`energy_wh` less the gain in height."""
        return (self._totals or self._add_up())[1]

    @property
    def sd_wh(self) -> float:
        return float(self._energy[1] ** 0.5)

    @property
    def low_wh(self) -> float:
        """With `high_wh`, a 90% interval for the energy of one trip."""
        below_wh = self.downside * INTERVAL_SCORE * self.sd_wh
        return self.energy_wh - min(below_wh, (1 - LEAST_LOSS_SHARE) * self.loss_wh)

    @property
    def high_wh(self) -> float:
        return self.energy_wh + INTERVAL_SCORE * self.sd_wh

    @property
    def length_m(self) -> float:
        return (self._totals or self._add_up())[2]

    @property
    def duration_s(self) -> float:
        return (self._totals or self._add_up())[3]

    @property
    def sd_s(self) -> float:
        return PRIOR_SD_SHARE * self.duration_s if self.time_variance is None else self.time_variance**0.5

    @property
    def low_s(self) -> float:
        """With `high_s`, a 90% interval for the time of one trip."""
        below_s = self.time_downside * INTERVAL_SCORE * self.sd_s
        return max(self.duration_s - below_s, LEAST_TIME_SHARE * self.duration_s)

    @property
    def high_s(self) -> float:
        return self.duration_s + INTERVAL_SCORE * self.sd_s

    @property
    def points(self) -> Floats:
        """Rows of latitude, longitude and height. A route without edges has its one place twice."""
        if len(self.edges):
            return self.tracer.trace(*self.parts).points
        return np.empty((0, 3)) if self.place is None else np.tile(self.tracer.point(*self.place), (2, 1))

    def __repr__(self) -> str:
        return (
            f"Route({len(self.edges)} edges, {self.length_m:.0f} m, {self.duration_s:.0f} s, "
            f"{self.energy_wh:.0f} Wh, 90% in {self.low_wh:.0f} to {self.high_wh:.0f})"
        )
