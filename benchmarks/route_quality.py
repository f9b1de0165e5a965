"""Would a driver accept the default routes? Beside the fastest routes, and beside OSRM's for a car.

    WAYLORE_DATA=... OSRM_PYTHON=... python benchmarks/route_quality.py [--pictures FOLDER] [MAP ...]

Both routers' turns are counted alike, from the shape: a change of direction of over 45 degrees within 30 m.
"""

import argparse
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import numpy as np
import osmium
from fleets import map_path, new_fleet, osrm_request, teach, trip_maker
from harness import print_table
from osrm_peer import Osrm
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

import waylore as wl
from waylore.roads.geometry import METRES_PER_DEGREE

MAPS = ["heidelberg", "porto", "lower-saxony-main-roads"]
N_TRIPS, N_LEARNED, STEP_M = 300, 200, 5.0
DEPARTURE = datetime(2025, 4, 8, 10)


def evenly(line):
    """A GeoJSON line as points in metres, `STEP_M` apart."""
    degrees = np.array(line["coordinates"])
    metres = degrees * [np.cos(np.radians(degrees[0, 1].round(1))), 1] * METRES_PER_DEGREE
    along_m = np.append(0, np.cumsum(np.hypot(*np.diff(metres, axis=0).T)))
    return np.column_stack([np.interp(np.arange(0, along_m[-1], STEP_M), along_m, axis) for axis in metres.T])


def count_turns(line):
    steps = np.diff(evenly(line) @ [1, 1j])
    is_turning = np.abs(np.angle(steps[6:] * steps[:-6].conj(), deg=True)) > 45
    return int(np.count_nonzero(np.diff(np.append(False, is_turning).astype(int)) == 1))


def share_in_common(line, other):
    return float(np.mean(KDTree(evenly(other)).query(evenly(line))[0] < STEP_M))


def parking_aisles(name):
    """From the map's own tags."""
    ways = osmium.FileProcessor(map_path(name), osmium.osm.WAY)
    return [way.id for way in ways if way.tags.get("service") == "parking_aisle"]


def turns_round(network, route):
    return bool((network.reverse[route.edges[:-1]] == route.edges[1:]).any())


def passes_aisle(network, route, aisles):
    """An aisle may lead to a trip's end, but not lie between two roads of the public network."""
    is_public = ~network.access_only
    ends = network.tail[is_public], network.head[is_public]
    graph = csr_array((np.ones(len(ends[0])), ends), (network.n_nodes,) * 2)
    part = connected_components(graph, connection="strong")[1]
    is_main = is_public & (part[np.stack([network.tail, network.head])] == np.bincount(part).argmax()).all(
        axis=0
    )
    edges = np.array(route.edges)
    through = np.flatnonzero(is_main[edges])
    return bool(len(through) and np.isin(network.edge_id[edges[through[0] : through[-1]]], aisles).any())


def answered(fleet, trips):
    rows = []
    for trip in trips:
        with suppress(wl.NoRoute):  # A few places lie behind a limit that bars a van.
            default = fleet.route(*trip, departure=DEPARTURE)
            rows.append(
                (trip, default, fleet.route(*trip, departure=DEPARTURE, objective="time", explore=False))
            )
    return rows


def acceptance(network, rows, aisles):
    _, routes, fastest = zip(*rows, strict=True)
    seconds, least_s = (np.array([route.duration_s for route in each]) for each in (routes, fastest))
    energy_wh, turns = (
        [sum(map(figure, each)) for each in (routes, fastest)]
        for figure in (lambda route: route.energy_wh, lambda route: count_turns(route.geometry))
    )
    on_aisles = [route for route in routes if np.isin(network.edge_id[route.edges], aisles).any()]
    return [
        f"{np.count_nonzero(seconds > least_s + np.maximum(least_s / 10, 60) + 1e-6)}",
        f"{1 - energy_wh[0] / energy_wh[1]:.1%}",
        f"{seconds.sum() / least_s.sum() - 1:.1%}",
        f"{turns[0] / turns[1]:.2f}",
        f"{np.mean([turns_round(network, route) for route in routes]):.1%}",
        f"{sum(passes_aisle(network, route, aisles) for route in on_aisles)}",
    ]


