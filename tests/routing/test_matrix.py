from datetime import UTC, datetime

import numpy as np
import pytest

import waylore as wl
from tests.routing.test_driving_rules import random_rules
from tests.routing.towns import VAN, grid_town
from waylore.routing import matrix_metric
from waylore.routing.traffic import Traffic
from waylore.search.graph import Place

NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)


def awkward_town(rng):
    """With forbidden turns, low bridges, tolls, yards, and a corner that lorries may only deliver to."""
    plain = grid_town(5)
    corner = np.isin(plain.tail, [0, 1, 5, 6]) | np.isin(plain.head, [0, 1, 5, 6])
    return grid_town(
        5,
        forbidden=random_rules(plain, rng, 12),
        max_height_m=np.where(rng.random(plain.n_edges) < 0.08, 2.9, np.inf),
        toll=rng.random(plain.n_edges) < 0.08,
        access_only=np.tile(rng.random(plain.n_edges // 2) < 0.08, 2),
        hgv_access_only=corner,
    )


def random_places(rng, network):
    edges = rng.integers(network.n_edges, size=4)
    edges = [*edges, edges[0], network.reverse[edges[1]]]
    inside = [Place(network.n_nodes + int(edge), rng.uniform(0.05, 0.95)) for edge in edges]
    return [*rng.integers(network.n_nodes, size=4).tolist(), *inside]


@pytest.mark.parametrize("seed", range(26))
def test_each_cell_is_the_route_that_a_search_finds(seed):
    rng = np.random.default_rng(seed)
    network = awkward_town(rng)
    vehicle = wl.Vehicle.preset("truck") if seed % 2 else VAN
    router = wl.Router(network, vehicle, model="rectified" if seed == 4 else None)
    edges, all_day = (
        rng.integers(network.n_edges, size=8),
        NOON.timestamp() + np.repeat([[-9e3], [9e3]], 8, 1),
    )
    router.set_traffic(Traffic(edges, rng.choice([0.0, 9.0], 8), *all_day))
    options = {
        "objective": ["time", "energy", "distance"][seed % 3],
        "avoid": ["toll"] * (seed % 4 == 0),
        "departure": NOON,
        "payload_kg": 0 if seed == 4 else 300,
    }
    places = random_places(rng, network)
    clearance = router.roads.access.clearance(vehicle.size, vehicle.mass_kg, ())
    is_enclosed = clearance.usable & ~clearance.between()
    matrix = router.route_matrix(places[1:], places, **options)
    for row, column in np.ndindex(len(places) - 1, len(places)):
        try:
            route = router.route(places[1 + row], places[column], explore=False, **options)
            expected = route.energy_wh, route.duration_s, route.length_m
            inside = is_enclosed[route.edges]
            if len(inside) and (inside[1:] > inside[:-1]).sum() > (inside[-1] > inside[0]):
                continue  # A route may leave the area of one of its ends and come back. A matrix avoids that.
        except wl.NoRoute:
            expected = np.inf, np.inf, np.inf
        assert [values[row, column] for values in matrix] == pytest.approx(expected, rel=0.01, abs=0.01)
    assert np.isfinite(matrix.length_m).mean() > 0.2


def test_the_metric_is_kept_until_something_changes(monkeypatch):
    made, customise = [], matrix_metric._customise
    monkeypatch.setattr(matrix_metric, "_customise", lambda costing: made.append(1) or customise(costing))
    router = wl.Router(grid_town(4), VAN)

    def seconds(**options):
        return router.route_matrix([0], [15], objective="time", departure=NOON, **options).duration_s[0, 0]

    usual_s = seconds()
    assert (seconds(), len(made)) == (usual_s, 1)
    seconds(temperature_c=-5)
    assert len(made) == 2
    router.observe(router.route(0, 15, objective="time"), duration_s=2 * usual_s, departure=NOON)
    assert seconds() > usual_s
    exits = np.flatnonzero(router.network.tail == 0)
    router.set_traffic(Traffic(exits, np.zeros(2), np.zeros(2), np.full(2, 1e10)))
    assert seconds() == np.inf


def test_an_empty_matrix_and_one_that_is_too_large():
    router = wl.Router(grid_town(2), VAN)
    assert router.route_matrix([], [0, 1]).energy_wh.shape == (0, 2)
    with pytest.raises(wl.InputError, match="in parts"):
        router.route_matrix([0] * 5001, [0] * 5001)
