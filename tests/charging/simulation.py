"""Plans driven in a world that the router does not know.

`python -m tests.charging.simulation` prints the table of docs/charging.md.
"""

import dataclasses
import os
from pathlib import Path

import numpy as np

from waylore.charging.constraints import NotEnoughCharge
from waylore.charging.planner import TripPlanner
from waylore.charging.stations import Station
from waylore.energy.physics import potential_wh, stretch_energy_wh
from waylore.energy.vehicle import Vehicle
from waylore.roads.read import read_network
from waylore.routing.router import Router

VAN = dataclasses.replace(Vehicle.preset("van"), battery_kwh=30)


def read_andorra(data):
    return read_network(data / "osm/andorra.osm.pbf", elevation=sorted(data.glob("elevation/N42E001*")))


class World:
    """The true van is heavier and recovers less, and roads differ by class and one by one.

    Each trip has a factor of its own on all losses, with a deviation of 8%, and each traversal one of 20%.
    """

    def __init__(self, network, seed):
        self.network, self.rng = network, np.random.default_rng(seed)
        self.van = dataclasses.replace(
            VAN, mass_kg=2500, rolling_coefficient=0.0125, regen_efficiency=0.58, auxiliary_w=1800
        )
        by_class = self.rng.lognormal(0, 0.08, 9)[network.road_class]
        self.factor = by_class * self.rng.lognormal(0, 0.15, network.n_edges)

    def steps_wh(self, route, trip_factor):
        """The energy of each step of the route's shape, and the part of the route that it belongs to."""
        points, part, step_m = route.tracer.trace(route.edges, route.starts, route.fractions)
        rise_m, edges = np.diff(points[:, 2]), route.edges[part]
        climb_wh = potential_wh(self.van.mass_kg, rise_m)
        loss_wh = stretch_energy_wh(self.van, step_m, rise_m, self.network.speed_kph[edges]) - climb_wh
        noise = self.rng.normal(1, 0.2, len(route.edges))[part]
        return climb_wh + loss_wh * self.factor[edges] * noise * trip_factor, part

    def trip_factor(self):
        return self.rng.normal(1, 0.08)

    def lowest_percent(self, plan):
        """Drive the plan once, charging up to the levels that it names."""
        full_wh, factor = 1000 * VAN.battery_kwh, self.trip_factor()
        levels = [plan.charge.start_soc_percent, *(stop.departure_soc_percent for stop in plan.stops)]
        charge_wh, lowest_wh = 0.0, full_wh
        for drive, level in zip(plan.drives, levels, strict=True):
            charge_wh = max(charge_wh, full_wh * level / 100)
            if len(drive.edges):
                unbounded_wh = charge_wh - np.cumsum(self.steps_wh(drive, factor)[0])
                along_wh = unbounded_wh - np.maximum.accumulate(np.maximum(unbounded_wh - full_wh, 0))
                charge_wh, lowest_wh = along_wh[-1], min(lowest_wh, along_wh.min())
        return 100 * lowest_wh / full_wh


def planner_in(world, trips_learned):
    network, rng = world.network, world.rng
    router = Router(network, VAN, seed=0)
    sites = rng.choice(router.connected_nodes, 25, replace=False)
    stations = [Station(str(at), network.lat[at], network.lon[at], rng.choice([22, 50, 150])) for at in sites]
    for _ in range(trips_learned):
        route = router.route(*rng.choice(router.connected_nodes, 2, replace=False))
        steps_wh, part = world.steps_wh(route, world.trip_factor())
        router.observe(route, np.bincount(part, steps_wh))
    return TripPlanner(router, stations, seed=0)


def tight_plans(planner, rng, count):
    """Trips and rounds that begin with too little for comfort: every second one with the least that does."""
    for index in range(count):
        origin, *via = rng.choice(planner.router.connected_nodes, rng.integers(2, 5), replace=False)
        trip = {"via": via, "round_trip": True} if len(via) > 1 else {"destination": via[0]}
        try:
            yield planner.plan(origin, soc_percent=0 if index % 2 else rng.uniform(11, 30), **trip)
        except NotEnoughCharge as error:
            if error.needed_soc_percent is not None:
                yield planner.plan(origin, soc_percent=error.needed_soc_percent, **trip)


def simulate(network, trips_learned, plans, seed, drives=20):
    """Per plan: its stops, the probability that it claims, and the share of drives that kept the reserve."""
    world = World(network, seed)
    return np.array(
        [
            (
                len(plan.stops),
                plan.charge.reserve_probability,
                np.mean([world.lowest_percent(plan) >= 10 for _ in range(drives)]),
            )
            for plan in tight_plans(planner_in(world, trips_learned), world.rng, plans)
        ]
    )


if __name__ == "__main__":
    andorra = read_andorra(Path(os.environ["WAYLORE_DATA"]))
    print("| Trips learned | Plans | With stops | Probability claimed | Reserve kept | In the worst world |")
    print("|---|---|---|---|---|---|")
    for learned in (0, 30, 300):
        worlds = [simulate(andorra, learned, 60, seed) for seed in range(5)]
        stops, claimed, kept = np.concatenate(worlds).T
        worst = min(world[:, 2].mean() for world in worlds)
        figures = f"{claimed.mean():.1%} | {kept.mean():.1%} | {worst:.1%}"
        print(f"| {learned} | {len(stops)} | {np.count_nonzero(stops)} | {figures} |")
