"""The pooled model's priors for energy and for time, in units of 100 m of level road at 50 km/h.

The same numbers serve every town. Each is a starting point that the model's first trips overrule.
"""

from typing import NamedTuple, Protocol

import numpy as np

from waylore.arrays import Floats
from waylore.beliefs.pooled.posterior import PooledPrior
from waylore.energy.basis import N_SUMS, TIME, loss_weights, physics_sums
from waylore.energy.context import N_HOUR_TERMS, N_WEATHER_TERMS, climate_power_w
from waylore.energy.features import UNIT_KPH, UNIT_M, RoadFeatures
from waylore.energy.physics import travel_time_s
from waylore.energy.vehicle import Vehicle
from waylore.roads.network import Network
from waylore.routing.conditions import Conditions

UNIT_S = UNIT_M * 3.6 / UNIT_KPH
_UNIT_SUMS = np.array([UNIT_M, UNIT_M * (UNIT_KPH / 3.6) ** 2, 0, 0, 0, 0, UNIT_S])
_UNIT_ROAD = np.append(_UNIT_SUMS, UNIT_S / 2)
PHYSICS_SD, TRIP_SD, VEHICLE_SD = 0.3, 0.06, 0.1
"""Relative deviations: of a town from the physics, of one trip, and of one vehicle from its data sheet."""
PATTERN_SD = 0.7
"""The deviation of how strongly a town shows the features' usual pattern."""


class TripWeights(NamedTuple):
    """One trip's weights on the basis, as `PooledPosterior.table` takes them."""

    known: Floats
    exposure: Floats
    mixing: Floats
    scale: float
    climate: Floats
    """The part of `known` that heats or cools the cabin."""


class Quantity(Protocol):
    feels_hills: bool
    context_sd: Floats

    def prior(self, network: Network, roads: RoadFeatures) -> PooledPrior: ...

    def weights(self, conditions: Conditions, weather: Floats, hours: Floats) -> TripWeights: ...

    def weather_gain(self, weights: TripWeights, context_effects: Floats) -> Floats | None:
        """What the learned effects take off for this weather, on the basis, if they make it a help."""


def _prior(
    roads: RoadFeatures, basis: Floats, physics: Floats, usual: list[float], red: Floats
) -> PooledPrior:
    """The physics is the mean. The first trips mostly decide how much of the usual pattern a town shows.

    `red` is the variance that signals bring.
    """
    features = np.array([physics, *(feature.values for feature in roads.features)]).T
    pattern = PATTERN_SD * np.array([0.0, *usual])
    own_sd = np.array([PHYSICS_SD, *(feature.sd for feature in roads.features)])
    turns = roads.doubtful_turn * roads.stop
    along, at_end = (
        0.06 * physics + 0.002 * physics**2 + 1e-6,
        0.03 + 0.3 * red + 0.1 * roads.stop + 0.6 * turns,
    )
    noise = [np.full(len(physics), 0.05), 0.1 * roads.drag, 0.003 * physics**2, red, 0.8 * turns]
    return PooledPrior(
        basis=basis,
        features=features,
        effects_covariance=np.diag(own_sd**2) + np.outer(pattern, pattern),
        offset_shapes=np.column_stack([along, at_end]),
        noise_shapes=np.column_stack(noise),
        round_sd=TRIP_SD,
    )


def _usual_delay(roads: RoadFeatures) -> Floats:
    return np.asarray(sum(feature.time * feature.values for feature in roads.features))


def _unit_wh(weights: Floats) -> float:
    # A vehicle without any resistance still needs a unit.
    return max(float(weights @ _UNIT_SUMS), 0.01)


class Energy:
    """The loss. Its basis is the sums of the physics, and then the usual delay in seconds."""

    feels_hills = True
    # Watts per weather term; then shares, for the cold, the payload and the hours.
    context_sd = np.array([1500, 1500, 1500, 700, 0.1, 0.3, *[0.05] * N_HOUR_TERMS])

    def __init__(self, vehicle: Vehicle) -> None:
        self._vehicle = vehicle

    def prior(self, network: Network, roads: RoadFeatures) -> PooledPrior:
        sums, weights = physics_sums(network, self._vehicle), loss_weights(self._vehicle, 0.0)
        basis = np.column_stack([sums, UNIT_S * _usual_delay(roads)])
        physics = np.maximum(sums @ weights, 0.0) / _unit_wh(weights)
        usual = [feature.energy for feature in roads.features]
        return _prior(roads, basis, physics, usual, roads.signal * (0.2 + roads.stop))

    def weights(self, conditions: Conditions, weather: Floats, hours: Floats) -> TripWeights:
        loss = loss_weights(conditions.vehicle, conditions.payload_kg)
        unit_wh = _unit_wh(loss)
        physics, watt, in_traffic = np.zeros((3, N_SUMS + 1))
        physics[:N_SUMS], watt[TIME:] = loss / unit_wh, 1 / 3600 / unit_wh
        in_traffic[:N_SUMS], in_traffic[N_SUMS] = physics[:N_SUMS], 1 / UNIT_S
        climate = climate_power_w(weather) * watt
        mixing = np.empty((len(self.context_sd), N_SUMS + 1))
        mixing[:N_WEATHER_TERMS] = weather[:, None] * watt
        # Cold air, tyres and cells raise the loss itself; and a payload may cost more than its physics.
        mixing[N_WEATHER_TERMS] = weather[0] * physics
        mixing[N_WEATHER_TERMS + 1] = conditions.payload_kg / conditions.mass_kg * in_traffic
        mixing[-N_HOUR_TERMS:] = hours[:, None] * in_traffic
        # One driver leaves the heater off and the next turns it up, so it weighs more in a trip's error.
        return TripWeights(physics + climate, in_traffic + 1.5 * climate, mixing, unit_wh, climate)

    def weather_gain(self, weights: TripWeights, context_effects: Floats) -> Floats | None:
        count = N_WEATHER_TERMS + 1
        cost: Floats = weights.climate + context_effects[:count] @ weights.mixing[:count]
        return -cost if cost @ _UNIT_ROAD < 0 else None


class Time:
    """Travel time. Its basis is the time at the limit, and the usual delay."""

    feels_hills = False
    # Shares: for frost and the payload, for the hours on the open road, and for the hours at junctions.
    context_sd = np.array([0.05, 0.05, *[0.15] * N_HOUR_TERMS, *[0.4] * N_HOUR_TERMS])

    def prior(self, network: Network, roads: RoadFeatures) -> PooledPrior:
        free = travel_time_s(network.length_m, network.speed_kph) / UNIT_S
        usual = [feature.time for feature in roads.features]
        return _prior(roads, np.column_stack([free, _usual_delay(roads)]), free, usual, 3 * roads.signal)

    def weights(self, conditions: Conditions, weather: Floats, hours: Floats) -> TripWeights:
        mixing = np.zeros((len(self.context_sd), 2))
        mixing[0], mixing[1] = weather[1], conditions.payload_kg / conditions.mass_kg
        mixing[2:-N_HOUR_TERMS, 0] = mixing[-N_HOUR_TERMS:, 1] = hours
        return TripWeights(np.array([1.0, 0.0]), np.ones(2), mixing, UNIT_S, np.zeros(2))

    def weather_gain(self, weights: TripWeights, context_effects: Floats) -> Floats | None:
        return -context_effects[0] * weights.mixing[0] if context_effects[0] < 0 else None
