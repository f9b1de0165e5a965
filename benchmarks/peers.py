"""Fixed-cost queries beside RoutingKit, and energy routes beside RouteE Compass, on one core.

WAYLORE_DATA=... python benchmarks/peers.py
"""

import logging
import time
import tomllib
from functools import partial

import numpy as np
from harness import CITIES, city, installed, print_table, random_trips, time_each, vector_instructions

import waylore as wl
from waylore.search.finder import PathFinder
from waylore.search.graph import plain_graph, strong_parts

MATRIX_SIDE = 200


def timed_ms(function, *arguments, **keywords):
    start = time.process_time()
    result = function(*arguments, **keywords)
    return result, (time.process_time() - start) * 1e3


def our_fixed(network, costs):
    graph = plain_graph(network.n_nodes, network.tail, network.head)
    fixed = PathFinder(graph).fixed(costs, prepare=True)

    def matrix(nodes):
        places = [(node, 0.0) for node in nodes]
        return fixed.matrix(places, places)[0]

    return lambda origin, destination: fixed.path((origin, 0.0), (destination, 0.0)), matrix


def routingkit_fixed(network, costs):
    import pyroutingkit

    hierarchy = pyroutingkit.CCH()
    arrays = *np.uint32([network.tail, network.head]), *np.float32([network.lat, network.lon])
    hierarchy.build_topology(*arrays, network.n_nodes)
    hierarchy.customize_weights(costs.astype(np.uint32))
    return hierarchy.query, lambda nodes: hierarchy.distances_many_to_many(np.uint32(nodes), np.uint32(nodes))


def query_each(query, trips):
    for trip in trips:
        query(*trip)


def fixed_costs(network, searches):
    """Both get the same graph, without turn restrictions, and whole centimetres."""
    costs = np.ceil(network.length_m * 100)
    part = strong_parts(network.n_nodes, network.tail, network.head)
    nodes = np.flatnonzero(part == np.bincount(part).argmax())
    stations = np.random.default_rng(0).choice(nodes, MATRIX_SIDE).tolist()
    figures, matrices = {}, []
    for name, make in searches.items():
        (query, matrix), build_ms = timed_ms(make, network, costs)
        query_us = time_each({name: (partial(query_each, query), 1000)}, partial(random_trips, nodes))[name]
        matrices.append(np.reshape(matrix(stations), (MATRIX_SIDE, MATRIX_SIDE)))
        figures[f"Set-up, ms: {name}"] = build_ms
        figures[f"One path, µs: {name}"] = query_us
        figures[f"{MATRIX_SIDE} by {MATRIX_SIDE} costs, ms: {name}"] = timed_ms(matrix, stations)[1]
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
    searches = {"waylore": our_fixed} | (
        {"pyroutingkit": routingkit_fixed} if installed("pyroutingkit") else {}
    )
    networks = [city(name) for name in CITIES]
    fixed_costs(networks[0], searches)  # Loads the compiled code.
    figures = [fixed_costs(network, searches) for network in networks]
    print(f"Fixed costs. {vector_instructions()}\n")
    rows = [[name, *(f"{column[name]:,.1f}" for column in figures)] for name in sorted(figures[0])]
    print_table(["", *(name.title() for name in CITIES)], rows)
    print("\nEnergy routes in downtown Denver, from coordinates to a shape.\n")
    print_table(["", "µs per route"], [[name, f"{us:,.0f}"] for name, us in energy_routes().items()])


if __name__ == "__main__":
    main()
