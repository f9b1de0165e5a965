"""Small hilly maps, and routers whose error is simple enough to check by hand."""

import dataclasses

import numpy as np

from waylore.charging.stations import Station
from waylore.energy.vehicle import Vehicle
from waylore.roads.build import Shapes, build_network
from waylore.roads.geometry import point_at
from waylore.routing.edge_model import EdgeMoments
from waylore.routing.router import Router

VAN = Vehicle.preset("van")


def roads(heights_m, links, **columns):
    """Nodes on a ring. A link is (a, b, km, kph, height in its middle or None), and runs both ways."""
    angle = 2 * np.pi * np.arange(len(heights_m)) / len(heights_m) + 0.3
    lat, lon = 45 + 0.05 * np.sin(angle), 7 + 0.07 * np.cos(angle)
    edges = [edge for a, b, *rest in links for edge in ((a, b, *rest), (b, a, *rest))]
    shape = [
        point
        for a, b, _, _, middle_m in edges
        for point in (
            (lat[a], lon[a], heights_m[a]),
            (
                (lat[a] + lat[b]) / 2,
                (lon[a] + lon[b]) / 2,
                (heights_m[a] + heights_m[b]) / 2 if middle_m is None else middle_m,
            ),
            (lat[b], lon[b], heights_m[b]),
        )
    ]
    tail, head, length_km, speed_kph, _ = zip(*edges, strict=True)
    return build_network(
        lat=lat,
        lon=lon,
        elevation_m=heights_m,
        tail=tail,
        head=head,
        length_m=1000 * np.array(length_km),
        speed_kph=speed_kph,
        reverse=np.arange(len(edges)) ^ 1,
        shapes=Shapes(np.arange(0, len(shape) + 1, 3), *np.array(shape).T),
        **columns,
    )


def line(*lengths_km):
    """A flat road through nodes 0, 1, 2 and so on."""
    links = [(node, node + 1, km, 60, None) for node, km in enumerate(lengths_km)]
    return roads([0] * (len(lengths_km) + 1), links)


def at_node(network, node, power_kw, label=None):
    return Station(label or f"node {node}", network.lat[node], network.lon[node], power_kw)


def on_edge(network, edge, fraction, power_kw):
    return Station(f"edge {edge} at {fraction}", *point_at(network, edge, fraction)[:2], power_kw)


class SureRouter(Router):
    """Knows every energy exactly."""

    def profile(self, route):
        profile = super().profile(route)
        return profile._replace(sd_wh=0 * profile.sd_wh)

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        moments = self._models.energy.moments
        self._models.energy.moments = lambda *asked: EdgeMoments(
            *np.multiply(moments(*asked), [[1], [0], [0]])
        )


def random_world(seed):
    """A network, a van with a small battery, stations, and the keywords of a trip from node 0 to node 3."""
    rng = np.random.default_rng(seed)
    heights_m = rng.uniform(0, 900, 6)
    pairs = [(node, (node + 1) % 6) for node in range(6)] + [(1, 4), (0, 2)]
    links = [
        (a, b, rng.uniform(9, 25), rng.choice([40, 70, 110]), rng.choice([None, rng.uniform(0, 1300)]))
        for a, b in pairs
    ]
    network = roads(heights_m, links)
    curves = [None, ((0, 20), (20, 40), (50, 40), (100, 4)), ((0, 50), (100, 5))]
    van = dataclasses.replace(VAN, battery_kwh=rng.uniform(7, 14), charge_curve=curves[seed % 3])
    stations = [
        at_node(network, rng.choice([0, 1, 2]), rng.choice([7, 22, 50])),
        at_node(network, rng.choice([3, 4, 5]), rng.choice([7, 22, 50])),
        on_edge(network, 2 * rng.integers(6), round(rng.uniform(0.1, 0.9), 2), rng.choice([7, 22, 50])),
    ]
    trip = {"soc_percent": rng.uniform(30, 100), "arrival_soc_percent": rng.choice([0, 0, 40])}
    return network, van, stations, trip