def beside(routes, theirs):
    pairs = [(ours, other) for ours, other in zip(routes, theirs, strict=True) if other]
    turns = np.sum(
        [[count_turns(ours.geometry), count_turns(other["geometry"])] for ours, other in pairs], axis=0
    )
    shares = [share_in_common(ours.geometry, other["geometry"]) for ours, other in pairs]
    length = sum(ours.length_m for ours, _ in pairs) / sum(other["distance"] for _, other in pairs)
    return [f"{length:.2f}", f"{turns[0] / turns[1]:.2f}", f"{np.mean(shares):.0%}"]


def draw_most_different(network, rows, theirs, path):
    from matplotlib import pyplot
    from matplotlib.collections import LineCollection

    cases = [
        (share_in_common(row[1].geometry, other["geometry"]), row, other)
        for row, other in zip(rows, theirs, strict=True)
        if other
    ]
    shapes = np.split(np.column_stack([network.shape_lon, network.shape_lat]), network.shape_start[1:-1])
    figure, axes = pyplot.subplots(2, 5, figsize=(25, 11), layout="constrained")
    for axis, (_, (trip, ours, fastest), other) in zip(
        axes.flat, sorted(cases, key=lambda case: case[0]), strict=False
    ):
        for line, colour, width in (
            (other["geometry"], "tab:red", 5),
            (fastest.geometry, "tab:blue", 3),
            (ours.geometry, "tab:green", 2),
        ):
            axis.plot(*np.array(line["coordinates"]).T, color=colour, linewidth=width)
        axis.plot(*trip[0][::-1], "ko")
        axis.set_aspect(1 / np.cos(np.radians(trip[0][0])), adjustable="datalim")
        axis.add_collection(
            LineCollection(shapes, colors="0.7", linewidths=1.6 / (1 + network.road_class), zorder=0),
            autolim=False,
        )
        figures = "{0.length_m:.0f} m, {0.duration_s:.0f} s, {0.energy_wh:.0f} Wh".format
        axis.set_title(
            f"{np.round(trip, 5).tolist()}\ngreen, default: {figures(ours)}\n"
            f"blue, fastest: {figures(fastest)}\n"
            f"red, OSRM: {other['distance']:.0f} m, {other['duration']:.0f} s"
        )
        axis.set_axis_off()
    figure.savefig(path, dpi=80)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("maps", nargs="*", default=MAPS)
    parser.add_argument("--pictures", type=Path, help="Draw the ten trips that differ most from OSRM's.")
    options, accepted, compared = parser.parse_args(), [], []
    for name in options.maps:
        with new_fleet(name) as fleet, Osrm(map_path(name)) as osrm:
            trips, aisles = trip_maker(fleet.network)(N_TRIPS, 0), parking_aisles(name)
            rows = answered(fleet, trips)
            answers = osrm.answers("Route", [osrm_request(*trip) for trip, _, _ in rows])
            theirs = [answer and answer["routes"][0] for answer in answers]
            compared += [
                [f"{name}, {kind}", *beside([row[column] for row in rows], theirs)]
                for column, kind in ((1, "default"), (2, "fastest"))
            ]
            if options.pictures:
                draw_most_different(fleet.network, rows, theirs, options.pictures / f"{name}.png")
            accepted.append([f"{name}, nothing learned", *acceptance(fleet.network, rows, aisles)])
            teach(fleet, N_LEARNED)
            accepted.append(
                [f"{name}, {N_LEARNED:,} trips", *acceptance(fleet.network, answered(fleet, trips), aisles)]
            )
    print_table(
        [
            "",
            "Over the cap",
            "Energy saved",
            "Time added",
            "Turns, times the fastest's",
            "Turn round",
            "Through an aisle",
        ],
        accepted,
    )
    print()
    print_table(["", "Length, times OSRM's", "Turns, times OSRM's", "Road in common"], compared)


if __name__ == "__main__":
    main()
