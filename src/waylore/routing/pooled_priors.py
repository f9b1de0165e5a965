"""The pooled model's priors for energy and for time, in units of 100 m of level road at 50 km/h.

The same numbers serve every town. Each is a starting point that the model's first trips overrule.
"""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Floats
from waylore.beliefs.pooled.posterior import (
    CHANGE_LIMIT,
    OUTLIER_SCORE,
    ROUND_OUTLIER_SCORE,
    LearningOptions,
    PooledPrior,
    make_rows,
)
from waylore.energy.basis import (
    BRAKING,
    CRUISING_DRAG_SHARE,
    DELAY,
    DRAG,
    N_BASIS,
    STOPS,
    TIME,
    fill_loss_weights,
    physics_basis,
)
from waylore.energy.context import COLD_SHARE, COOLER_W_PER_C, HEATER_W_PER_C, N_HOUR_TERMS, N_WEATHER_TERMS
from waylore.energy.features import UNIT_S, Feature, RoadFeatures, turn_features
from waylore.energy.vehicle import Vehicle
from waylore.roads.network import Network

MEMORY_DAYS = 365.0
"""A trip weighs 1/e of one that is this much newer."""
PHYSICS_SD, PATTERN_SD, TURNS_SD = 0.12, 0.35, 0.6
"""Relative deviations: of a town from the physics, of its usual stops, and of its costs of turning."""
HIDDEN_HILLS_SCALE = 4.0
"""On a map without heights, the offsets hold the slopes too."""
MOST_OFFSET_SCALE = 10.0
"""On real roads a few long waits would otherwise persuade the model to trust every single sample."""

# The effects, in order: those of the trip's conditions, of the turns, of the physics, and of the roads.
COLD, PAYLOAD, HOURS = range(3)
SECOND_EFFECTS = HOURS + N_HOUR_TERMS
"""For energy, the watts of each weather term. For time, the hours' share of the delays."""


class Quantity(NamedTuple):
    is_energy: bool
    conditions_sd: tuple[float, ...]
    trip_sd: float
    vehicle_sd: float
    options: LearningOptions


_OPTIONS = LearningOptions(
    learns_variances=True,
    outlier_score=OUTLIER_SCORE,
    round_outlier_score=ROUND_OUTLIER_SCORE,
    change_limit=CHANGE_LIMIT,
    spans=(21 / MEMORY_DAYS, 0.3 / MEMORY_DAYS),
    most_offset_scale=MOST_OFFSET_SCALE,
)
ENERGY = Quantity(
    is_energy=True,
    conditions_sd=(0.06, 0.2, *[0.04] * N_HOUR_TERMS, *[500.0] * N_WEATHER_TERMS),
    trip_sd=0.08,
    vehicle_sd=0.12,
    options=_OPTIONS._replace(span_shares=(0.15, 0.25, 0.1), n_between=SECOND_EFFECTS + N_WEATHER_TERMS),
)
TRAVEL_TIME = Quantity(
    is_energy=False,
    # Only the two peaks are free to be large: hours that no trip has seen must not swing to fit the others.
    conditions_sd=(0.05, 0.05, 0.1, 0.1, 0.03, 0.05, 0.05, 0.25, 0.25, 0.08, 0.15, 0.15),
    trip_sd=0.1,
    vehicle_sd=0.05,
    # A long wait is neither a fault nor a change, and must count in full.
    options=_OPTIONS._replace(
        outlier_score=15.0,
        change_limit=14.0,
        learns_item_noise=False,
        slope_share=0.25,
        span_shares=(0.1, 0.1, 0.1),
        n_between=SECOND_EFFECTS + N_HOUR_TERMS,
    ),
)


def _add_usual(basis: Floats, features: list[Feature]) -> None:
    basis[:, DELAY] = UNIT_S * np.maximum(sum(each.time * each.values for each in features), 0.0)
    basis[:, STOPS] = np.maximum(sum(each.energy * each.values for each in features), 0.0)


