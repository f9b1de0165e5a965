"""A small grid of streets, and drives on it whose true roads and energies are known by construction."""

import numpy as np

from waylore.energy.vehicle import Vehicle
from waylore.roads.build import build_network
from waylore.roads.geometry import METRES_PER_DEGREE
from waylore.telemetry.trip import CHANNELS, Trip

VAN = Vehicle.preset("van")
START_S = 1_736_150_400.0  # 2025-01-06 08:00 UTC
BLOCK_M = 200.0
COLUMNS, ROWS = 41, 4


def position(east_m, north_m):
    return 1 + np.asarray(north_m) / METRES_PER_DEGREE, 30 + np.asarray(east_m) / METRES_PER_DEGREE


def grid(*, without=(), slope=None):
    """Two-way streets 200 m apart, less the directed edges in `without`, each a pair of (column, row)."""
    places = [(column, row) for row in range(ROWS) for column in range(COLUMNS)]
    number = {place: node for node, place in enumerate(places)}
    pairs = [
        (number[a], number[b])
        for a in places
        for b in ((a[0] + 1, a[1]), (a[0] - 1, a[1]), (a[0], a[1] + 1), (a[0], a[1] - 1))
        if b in number and (a, b) not in without
    ]
    east_m, north_m = np.array(places).T * BLOCK_M
    lat, lon = position(east_m, north_m)
    tail, head = np.array(pairs).T
    heights = None if slope is None else 1000 + slope * east_m
    return build_network(tail=tail, head=head, lat=lat, lon=lon, elevation_m=heights, length_m=BLOCK_M)


def corners(network, edges):
    """The (column, row) of every node that a path touches."""
    nodes = [network.tail[edges[0]], *network.head[edges]]
    return [(int(node % COLUMNS), int(node // COLUMNS)) for node in nodes]


def trip_of(time_s, east_m, north_m=0.0, *, vehicle="van-1", label="1", **channels):
    lat, lon = position(east_m, north_m)
    values = {"time_s": START_S + np.asarray(time_s), "lat": lat, "lon": lon, **channels}
    return Trip(vehicle, label, *(np.full(len(time_s), values.get(name, np.nan), float) for name in CHANNELS))


def steady(length_m=2000, **channels):
    """East along the southern street at 10 m/s. By default at 9 kW, which is 50 Wh a block."""
    time_s = np.arange(length_m // 10 + 1.0)
    return trip_of(time_s, 10 * time_s, **({"speed_kph": 36.0} | (channels or {"power_kw": 9.0})))


def surging(length_m=2000, slope=0.0, **labels):
    """The same at 5 to 15 m/s. Besides gaining speed and height, it takes 50 Wh a block."""
    time_s = np.arange(length_m // 10 + 1.0)
    turn = 2 * np.pi / 40
    speed_mps, acceleration = 10 + 5 * np.sin(turn * time_s), 5 * turn * np.cos(turn * time_s)
    east_m = 10 * time_s + 5 / turn * (1 - np.cos(turn * time_s))
    force_n = 900 + VAN.mass_kg * (0.893 * acceleration + 9.81 * slope)
    return trip_of(time_s, east_m, speed_kph=3.6 * speed_mps, power_kw=force_n * speed_mps / 1000, **labels)
