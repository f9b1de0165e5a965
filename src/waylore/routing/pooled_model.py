"""The pooled model on roads: what one road teaches is shared with every road like it."""

import copy
import math
from datetime import date
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from waylore.arrays import Array, Floats, Ints
from waylore.beliefs.pooled.groups import make_groups
from waylore.beliefs.pooled.linear import BLOCK
from waylore.beliefs.pooled.posterior import (
    DOWNSIDE,
    EFFECTS_STOP,
    FIRST_EFFECT,
    N_ROUNDS,
    SAMPLES,
    Posterior,
    aligned_copy,
    starting_posterior,
)
from waylore.energy.context import N_HOUR_TERMS
from waylore.energy.observation import ObservationBatch
from waylore.energy.turns import N_TURN_KINDS
from waylore.energy.vehicle import Physics
from waylore.kernels.compiled import Direct
from waylore.routing.conditions import Conditions
from waylore.routing.edge_model import EdgeMoments, ModelGround
from waylore.routing.observations import NO_FLOATS, NO_INTS, Totals
from waylore.routing.pooled_context import N_CONTEXT_ROWS, fill_for_reading
from waylore.routing.pooled_learning import learn_trips, learn_trips_without_gil, make_trip_workspace
from waylore.routing.pooled_priors import Quantity, road_prior, turn_rows
from waylore.routing.pooled_state import CALENDAR, NEW_VEHICLE, RoadState, describe_vehicle
from waylore.routing.pooled_table import RoadTable, expect_parts, fill_moments, fill_turn_costs
from waylore.routing.terrain import Terrain

UNNAMED = "default"
"""Trips and requests without a vehicle's name are of one vehicle, which logs call this."""
FIRST_SURVEY_TRIPS, SURVEY_GROWTH = 20, 1.3
_USUAL_PARTS = 1024
_EPOCH_DAY = date(1970, 1, 1).toordinal()
_NO_ROWS, _NO_SINGLE_ROWS = np.empty((0, 0)), np.empty((0, 0), np.float32)
_BOUND_TO_STATE = ("_fill", "_expect", "_learn")


class VehicleFactor(NamedTuple):
    """A vehicle's loss, over that of the fleet's usual vehicle if that were of the same type."""

    factor: float
    sd: float
    is_too_low: bool
    """No real vehicle of its type takes so little. It is then predicted like a new one."""
    is_too_high: bool