def road_prior(quantity: Quantity, network: Network, vehicle: Vehicle, roads: RoadFeatures) -> PooledPrior:
    """The mean is the physics with the usual stops. The first trips say how many of those a town has."""
    basis, weights, on_road = physics_basis(network, vehicle), np.zeros(N_BASIS), ~network.ferry
    basis[:, [DRAG, BRAKING + DRAG]] *= CRUISING_DRAG_SHARE
    if quantity.is_energy:
        unit_wh = fill_loss_weights(vehicle.physics, 0.0, weights)
        physics = np.maximum(basis @ weights, 0.0) / unit_wh
        size, red = physics, roads.signal * (0.2 + roads.stop)
    else:
        physics = basis[:, TIME] / UNIT_S
        size, red = network.length_m * 3.6 / network.speed_kph / UNIT_S, 3 * roads.signal
    _add_usual(basis, roads.features)
    features = np.array([physics, *(feature.values for feature in roads.features)], dtype=np.float32).T
    features[~on_road] = basis[~on_road, DELAY : STOPS + 1] = 0.0
    turning = roads.doubtful_turn * roads.stop
    along, at_end = 0.06 * size + 0.002 * size**2, 0.03 + 0.3 * red + 0.1 * roads.stop + 0.6 * turning
    offset_shapes = np.column_stack([along, at_end]) * (on_road | (not quantity.is_energy))[:, None] + 1e-6
    noise = [np.full(len(size), 0.05), 0.1 * roads.drag, 0.003 * size**2, red, 0.8 * turning]
    covariance = _effects_covariance(quantity, roads.features)
    return PooledPrior(
        *(basis, features, covariance, offset_shapes, np.column_stack(noise), quantity.trip_sd),
        constraints=_constraints(quantity, len(covariance)),
        most_round_sd=2 * quantity.trip_sd,
        first_offset_scale=HIDDEN_HILLS_SCALE if quantity.is_energy and not network.has_heights else 1.0,
    )


def _constraints(quantity: Quantity, n_effects: int) -> Floats:
    """No turn is a gain, and no step towards frost or heat is one, whatever a narrow range of trips says."""
    constant, effects = np.eye(1 + n_effects)[0], np.eye(1 + n_effects)[1:]
    rows = [
        (each.energy if quantity.is_energy else each.time) * constant + effect
        for each, effect in zip(turn_features(), effects[len(quantity.conditions_sd) :], strict=False)
    ]
    rows.append(quantity.is_energy * COLD_SHARE * constant + effects[COLD])
    if quantity.is_energy:
        *heating, cooling = effects[SECOND_EFFECTS:][:N_WEATHER_TERMS]
        rows += list(10 * HEATER_W_PER_C * constant + np.cumsum(heating, axis=0))
        rows.append(10 * COOLER_W_PER_C * constant + cooling)
    return np.array(rows)


def _effects_covariance(quantity: Quantity, of_roads: list[Feature]) -> Floats:
    of_turns, unrelated = turn_features(), np.zeros(len(quantity.conditions_sd))
    usual = [each.energy if quantity.is_energy else each.time for each in of_roads]
    own_sd = [*quantity.conditions_sd, *(each.sd for each in of_turns), PHYSICS_SD]
    own_sd += [each.sd for each in of_roads]
    pattern = PATTERN_SD * np.concatenate([unrelated, np.zeros(len(of_turns) + 1), usual])
    moved = [each.for_turns * (1 if quantity.is_energy else each.time / each.energy) for each in of_turns]
    turns = TURNS_SD * np.concatenate([unrelated, moved, [0.0], [each.for_turns for each in of_roads]])
    covariance: Floats = np.diag(np.square(own_sd)) + np.outer(pattern, pattern) + np.outer(turns, turns)
    return covariance


def turn_rows(quantity: Quantity, n_effects: int) -> Array:
    """A row for each kind of turn, as for an edge."""
    features = turn_features()
    values = np.column_stack([feature.values for feature in features])
    basis = np.zeros((len(values), N_BASIS))
    _add_usual(basis, features)
    return make_rows(basis, values, n_effects, len(quantity.conditions_sd))
