"""The pooled model on roads: what one road teaches is shared with every road like it."""

import functools
import math
from datetime import UTC

import numpy as np

from waylore.arrays import Array, Floats, Ints
from waylore.beliefs.pooled.posterior import NO_GROUP, PooledPosterior, prior_arrays
from waylore.beliefs.pooled.residuals import UpdateOptions
from waylore.beliefs.pooled.table import PooledTable
from waylore.energy.context import N_HOUR_TERMS, N_WEATHER_TERMS, hour_terms, weather_terms
from waylore.energy.features import road_features
from waylore.energy.turns import N_TURN_KINDS, Turns
from waylore.energy.vehicle import Vehicle
from waylore.roads.network import Network
from waylore.routing.conditions import Conditions
from waylore.routing.edge_model import EdgeMoments
from waylore.routing.observations import NO_FLOATS, Totals
from waylore.routing.pooled_priors import VEHICLE_SD, Quantity
from waylore.routing.terrain import Terrain

UPDATE_OPTIONS = UpdateOptions(learns_variances=True, resists_outliers=True, follows_change=True)
MEMORY_DAYS, MEMORY_TRIPS = 1500, 100_000
"""An edge unseen for this long is as uncertain as a new one. Trips count only where they have no date."""
RECENT_TRIPS = 50
"""A trip without a temperature or a departure is taken to be like about this many before it."""
FIRST_SURVEY_TRIPS, SURVEY_GROWTH = 20, 1.3
_NEW_VEHICLE = NO_GROUP + 1


