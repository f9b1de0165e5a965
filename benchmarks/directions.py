"""Our directions beside OSRM's, on the random trips where both take the same roads.

python benchmarks/directions.py [--show]
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import shapely
from harness import data_folder, print_table
from osrm_peer import Osrm

import waylore as wl

TRIPS, SAME_PLACE_M, SAME_LINE_M = 600, 40, 8
SILENT = ("depart", "arrive", "new name", "exit roundabout", "exit rotary", "notification")
ROUNDABOUTS = ("roundabout", "rotary", "roundabout turn")


def side(modifier):
    return modifier.split()[-1]


def compare(ours, theirs, in_metres, counts):
    """Each manoeuvre is (type, modifier, exit, lon, lat, name). Names that merely change are left out."""
    for one, other, label in ((theirs, ours, "theirs"), (ours, theirs, "ours")):
        places = in_metres([each[3:5] for each in other])
        for step in one:
            if step[0] in SILENT or (step[1] == "straight" and step[0] not in ROUNDABOUTS):
                continue
            gaps_m = np.hypot(*(places - in_metres([step[3:5]])).T)
            twin = other[gaps_m.argmin()] if gaps_m.min() < SAME_PLACE_M else None
            is_turn = step[1] in ("left", "right", "sharp left", "sharp right", "uturn")
            counts[label] += 1
            counts[label, "found"] += twin is not None
            counts[label, "turns"] += is_turn
            counts[label, "turns found"] += is_turn and twin is not None
            if twin and label == "theirs":
                if step[0] in ROUNDABOUTS:
                    counts["roundabouts"] += 1
                    counts["same exit"] += twin[2] == step[2]
                    agrees = twin[2] == step[2]
                else:
                    counts["pairs"] += 1
                    counts["same type"] += twin[0] == step[0]
                    counts["same side"] += (agrees := side(twin[1] or "none") == side(step[1]))
            if "--show" in sys.argv and (twin is None or (label == "theirs" and not agrees)):
                print(label, step, twin and twin[:3])


def measure(name):
    path, counts = data_folder() / "osm" / f"{name}.osm.pbf", Counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        wl.Fleet.create(Path(folder, "db"), path, flat=True) as fleet,
    ):
        network, rng = fleet.network, np.random.default_rng(0)
        scale = 111_195 * np.array([np.cos(np.radians(network.lat.mean())), 1])

        def in_metres(lon_lats):
            return np.array(lon_lats) * scale

        routes = []
        for node in rng.choice(network.n_nodes, TRIPS):
            near = np.flatnonzero(
                np.hypot(network.lat - network.lat[node], network.lon - network.lon[node]) < 0.04
            )
            ends = [(network.lat[each] + 1e-4, network.lon[each]) for each in (node, rng.choice(near))]
            routes += fleet.routes([wl.RouteRequest(*ends, objective="time", explore=False, steps=True)])
    routes = [route for route in routes if not isinstance(route, Exception)]
    options = {"steps": True, "overview": "full", "geometries": "geojson"}
    with Osrm(path) as osrm:
        requests = [
            {"coordinates": [(each.lon, each.lat) for each in route.waypoints]} | options for route in routes
        ]
        answers = osrm.answers("Route", requests)
    for route, answer in zip(routes, answers, strict=True):
        if answer is None:
            continue
        lines = route.geometry["coordinates"], answer["routes"][0]["geometry"]["coordinates"]
        if (
            shapely.hausdorff_distance(*(shapely.linestrings(in_metres(line)) for line in lines))
            < SAME_LINE_M
        ):
            ours = [
                (each.type, each.modifier, each.exit, each.lon, each.lat, each.name) for each in route.steps
            ]
            theirs = [
                (m["type"], m.get("modifier"), m.get("exit"), *m["location"], step["name"])
                for step in answer["routes"][0]["legs"][0]["steps"]
                for m in [step["maneuver"]]
            ]
            counts.update({"trips": 1, "our steps": len(ours), "their steps": len(theirs)})
            compare(ours, theirs, in_metres, counts)
    return counts


if __name__ == "__main__":
    columns = {name: measure(name) for name in ("heidelberg", "porto", "liechtenstein")}
    shares = {
        "Our steps, over OSRM's": ("our steps", "their steps"),
        "OSRM's turns that we tell": (("theirs", "turns found"), ("theirs", "turns")),
        "All its manoeuvres that we tell": (("theirs", "found"), "theirs"),
        "Our manoeuvres that it tells": (("ours", "found"), "ours"),
        "Same side": ("same side", "pairs"),
        "Same type": ("same type", "pairs"),
        "Same roundabout exit": ("same exit", "roundabouts"),
    }
    rows = [
        [label, *(f"{c[part] / c[whole]:.1%}" for c in columns.values())]
        for label, (part, whole) in shares.items()
    ]
    print_table(["", *columns], [["Trips", *(str(c["trips"]) for c in columns.values())], *rows])
