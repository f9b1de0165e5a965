"""The pooled model's priors for energy and for time, in units of 100 m of level road at 50 km/h.

No number here belongs to a town: each is a starting point that the model's first trips overrule.
"""

from typing import NamedTuple, Protocol

import numpy as np

from waylore.arrays import Floats
from waylore.beliefs.pooled.posterior import PooledPrior
from waylore.energy.basis import N_SUMS, TIME, loss_weights, physics_sums
from waylore.energy.context import N_HOUR_TERMS, N_WEATHER_TERMS, climate_power_w
from waylore.energy.features import UNIT_KPH, UNIT_M, RoadFeatures
from waylore.energy.vehicle import Vehicle
from waylore.roads.network import Network
from waylore.routing.conditions import Conditions

UNIT_S = UNIT_M * 3.6 / UNIT_KPH
_UNIT_SUMS = np.array([UNIT_M, UNIT_M * (UNIT_KPH / 3.6) ** 2, 0, 0, 0, 0, UNIT_S])
T = dict(
    pat=1.0,
    own=1.0,
    base=0.3,
    o1=0.015,
    o2=0.03,
    o3=0.1,
    o4=0.03,
    o5=0.3,
    rs=0.06,
    heat=1500.0,
    hq=0.06,
    pc=0.1,
    ex=1.0,
    veh=0.08,
)


class RoundWeights(NamedTuple):
    """One trip's weights on the basis, as `PooledPosterior.table` takes them."""

    known: Floats
    exposure: Floats
    mixing: Floats
    scale: float


class Quantity(Protocol):
    context_sd: Floats

    def prior(self, network: Network, roads: RoadFeatures) -> PooledPrior: ...

    def weights(self, conditions: Conditions, weather: Floats, hours: Floats) -> RoundWeights: ...


def _prior(
    roads: RoadFeatures, basis: Floats, physics: Floats, usual: Floats, signal_noise: Floats
) -> PooledPrior:
    """The physics is the mean. The first trips mostly decide how much of the usual pattern a town shows."""
    features = np.empty((len(physics), 1 + len(roads.features)), dtype=np.float32)
    for column, values in enumerate([physics, *(feature.values for feature in roads.features)]):
        features[:, column] = values
    pattern = np.append(0.0, usual) * T["pat"]
    own_sd = np.array([T["base"], *(T["own"] * feature.sd for feature in roads.features)])
    offsets = (
        T["o1"]
        + T["o2"] * physics
        + T["o3"] * signal_noise
        + T["o4"] * roads.stop
        + T["o5"] * roads.doubtful_turn * roads.stop
        + 0.002 * physics**2
    )
    noise = [
        np.full(len(physics), 0.03),
        0.08 * roads.drag,
        0.003 * physics**2,
        signal_noise,
        0.4 * roads.doubtful_turn * roads.stop,
    ]
    return PooledPrior(
        basis,
        features,
        np.diag(own_sd**2) + np.outer(pattern, pattern),
        offsets,
        np.column_stack(noise),
        T["rs"],
    )


class Energy:
    """The loss. Its basis is the sums of the physics, and then the usual delay in seconds."""

    @property
    def context_sd(self):
        return np.array([T["heat"], T["heat"], T["heat"], 700, T["pc"], 0.3, *[T["hq"]] * N_HOUR_TERMS])

    def __init__(self, vehicle: Vehicle) -> None:
        self._vehicle = vehicle

    def prior(self, network: Network, roads: RoadFeatures) -> PooledPrior:
        sums, weights = physics_sums(network, self._vehicle), loss_weights(self._vehicle, 0.0)
        delay_s = UNIT_S * sum(feature.time * feature.values for feature in roads.features)
        usual = np.array([feature.energy for feature in roads.features])
        physics = sums @ weights / _unit_wh(weights)
        return _prior(
            roads, np.column_stack([sums, delay_s]), physics, usual, roads.signal * (0.2 + roads.stop)
        )

    def weights(self, conditions: Conditions, weather: Floats, hours: Floats) -> RoundWeights:
        loss = loss_weights(conditions.vehicle, conditions.payload_kg)
        unit_wh = _unit_wh(loss)
        physics, watt, usual = np.zeros((3, N_SUMS + 1))
        physics[:N_SUMS], watt[TIME:] = loss / unit_wh, 1 / 3600 / unit_wh
        usual[:N_SUMS], usual[N_SUMS] = physics[:N_SUMS], 1 / UNIT_S
        climate = climate_power_w(weather) * watt
        mixing = np.empty((N_WEATHER_TERMS + 2 + N_HOUR_TERMS, N_SUMS + 1))
        mixing[:N_WEATHER_TERMS] = weather[:, None] * watt
        # Cold air, tyres and cells raise the loss itself; and a payload may cost more than its physics.
        mixing[N_WEATHER_TERMS] = weather[0] * physics
        mixing[N_WEATHER_TERMS + 1] = conditions.payload_kg / conditions.mass_kg * usual
        mixing[-N_HOUR_TERMS:] = hours[:, None] * usual
        return RoundWeights(physics + climate, usual + T["ex"] * climate, mixing, unit_wh)


def _unit_wh(weights: Floats) -> float:
    # A vehicle without any resistance still needs a unit.
    return max(float(weights @ _UNIT_SUMS), 0.01)


class Time:
    """Travel time. Its basis is the time at the limit and the usual delay."""

    context_sd = np.array([0.05, 0.05, *[0.15] * N_HOUR_TERMS, *[0.4] * N_HOUR_TERMS])

    def prior(self, network: Network, roads: RoadFeatures) -> PooledPrior:
        free = network.length_m / network.speed_kph * 3.6 / UNIT_S
        delay = sum(feature.time * feature.values for feature in roads.features)
        usual = np.array([feature.time for feature in roads.features])
        return _prior(roads, np.column_stack([free, delay]), free, usual, 3 * roads.signal)

    def weights(self, conditions: Conditions, weather: Floats, hours: Floats) -> RoundWeights:
        free, delay = np.eye(2)
        load = conditions.payload_kg / conditions.mass_kg
        mixing = np.vstack(
            [np.outer([weather[1], load], free + delay), np.outer(hours, free), np.outer(hours, delay)]
        )
        return RoundWeights(free, free + delay, mixing, UNIT_S)