class PooledModel:
    def __init__(self, quantity: Quantity, network: Network, vehicle: Vehicle, turns: Turns) -> None:
        self._turns = turns
        self._quantity, self._network, self._vehicle = quantity, network, vehicle
        self._groups: dict[str, int] = {}
        self._recent_terms: Floats = np.zeros(N_WEATHER_TERMS + N_HOUR_TERMS)
        self._recent_counts: Floats = np.zeros(2)
        self._latest_day = -np.inf
        hides_hills = quantity.feels_hills and network.has_positions and not network.has_heights
        self._next_survey = FIRST_SURVEY_TRIPS if hides_hills else 0
        self._terrain: Floats = np.zeros(network.n_edges if hides_hills else 0)
        self._hills = Terrain(network)
        self._tabled: tuple[Conditions, PooledTable, PooledTable] | None = None

    @functools.cached_property
    def _posterior(self) -> PooledPosterior:
        """Made on first use, so that restoring a snapshot skips the features."""
        prior = self._quantity.prior(self._network, road_features(self._network, self._turns))
        posterior = PooledPosterior(prior_arrays(prior), UPDATE_OPTIONS)
        posterior.add_group(VEHICLE_SD)
        return posterior

    @property
    def samples(self) -> Floats:
        return self._posterior.samples

    def _group_name(self, conditions: Conditions) -> str | None:
        if conditions.vehicle_id is not None:
            return f"id {conditions.vehicle_id}"
        physics = conditions.vehicle.physics
        return None if physics == self._vehicle.physics else str(physics)

    def _terms(self, conditions: Conditions) -> Floats:
        terms = self._recent_terms.copy()
        if conditions.temperature_c is not None:
            terms[:N_WEATHER_TERMS] = weather_terms(conditions.temperature_c)
        if conditions.departure is not None:
            terms[N_WEATHER_TERMS:] = hour_terms(conditions.departure)
        return terms

    def table(self, conditions: Conditions) -> PooledTable:
        return self._tables(conditions)[1]

    def _tables(self, conditions: Conditions) -> tuple[Conditions, PooledTable, PooledTable]:
        """The conditions, the table to predict with, and the one to learn with.

        Effects learned in a narrow range of weather may say that frost saves energy. Predictions, on which
        a reserve rests, never believe that.
        """
        if self._tabled and (self._tabled[0] is conditions or self._tabled[0].is_like(conditions)):
            return self._tabled
        terms, name = self._terms(conditions), self._group_name(conditions)
        weights = self._quantity.weights(conditions, terms[:N_WEATHER_TERMS], terms[N_WEATHER_TERMS:])
        known, exposure, mixing, scale, _ = weights
        gain = None
        if mixing.any():
            if not self._posterior.has_context:
                self._posterior.add_context(self._quantity.context_sd)
            gain = self._quantity.weather_gain(weights, self._posterior.effects[-len(mixing) :])
        else:
            mixing = mixing[:0]
        group = NO_GROUP if name is None else self._groups.get(name, _NEW_VEHICLE)
        exact = self._posterior.table(known, exposure, mixing, scale, group)
        safe = exact if gain is None else self._posterior.table(known + gain, exposure, mixing, scale, group)
        self._tabled = conditions, safe, exact
        return self._tabled

    def turn_costs(self, conditions: Conditions) -> Floats:
        return np.zeros(N_TURN_KINDS)

    def expect(
        self, edges: Ints, fractions: Floats, conditions: Conditions, elapsed_s: Floats = NO_FLOATS
    ) -> tuple[Floats, float]:
        return self._posterior.predict(self.table(conditions), edges, fractions)

    def running_variance(self, edges: Ints, fractions: Floats, conditions: Conditions) -> Floats:
        return self._posterior.predict(self.table(conditions), edges, fractions, running=True)[0]

    def moments(self, conditions: Conditions, edges: Ints) -> EdgeMoments:
        return EdgeMoments(*self._posterior.moments(self.table(conditions), edges))

    def learn(self, edges: Ints, fractions: Floats, totals: Totals, conditions: Conditions) -> None:
        age = 1 / MEMORY_TRIPS
        if conditions[1:5] != (None, 0.0, None, None) or conditions.vehicle is not self._vehicle:
            age = self._note(conditions)
        self._posterior.learn(self._tables(conditions)[2], (edges, fractions, *totals), age)
        if self._recent_counts[0]:  # The weather's effects have moved.
            self._tabled = None
        if self._next_survey and self._posterior.n_rounds >= self._next_survey:
            self._survey_terrain()

    def _survey_terrain(self) -> None:
        """This takes the whole network, so it comes ever more seldom."""
        evidence, variance = self._posterior.offset_evidence()
        terrain = self._hills.offsets(evidence + self._terrain, variance)
        if (change := terrain - self._terrain).any():
            self._posterior.move_offset_priors(change)
        self._terrain, self._next_survey = terrain, math.ceil(SURVEY_GROWTH * self._next_survey)

    def _note(self, conditions: Conditions) -> float:
        """Remember the trip's vehicle, weather and date. Returns how much older that makes all evidence."""
        self._tabled = None
        name = self._group_name(conditions)
        if name is not None and name not in self._groups:
            self._groups[name] = self._posterior.add_group(VEHICLE_SD)
        self._recent_counts += (conditions.temperature_c is not None, conditions.departure is not None)
        memory = np.repeat(self._recent_counts.clip(1, RECENT_TRIPS), [N_WEATHER_TERMS, N_HOUR_TERMS])
        self._recent_terms += (self._terms(conditions) - self._recent_terms) / memory
        if conditions.departure is None:
            return 1 / MEMORY_TRIPS
        day = conditions.departure.replace(tzinfo=UTC).timestamp() / 86_400
        passed_days = day - self._latest_day if self._latest_day > -np.inf else 0.0
        self._latest_day = max(self._latest_day, day)
        return min(max(passed_days, 0.0) / MEMORY_DAYS, 1.0)

    def snapshot(self) -> dict[str, Array]:
        return {
            **{name: array.copy() for name, array in self._posterior.arrays().items()},
            "vehicles": np.array(list(self._groups), dtype=str),
            "recent_terms": self._recent_terms.copy(),
            "recent_counts": self._recent_counts.copy(),
            "terrain": self._terrain.copy(),
            "next_survey": np.array(self._next_survey),
            "latest_day": np.array(self._latest_day),
        }

    def restore(self, arrays: dict[str, Array]) -> None:
        self._posterior, self._tabled = PooledPosterior(arrays, UPDATE_OPTIONS), None
        self._groups = {
            name: group for group, name in enumerate(arrays["vehicles"].tolist(), _NEW_VEHICLE + 1)
        }
        self._recent_terms, self._recent_counts = arrays["recent_terms"], arrays["recent_counts"]
        self._latest_day = float(arrays["latest_day"])
        self._terrain, self._next_survey = arrays["terrain"], int(arrays["next_survey"])
