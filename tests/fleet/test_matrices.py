from datetime import datetime, timedelta

import numpy as np
import pytest

import waylore as wl
from tests.fleet.town import EAST, MIDDLE, MORNING, WEST
from waylore.fleet.results import document
from waylore.fleet.store.schema import map_caches
from waylore.search import dissection

CONDITIONS = {"temperature_c": -3, "payload_kg": 300, "departure": MORNING}


def test_a_matrix_agrees_with_the_routes_it_stands_for(file_fleet):
    network, rng = file_fleet.network, np.random.default_rng(0)
    nodes = rng.integers(network.n_nodes, size=14)
    points = np.column_stack([network.lat[nodes], network.lon[nodes]]).tolist()
    matrix = file_fleet.matrix(points[:7], points[7:], objective="time", **CONDITIONS)
    ratios = []
    for row, column in np.ndindex(7, 7):
        if matrix.length_m[row, column] in (0, np.inf):
            continue
        route = file_fleet.route(
            points[row], points[7 + column], objective="time", explore=False, **CONDITIONS
        )
        for name in ("duration_s", "length_m", "energy_wh"):
            assert getattr(matrix, name)[row, column] == pytest.approx(getattr(route, name), rel=0.01, abs=1)
        ratios.append(1.645 * matrix.sd_wh[row, column] / (route.high_wh - route.energy_wh))
    assert len(ratios) > 30
    assert np.quantile(ratios, [0.1, 0.9]) == pytest.approx([1, 1], abs=0.12)


def test_a_closure_applies_at_once_and_cuts_a_place_off(file_fleet):
    network = file_fleet.network
    middle = np.flatnonzero(network.length_m > 90)[40]
    ends = [network.tail[middle], network.head[middle]]
    point = network.lat[ends].mean(), network.lon[ends].mean()
    assert np.isfinite(file_fleet.matrix([WEST, point]).length_m).all()
    until = datetime.now().astimezone() + timedelta(hours=1)
    file_fleet.add_traffic([wl.TrafficEntry(lat=point[0], lon=point[1], speed_kph=0, end=until)])
    cut = file_fleet.matrix([WEST, point])
    assert document(cut)["sd_wh"] == document(cut)["energy_wh"] == [[0, None], [None, 0]]


@pytest.mark.parametrize(
    ("origins", "options", "message"),
    [
        ([WEST, (0, 0)], {}, r"origins\[1\]"),
        (WEST, {}, "pairs"),
        ([WEST], {"objective": "bottleneck"}, "objective"),
        ([WEST], {"max_delay_percent": 3}, "fixed price"),
        ([WEST], {"vehicle": "ghost"}, "no vehicle"),
        ([WEST], {"payload": 3}, "payload_kg"),
    ],
)
def test_a_bad_request_names_its_fault(file_fleet, origins, options, message):
    with pytest.raises(wl.InputError, match=message):
        file_fleet.matrix(origins, [MIDDLE, EAST], **options)


def test_only_one_process_orders_a_map(db, monkeypatch):
    calls, order = [], dissection.dissection_order
    monkeypatch.setattr(dissection, "dissection_order", lambda *graph: calls.append(1) or order(*graph))

    def lengths_and_calls():
        with wl.Fleet(db) as fleet:
            return fleet.matrix([WEST, EAST], **CONDITIONS).length_m.tolist(), len(calls)

    wl.Fleet.create(db, "demo").close()
    lengths_m, _ = lengths_and_calls()
    assert lengths_and_calls() == (lengths_m, 1)
    with wl.Fleet(db) as fleet:
        fleet.update_map("demo")
    assert lengths_and_calls() == lengths_and_calls() == (lengths_m, 2)
    with wl.Fleet(db) as fleet, fleet._database.writing() as connection:
        connection.execute(map_caches.update().values(arrays=b"damaged"))
    assert lengths_and_calls() == lengths_and_calls() == (lengths_m, 3)