class PooledModel:
    def __init__(self, quantity: Quantity, ground: ModelGround) -> None:
        self._quantity, self._ground, network = quantity, ground, ground.network
        self._groups: dict[str, int] = {}
        self._hides_hills = quantity.is_energy and not network.has_heights
        self._next_survey = FIRST_SURVEY_TRIPS if self._hides_hills and network.has_positions else math.inf
        self._terrain = Terrain(network)
        self._hills: Floats = np.zeros(network.n_edges if self._hides_hills else 0)
        self._read: tuple[Conditions, Floats, Array] | None = None

    @cached_property
    def _road(self) -> RoadState:
        """Made on first use, so that restoring a snapshot skips the features."""
        network, vehicle = self._ground.network, self._ground.vehicle
        posterior = starting_posterior(road_prior(self._quantity, network, vehicle, self._ground.features))
        usual = np.zeros((CALENDAR + 1, 2 * BLOCK))
        usual[CALENDAR, 0] = np.nan
        groups = make_groups(posterior, 2 * (NEW_VEHICLE + 1))
        return self._state_of(posterior._replace(groups=groups), usual, np.zeros((len(groups), 2 * BLOCK)))

    def _state_of(self, posterior: Posterior, usual: Floats, usage: Floats) -> RoadState:
        quantity, ground = self._quantity, self._ground
        links = turn_rows(quantity, int(posterior.state[EFFECTS_STOP]) - FIRST_EFFECT)
        return RoadState(
            *(posterior, usual, usage, quantity.options, quantity.is_energy),
            *(not self._hides_hills, quantity.vehicle_sd, ground.turns, ground.network.reverse, links),
        )

    def _adopt(self, road: RoadState) -> None:
        self._road, self._read = road, None
        for name in _BOUND_TO_STATE:
            vars(self).pop(name, None)

    @cached_property
    def _fill(self) -> Direct:
        return Direct(fill_for_reading, (self._road,), (NO_FLOATS, _NO_ROWS, _NO_SINGLE_ROWS))

    @cached_property
    def _expect(self) -> Direct:
        examples = _NO_ROWS, _NO_SINGLE_ROWS, NO_INTS, NO_FLOATS, NO_FLOATS, False, _NO_ROWS, NO_FLOATS
        return Direct(expect_parts, (self._road,), examples)

    @cached_property
    def _learn(self) -> Direct:
        examples = _NO_ROWS, NO_INTS, NO_FLOATS, NO_FLOATS, NO_INTS, NO_FLOATS, NO_FLOATS, 0.0
        return Direct(learn_trips, (self._road, make_trip_workspace(self._road, _USUAL_PARTS)), examples)

    @property
    def samples(self) -> Floats:
        return self._road.posterior.items[:, SAMPLES].astype(np.float64)

    @property
    def downside(self) -> float:
        return self._road.posterior.state.item(DOWNSIDE)

    def _name(self, vehicle_id: str | None, physics: Physics) -> str:
        if vehicle_id is None and physics != self._ground.vehicle.physics:
            return f"type {physics}"
        return f"id {UNNAMED if vehicle_id is None else vehicle_id}"

    def _enrol(self, name: str) -> int:
        if name not in self._groups:
            road = self._road
            self._groups[name] = NEW_VEHICLE + 1 + len(self._groups)
            if self._groups[name] == len(road.usage):
                groups, usage = (np.vstack([rows, 0 * rows]) for rows in (road.posterior.groups, road.usage))
                self._adopt(road._replace(posterior=road.posterior._replace(groups=groups), usage=usage))
        return self._groups[name]

    def _reading(self, conditions: Conditions) -> tuple[Conditions, Floats, Array]:
        read = self._read
        if read is None or read[0] is not conditions:
            physics, width = conditions.vehicle.physics, self._road.posterior.rows.shape[1]
            group = self._groups.get(self._name(conditions.vehicle_id, physics), NEW_VEHICLE)
            context, weights = np.zeros((N_CONTEXT_ROWS, width)), np.zeros((1 + N_HOUR_TERMS, width), "f")
            self._fill(np.array(_trip_row(conditions, group)), context, weights)
            self._read = read = conditions, context, weights
        return read

    def table(self, conditions: Conditions) -> RoadTable:
        (_, context, weights), posterior = self._reading(conditions), self._road.posterior
        scratch = np.empty((2, context.shape[1]), "f")
        return RoadTable(posterior.rows, posterior.effects, posterior.state, context, weights, scratch)

    def turn_costs(self, conditions: Conditions) -> Floats:
        costs = np.empty(N_TURN_KINDS)
        fill_turn_costs(self._road.turn_rows, self._reading(conditions)[2], costs)
        return costs

    def expect(
        self, edges: Ints, fractions: Floats, conditions: Conditions, elapsed_s: Floats = NO_FLOATS
    ) -> tuple[Floats, float]:
        (_, context, weights), means = self._reading(conditions), np.empty(len(edges))
        scratch = np.empty((2, context.shape[1]))
        return means, self._expect(context, weights, edges, fractions, elapsed_s, False, scratch, means)

    def running_variance(self, edges: Ints, fractions: Floats, conditions: Conditions) -> Floats:
        (_, context, weights), variances = self._reading(conditions), np.empty(len(edges))
        self._expect(context, weights, edges, fractions, NO_FLOATS, True, np.empty_like(context), variances)
        return variances

    def moments(self, conditions: Conditions, edges: Ints) -> EdgeMoments:
        (_, context, weights), moments = self._reading(conditions), np.empty((3, len(edges)))
        fill_moments(self._road, context, weights, edges, np.empty_like(context), moments)
        return EdgeMoments(*moments)

    def vehicle_factor(self, vehicle_id: str | None) -> VehicleFactor:
        group = self._groups.get(self._name(vehicle_id, self._ground.vehicle.physics), NEW_VEHICLE)
        return VehicleFactor(*describe_vehicle(self._road, group))

    def learn(self, edges: Ints, fractions: Floats, totals: Totals, conditions: Conditions) -> None:
        (values, stretch, extra_sd), vehicle_id = totals, conditions.vehicle_id
        group = self._enrol(self._name(vehicle_id, conditions.vehicle.physics))
        ranges = 0, len(edges), 0, len(values)
        trips = np.array([(*_trip_row(conditions, group), vehicle_id is not None, 1, *ranges)])
        if len(edges) > _USUAL_PARTS:
            self._learn_many(trips, len(edges), edges, fractions, NO_FLOATS, stretch, values, extra_sd)
        else:
            self._learn(trips, edges, fractions, NO_FLOATS, stretch, values, extra_sd, math.inf)
            self._after_learning()

    def learn_batch(self, batch: ObservationBatch, totals: Totals, total_start: Ints) -> None:
        """The result is the same, to the bit, however the trips are cut into batches."""
        (values, stretch, extra_sd), parts, part_start = totals, batch.parts, batch.part_start
        groups = [self._enrol(f"id {name}") for name in batch.vehicle_ids]
        day = (batch.start_s + batch.utc_offset_s) / 86_400 + _EPOCH_DAY
        physics = np.array([vehicle.physics for vehicle in batch.vehicles])
        exactly, ones = np.zeros((len(day), 2)), np.ones(len(day))
        trips = np.column_stack(
            [
                *(physics, np.nan_to_num(batch.payload_kg), batch.temperature_c, day),
                *(exactly, groups, ones, batch.is_path_known),
                *(part_start[:-1], part_start[1:], total_start[:-1], total_start[1:]),
            ]
        )
        arrays = parts.edges, parts.fractions, parts.elapsed_s, stretch, values, extra_sd
        self._learn_many(np.ascontiguousarray(trips), int(np.diff(part_start).max()), *arrays)

    def _learn_many(self, trips: Floats, most_parts: int, *arrays: Array) -> None:
        work = make_trip_workspace(self._road, most_parts)
        while len(trips):
            trips = trips[
                learn_trips_without_gil(self._road, work, trips, *arrays, float(self._next_survey)) :
            ]
            self._after_learning()

    def _after_learning(self) -> None:
        self._read = None
        # A survey takes the whole network, so it comes ever more seldom.
        if self._next_survey < math.inf and self._road.posterior.state[N_ROUNDS] >= self._next_survey:
            self._hills = self._terrain.survey(self._road.posterior, self._hills)
            self._next_survey = math.ceil(SURVEY_GROWTH * self._next_survey)

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin._groups = dict(self._groups)
        if "_road" in vars(self):
            road = self._road
            posterior = Posterior._make(map(aligned_copy, road.posterior))
            twin._adopt(road._replace(posterior=posterior, usual=road.usual.copy(), usage=road.usage.copy()))
        return twin

    def snapshot(self) -> dict[str, Array]:
        road = self._road
        arrays = {**road.posterior._asdict(), "usual": road.usual, "usage": road.usage, "hills": self._hills}
        return {
            **{name: array.copy() for name, array in arrays.items()},
            "vehicles": np.array(list(self._groups), dtype=str),
            "next_survey": np.array(self._next_survey, dtype=float),
        }

    def restore(self, arrays: dict[str, Array]) -> None:
        posterior = Posterior._make(arrays[name] for name in Posterior._fields)
        self._adopt(self._state_of(posterior, arrays["usual"], arrays["usage"]))
        self._groups = {
            name: group for group, name in enumerate(arrays["vehicles"].tolist(), NEW_VEHICLE + 1)
        }
        self._hills, self._next_survey = arrays["hills"], float(arrays["next_survey"])


def _trip_row(conditions: Conditions, group: int) -> tuple[float, ...]:
    vehicle, _, payload_kg, temperature_c, moment, temperature_sd_c, payload_sd_kg = conditions
    day = math.nan
    if moment is not None:
        seconds = 3600 * moment.hour + 60 * moment.minute + moment.second + moment.microsecond / 1e6
        day = moment.toordinal() + seconds / 86_400
    celsius = math.nan if temperature_c is None else temperature_c
    return (*vehicle.physics, payload_kg, celsius, day, temperature_sd_c, payload_sd_kg, group)
