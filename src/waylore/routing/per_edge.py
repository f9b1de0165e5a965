"""Models that learn each edge alone, as in Åkerblom's thesis."""

import copy
from functools import cached_property
from typing import Self

import numpy as np

from waylore.arrays import Array, Floats, Ints
from waylore.beliefs.gaussian import Gaussian, GaussianRows
from waylore.energy.turns import N_TURN_KINDS
from waylore.energy.vehicle import Vehicle
from waylore.errors import InputError
from waylore.kernels.compiled import Direct, kernel, lean_kernel
from waylore.routing.conditions import Conditions
from waylore.routing.edge_model import EdgeMoments
from waylore.routing.observations import NO_FLOATS, NO_INTS, Totals

PRIOR_SD_SHARE, NOISE_SD_SHARE = 0.25, 0.1
LEAST_SD = 0.01
"""Added to both deviations, because the estimate can be 0."""
TRIP_SD_SHARE = 0.12
"""The relative error that all edges of one trip share: its driver, load and weather."""


@lean_kernel
def _expect(table: GaussianRows, edges: Ints, fractions: Floats, means: Floats) -> float:
    """Fill in each part's mean, and return the variance of the total."""
    variance = size = 0.0
    for part in range(len(edges)):
        share = fractions[part] if len(fractions) else 1.0
        mean, mean_variance, noise_variance = table.moments(edges[part])
        means[part] = share * mean
        variance += share * (share * mean_variance + noise_variance)
        size += abs(means[part])
    return variance + (TRIP_SD_SHARE * size) ** 2


@kernel
def _moments(table: GaussianRows, edges: Ints) -> Floats:
    moments = np.empty((3, len(edges)))
    for part in range(len(edges)):
        moments[0, part], moments[1, part], moments[2, part] = table.moments(edges[part])
    return moments


@lean_kernel
def _learn(
    table: GaussianRows,
    samples: Floats,
    edges: Ints,
    fractions: Floats,
    values: Floats,
    stretch: Ints,
    sd: Floats,
) -> None:
    """Each edge of a total takes it in with the doubt about the others as added noise."""
    if not (len(stretch) or len(fractions) or len(sd)):
        for part in range(len(edges)):
            table.learn(edges[part], values[part], 1.0)
            samples[edges[part]] += 1
        return
    end = 0
    for total in range(len(values)):
        begin, end = end, end + 1
        while end < len(stretch) and stretch[end] == total:
            end += 1
        surprise, variance = values[total], sd[total] ** 2 if len(sd) else 0.0
        for part in range(begin, end):
            share = fractions[part] if len(fractions) else 1.0
            mean, mean_variance, noise_variance = table.moments(edges[part])
            surprise -= share * mean
            variance += share * (share * mean_variance + noise_variance)
        for part in range(begin, end):
            share = fractions[part] if len(fractions) else 1.0
            if share > 0:
                mean, mean_variance, noise_variance = table.moments(edges[part])
                others = max(variance - share**2 * mean_variance, share * noise_variance)
                table.learn(edges[part], mean + surprise / share, share**2 * noise_variance / others)
                samples[edges[part]] += share


class PerEdgeModel:
    """An independent belief for each edge, for one vehicle. It knows neither weather nor time of day."""

    downside = 1.0

    def __init__(self, family: type[Gaussian], estimate: Floats, vehicle: Vehicle | None) -> None:
        size = np.abs(estimate)
        belief = family(estimate, PRIOR_SD_SHARE * size + LEAST_SD, NOISE_SD_SHARE * size + LEAST_SD)
        self._table, self._vehicle = belief.compiled, vehicle
        self._accepted: Conditions | None = None
        self.samples: Floats = np.zeros(len(estimate))

    @cached_property
    def _expect(self) -> Direct:
        return Direct(_expect, (self._table,), (NO_INTS, NO_FLOATS, NO_FLOATS))

    @cached_property
    def _learn(self) -> Direct:
        return Direct(
            _learn, (self._table, self.samples), (NO_INTS, NO_FLOATS, NO_FLOATS, NO_INTS, NO_FLOATS)
        )

    def table(self, conditions: Conditions) -> GaussianRows:
        vehicle = self._vehicle
        if vehicle and (conditions.payload_kg or conditions.vehicle.physics != vehicle.physics):
            raise InputError(
                "A per-edge model learns one vehicle at one mass. Leave out vehicle and payload_kg, "
                'or use model="pooled".'
            )
        self._accepted = conditions
        return self._table

    def turn_costs(self, conditions: Conditions) -> Floats:
        return np.zeros(N_TURN_KINDS)

    def expect(
        self, edges: Ints, fractions: Floats, conditions: Conditions, elapsed_s: Floats = NO_FLOATS
    ) -> tuple[Floats, float]:
        if conditions is not self._accepted:
            self.table(conditions)
        means = np.empty(len(edges))
        return means, self._expect(edges, fractions, means)

    def running_variance(self, edges: Ints, fractions: Floats, conditions: Conditions) -> Floats:
        shares = fractions if len(fractions) else 1.0
        mean, mean_variance, noise_variance = _moments(self.table(conditions), edges)
        own: Floats = np.cumsum(shares * (shares * mean_variance + noise_variance))
        shared: Floats = (TRIP_SD_SHARE * np.cumsum(np.abs(shares * mean))) ** 2
        return own + shared

    def moments(self, conditions: Conditions, edges: Ints) -> EdgeMoments:
        return EdgeMoments(*_moments(self.table(conditions), edges))

    def learn(self, edges: Ints, fractions: Floats, totals: Totals, conditions: Conditions) -> None:
        if conditions is not self._accepted:
            self.table(conditions)
        values, stretch, extra_sd = totals
        self._learn(edges, fractions, values, stretch, extra_sd)

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin._table = type(self._table)(self._table.rows.copy())  # type: ignore[call-arg]
        twin.samples = self.samples.copy()
        for name in ("_expect", "_learn"):
            vars(twin).pop(name, None)
        return twin

    def snapshot(self) -> dict[str, Array]:
        return {"rows": self._table.rows.copy(), "samples": self.samples.copy()}

    def restore(self, arrays: dict[str, Array]) -> None:
        self._table.rows[:], self.samples[:] = arrays["rows"], arrays["samples"]
