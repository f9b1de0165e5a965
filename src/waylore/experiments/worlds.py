"""Road worlds: the true mean and deviation of energy and time on every edge. Only a simulation reads them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from waylore.arrays import Floats, Ints
from waylore.checks import indices, per_item, positive
from waylore.energy.physics import edge_energy_wh, edge_rise_m, potential_wh, travel_time_s
from waylore.energy.vehicle import Vehicle
from waylore.experiments.streams import stream
from waylore.kernels.compiled import kernel
from waylore.kernels.keyed_random import normal
from waylore.roads.geometry import METRES_PER_DEGREE
from waylore.roads.network import ROAD_CLASSES, Network
from waylore.routing.per_edge import LEAST_SD, NOISE_SD_SHARE, PRIOR_SD_SHARE
from waylore.routing.route import Route

_SPEED_SD_SHARE = 0.15
_CRAWL_KPH = 1.0
# How freely each road class flows, as a share of its limit.
_FLOW = np.array([0.95, 0.9, 0.85, 0.82, 0.78, 0.7, 0.62, 0.8, 0.8])


@dataclass(frozen=True, eq=False)
class RoadWorld:
    """Energy is net battery energy, with the change in height left in."""

    network: Network
    vehicle: Vehicle
    energy_wh: Floats
    energy_sd_wh: Floats
    time_s: Floats
    time_sd_s: Floats

    def __post_init__(self) -> None:
        for name in ("energy_wh", "energy_sd_wh", "time_s", "time_sd_s"):
            values = per_item(getattr(self, name), name, self.network.n_edges)
            if name != "energy_wh":
                positive(values, name, or_zero=name != "time_s")
            object.__setattr__(self, name, values)

    @cached_property
    def rows(self) -> Floats:
        """Per edge: mean energy, its deviation, and the mean and deviation of the logarithm of time."""
        variance = np.log1p((self.time_sd_s / self.time_s) ** 2)
        log_time = np.log(self.time_s) - variance / 2
        return np.column_stack([self.energy_wh, self.energy_sd_wh, log_time, np.sqrt(variance)])

    def drive(self, route: Route | ArrayLike, key: int) -> tuple[Floats, Floats]:
        """One trip's energy and time on each edge of a route, or on bare edges. The key fixes the noise.

        Energy is Gaussian. Time is log-normal, which keeps it positive.
        """
        edges = indices(route.edges if isinstance(route, Route) else route, "edges", self.network.n_edges)
        samples = sample_edges(self.rows, edges, stream(int(key)))
        if isinstance(route, Route):
            samples *= route.fractions
        return samples[0], samples[1]


@kernel
def sample_edges(rows: Floats, edges: Ints, key: int) -> Floats:
    samples = np.empty((2, len(edges)))
    for index in range(len(edges)):
        edge = edges[index]
        samples[0, index] = rows[edge, 0] + rows[edge, 1] * normal(key, 2 * edge)
        samples[1, index] = np.exp(rows[edge, 2] + rows[edge, 3] * normal(key, 2 * edge + 1))
    return samples


def lift_wh(network: Network, vehicle: Vehicle) -> Floats:
    """The potential energy gained on each edge."""
    return potential_wh(vehicle.mass_kg, edge_rise_m(network))


def prior_world(network: Network, vehicle: Vehicle, seed: int = 0) -> RoadWorld:
    """Means drawn from the thesis's prior around the physics, with its noise.

    The rare draw in which an edge would yield more energy than its descent holds is raised to that limit.
    """
    rng = np.random.default_rng(seed)
    physics_wh, limit_s = edge_energy_wh(network, vehicle), travel_time_s(network.length_m, network.speed_kph)
    energy_wh = rng.normal(physics_wh, PRIOR_SD_SHARE * np.abs(physics_wh) + LEAST_SD)
    return RoadWorld(
        network,
        vehicle,
        np.maximum(energy_wh, lift_wh(network, vehicle)),
        NOISE_SD_SHARE * np.abs(physics_wh) + LEAST_SD,
        np.maximum(rng.normal(limit_s, PRIOR_SD_SHARE * limit_s), limit_s / 10),
        NOISE_SD_SHARE * limit_s,
    )


def speed_world(network: Network, vehicle: Vehicle, speed_kph: Floats) -> RoadWorld:
    """The physics at the given mean speeds, which vary by 15% from one trip to the next."""
    speed_kph = np.maximum(speed_kph, _CRAWL_KPH)
    # Three Gauss-Hermite nodes give the moments of a smooth function of a Gaussian speed.
    factors = 1 + _SPEED_SD_SHARE * np.sqrt(3) * np.array([-1.0, 0.0, 1.0])
    weights = np.array([[1], [4], [1]]) / 6
    energies = np.array([edge_energy_wh(network, vehicle, speed_kph * factor) for factor in factors])
    energy_wh = (weights * energies).sum(axis=0)
    variance = (weights * (energies - energy_wh) ** 2).sum(axis=0)
    sd_wh = np.sqrt(variance + (NOISE_SD_SHARE * energy_wh) ** 2) + LEAST_SD
    time_s = travel_time_s(network.length_m, speed_kph)
    return RoadWorld(network, vehicle, energy_wh, sd_wh, time_s, _SPEED_SD_SHARE * time_s)


def misspecified_world(network: Network, vehicle: Vehicle, seed: int = 0) -> RoadWorld:
    """Learners assume the speed limits, while each edge really flows at 20% to 120% of its limit."""
    share = 0.2 + np.random.default_rng(seed).beta(2, 2, network.n_edges)
    return speed_world(network, vehicle, share * network.speed_kph)


def town_world(network: Network, vehicle: Vehicle, seed: int = 0) -> RoadWorld:
    """A truth that departs from the physics as towns do: jams, red lights, junctions and rough roads."""
    rng = np.random.default_rng(seed)
    jam = _jams(network, rng)
    speed_kph = network.speed_kph * _FLOW[network.road_class] * (1 - 0.55 * jam)
    cruise = speed_world(network, vehicle, speed_kph * rng.lognormal(0, 0.08, network.n_edges))

    biggest = np.full(network.n_nodes, len(ROAD_CLASSES))
    np.minimum.at(biggest, network.head, network.road_class)
    is_junction = np.bincount(network.head, minlength=network.n_nodes)[network.head] > 2
    gives_way = is_junction & (network.road_class > biggest[network.head])
    # Where the map marks no lights, they stand where main roads cross.
    is_main = network.road_class <= ROAD_CLASSES.index("tertiary")
    main_roads = np.bincount(network.head[is_main], minlength=network.n_nodes)[network.head]
    lights = network.signals if network.signals.any() else (main_roads > 2) & (biggest[network.head] > 1)
    red = lights * rng.beta(3, 3, network.n_edges)
    stops = red + (lights == 0) * (0.7 * gives_way + 0.15 * is_junction) + jam * network.length_m / 120
    wait_s = 20 * red + 4 * stops

    kinetic_wh = vehicle.mass_kg * (network.speed_kph / 3.6 * 0.8) ** 2 / 2 / 3600
    stop_wh = kinetic_wh * (1 / vehicle.drive_efficiency - vehicle.regen_efficiency)
    # Both directions of a road share its surface.
    road = np.where(network.reverse < 0, network.n_edges, network.reverse).clip(
        max=np.arange(network.n_edges)
    )
    roughness = rng.lognormal(0, 0.12, network.n_edges)[road]
    lift = lift_wh(network, vehicle)
    loss_wh = (cruise.energy_wh - lift) * roughness + stops * stop_wh + wait_s * vehicle.auxiliary_w / 3600
    stop_sd = 0.5 * np.sqrt(stops)
    return RoadWorld(
        network,
        vehicle,
        loss_wh + lift,
        np.hypot(cruise.energy_sd_wh, stop_sd * stop_wh),
        cruise.time_s + wait_s,
        np.hypot(cruise.time_sd_s, 0.6 * wait_s),
    )


def _jams(network: Network, rng: np.random.Generator) -> Floats:
    """Congestion from 0 to 1 on each edge, in patches some 500 m across."""
    east = network.lon * np.cos(np.radians(network.lat.mean()))
    places_m = METRES_PER_DEGREE * np.column_stack([east, network.lat])
    centres = places_m[rng.choice(network.n_nodes, 1 + network.n_nodes // 150, replace=False)]
    distance_m = KDTree(centres).query((places_m[network.tail] + places_m[network.head]) / 2)[0]
    jam: Floats = np.exp(-((distance_m / 260) ** 2))
    return jam
