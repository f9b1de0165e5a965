"""The hierarchy beside RoutingKit, and energy routes beside RouteE Compass, on one core.

WAYLORE_DATA=... python benchmarks/peers.py
"""

import logging
import time
import tomllib
from functools import partial

import numpy as np
from harness import CITIES, city, installed, print_table, random_trips, time_each, vector_instructions

import waylore as wl
from waylore.routing.turn_graph import turn_origins
from waylore.search.dissection import dissection_order
from waylore.search.graph import strong_parts
from waylore.search.hierarchy import contract
from waylore.search.metric import customise_totals
from waylore.search.rows import TOTALS, as_rows
from waylore.search.table import SeedSets, table_blocks

MATRIX_SIDE = 200


def timed_ms(function, *arguments, **keywords):
    start = time.process_time()
    result = function(*arguments, **keywords)
    return result, (time.process_time() - start) * 1e3


class Ours:
    def __init__(self, network, roads):
        edge, turns = roads.graph.arc_item, roads.turn_graph
        order = dissection_order(network.n_nodes, network.tail[edge], network.head[edge])
        self.hierarchy = contract(turns.first, turns.onto, order)

    def customise(self, costs):
        self.metric = customise_totals(self.hierarchy, as_rows(costs[:, None], TOTALS))

    def matrix(self, vertices):
        ends = SeedSets(np.arange(len(vertices) + 1), vertices, as_rows(np.zeros((len(vertices), 1)), TOTALS))
        return np.concatenate([cells[..., 0] for _, cells in table_blocks(self.metric, ends, ends)])


class RoutingKit:
    def __init__(self, network, roads):
        import pyroutingkit

        turns, self.hierarchy = roads.turn_graph, pyroutingkit.CCH()
        node = network.head[turns.edge]
        arrays = (
            *np.uint32([turn_origins(turns), turns.onto]),
            *np.float32([network.lat[node], network.lon[node]]),
        )
        self.hierarchy.build_topology(*arrays, len(node))

    def customise(self, costs):
        self.hierarchy.customize_weights(costs.astype(np.uint32))

    def matrix(self, vertices):
        return self.hierarchy.distances_many_to_many(np.uint32(vertices), np.uint32(vertices))


def hierarchies(network, kinds):
    """Both get the same turn graph, and whole metres."""
    roads = wl.Router(network, wl.Vehicle.preset("car")).roads
    turns, figures, matrices = roads.turn_graph, {}, []
    costs = np.ceil(network.length_m[turns.edge[turns.onto]])
    part = strong_parts(len(turns.edge), turn_origins(turns), turns.onto)
    ends = np.random.default_rng(0).choice(np.flatnonzero(part == np.bincount(part).argmax()), MATRIX_SIDE)
    for name, kind in kinds.items():
        search, figures[f"Order and contract, ms: {name}"] = timed_ms(kind, network, roads)
        _, figures[f"Customise, ms: {name}"] = timed_ms(search.customise, costs)
        matrix, figures[f"{MATRIX_SIDE} by {MATRIX_SIDE} costs, ms: {name}"] = timed_ms(search.matrix, ends)
        matrices.append(np.ravel(matrix))
    assert np.array_equal(matrices[0], matrices[-1]), "The two searches disagree."
    return figures


def compass_player():
    from nrel.routee.compass import CompassApp, package_root

    logging.disable(logging.INFO)
    path = package_root() / "resources" / "downtown_denver_example" / "osm_default_energy.toml"
    config = tomllib.loads(path.read_text())
    # Only the shape, as from waylore. Its default output also lists every edge's state.
    config["plugin"]["output_plugins"][1]["route"] = "wkt"
    app = CompassApp.from_dict(config, path)
    weights = {"trip_energy_electric": 1, "trip_time": 0, "trip_distance": 0}
    common = {"model_name": "2017_CHEVROLET_Bolt", "weights": weights}

    def play(network, trips):
        ends = [[network.lon[a], network.lat[a], network.lon[b], network.lat[b]] for a, b in trips]
        names = "origin_x", "origin_y", "destination_x", "destination_y"
        queries = [common | dict(zip(names, values, strict=True)) for values in ends]
        results = app.run(queries, {"parallelism": 1})
        assert sum("error" in result for result in results) < len(trips) / 10, "Compass finds too few routes."

    return play


def play_router(router, explore, trips):
    """Like Compass, it starts from coordinates and ends with the route's energy and shape."""
    lat, lon = router.network.lat, router.network.lon
    routes = [router.route((lat[a], lon[a]), (lat[b], lon[b]), explore=explore) for a, b in trips]
    return [(route.energy_wh, route.points) for route in routes]


def energy_routes():
    network = wl.read_network("demo")
    router = wl.Router(network, wl.Vehicle.preset("car"), seed=0)
    players = {
        "waylore, best known route": (partial(play_router, router, False), 500),
        "waylore, exploring": (partial(play_router, router, True), 500),
    }
    if installed("nrel.routee.compass"):
        players["RouteE Compass"] = partial(compass_player(), network), 100
    return time_each(players, partial(random_trips, router.connected_nodes))


def main():
    kinds = {"waylore": Ours} | ({"pyroutingkit": RoutingKit} if installed("pyroutingkit") else {})
    networks = [city(name) for name in CITIES]
    hierarchies(networks[0], kinds)  # Loads the compiled code.
    figures = [hierarchies(network, kinds) for network in networks]
    print(f"The hierarchy. {vector_instructions()}\n")
    rows = [[name, *(f"{column[name]:,.1f}" for column in figures)] for name in sorted(figures[0])]
    print_table(["", *(name.title() for name in CITIES)], rows)
    print("\nEnergy routes in downtown Denver, from coordinates to a shape.\n")
    print_table(["", "µs per route"], [[name, f"{us:,.0f}"] for name, us in energy_routes().items()])


if __name__ == "__main__":
    main()
