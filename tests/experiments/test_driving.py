import gzip
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import waylore as wl
from waylore.energy.physics import edge_energy_wh
from waylore.experiments.driving import simulate_routes
from waylore.experiments.trips import Trips
from waylore.experiments.world_files import read_world, sumo_world, tntp_world
from waylore.experiments.worlds import RoadWorld, lift_wh, misspecified_world, prior_world, town_world
from waylore.roads.build import build_network

VAN = wl.Vehicle.preset("van")


@pytest.fixture(scope="module")
def town():
    return wl.read_network("demo")


@pytest.fixture
def triangle():
    """Three nodes, with a road of 360 m at 36 km/h (36 s) each way between each two."""
    return build_network(
        tail=[0, 1, 1, 2, 0, 2],
        head=[1, 0, 2, 1, 2, 0],
        lat=[0, 0, 0.002],
        lon=[0, 0.002, 0.001],
        length_m=360,
        speed_kph=36,
        node_id=np.array([1, 2, 3]),
        edge_id=np.array(list("abcdef")),
    )


def router(network, **options):
    return wl.Router(network, VAN, model="rectified", seed=0, **options)


@pytest.mark.parametrize("make", [town_world, prior_world, misspecified_world])
def test_drawn_worlds_differ_from_the_physics_but_conserve_energy(town, make):
    world = make(town, VAN, 1)
    assert (world.energy_wh >= lift_wh(town, VAN)).all()
    assert np.median(np.abs(world.energy_wh / edge_energy_wh(town, VAN) - 1)) > 0.03
    assert np.array_equal(world.energy_wh, make(town, VAN, 1).energy_wh)
    assert not np.array_equal(world.energy_wh, make(town, VAN, 2).energy_wh)


def test_driving_has_the_worlds_moments(triangle):
    world = RoadWorld(triangle, VAN, np.arange(6.0), 2.0, 30.0, 12.0)
    energy_wh, duration_s = np.array([world.drive([4, 1], key) for key in range(5000)]).transpose(1, 0, 2)
    assert energy_wh.mean(axis=0) == pytest.approx([4, 1], abs=0.1)
    assert (energy_wh.std(axis=0), duration_s.std()) == (
        pytest.approx(2, rel=0.05),
        pytest.approx(12, rel=0.05),
    )
    assert (duration_s.mean(), duration_s.min() > 0) == (pytest.approx(30, rel=0.02), True)


def test_best_routes_equal_bellman_ford_where_heights_are_missing(town):
    flat = build_network(tail=town.tail, head=town.head, lat=town.lat, lon=town.lon)
    world = replace(prior_world(town, wl.Vehicle.preset("truck")), network=flat, vehicle=VAN)
    assert world.energy_wh.min() < 0
    graph = nx.MultiDiGraph()
    graph.add_weighted_edges_from(zip(town.tail.tolist(), town.head.tolist(), world.energy_wh, strict=True))
    trips = Trips(router(flat), world, "energy", "random", 0)
    for trip in (trips[number] for number in range(20)):
        assert trip.best_cost == pytest.approx(
            nx.bellman_ford_path_length(graph, trip.origin, trip.destination)
        )


def test_a_truth_that_gains_around_a_loop_is_refused(triangle):
    with pytest.raises(wl.InputError, match="around a loop"):
        simulate_routes(router(triangle), RoadWorld(triangle, VAN, [-5, 1, 9, 9, 9, 9], 1, 1, 1), horizon=1)


def test_trips_stay_the_same_when_planned_again(town):
    trips = Trips(router(town), town_world(town, VAN), "time", "random", 0)
    first, again = ([trips[number][:2] for number in range(0, 6000, 97)] for _ in range(2))
    assert first == again


@pytest.mark.parametrize(
    ("objective", "gap"), [("energy", 100 - 20), ("time", 90 - 40), ("bottleneck", (90 - 20) / 360)]
)
def test_regret_of_a_router_that_never_learns(triangle, objective, gap):
    world = RoadWorld(triangle, VAN, [10, 9, 10, 9, 100, 9], 1, [20, 9, 20, 9, 90, 9], 1)
    blind = router(triangle, policy="greedy")
    result = simulate_routes(blind, world, horizon=3, trips=(0, 2), objective=objective, learn=False)
    assert result.regret == pytest.approx(gap * np.arange(1, 4))
    assert result.detours.tolist() == [0, 0, 0, 0, 3, 0]


@pytest.mark.parametrize("objective", ["energy", "time", "bottleneck"])
def test_learning_beats_never_learning(town, objective):
    world = prior_world(town, VAN)
    learned, blind = (
        simulate_routes(
            router(town), world, horizon=300, trips="commute", objective=objective, learn=learn, seed=0
        )
        for learn in (True, False)
    )
    assert learned.total_regret < 0.7 * blind.total_regret
    assert (np.diff(learned.regret) > -1e-9).all()


def test_a_fleet_of_k_equals_batches_of_k(town):
    world = town_world(town, VAN)
    fleet = simulate_routes(router(town), world, horizon=20, vehicles=4, seed=1)
    batches = simulate_routes(router(town), world, horizon=80, batch=4, seed=1)
    assert fleet.regret.tolist() == batches.regret[3::4].tolist()


def test_a_truth_table_is_matched_by_id(triangle, tmp_path):
    rows = [f"{name};{number},5;1;30;2" for number, name in enumerate("fedcab")]
    (path := tmp_path / "truth.csv").write_text(
        "\n".join(["ID;Energy_Wh;energy_sd_wh;time_s;time_sd_s", *rows])
    )
    assert read_world(triangle, VAN, path).energy_wh.tolist() == [4.5, 5.5, 3.5, 2.5, 1.5, 0.5]
    path.write_text(path.read_text().replace("\nf;", "\nz;"))
    with pytest.raises(wl.InputError, match="lacks a row for the edge f"):
        read_world(triangle, VAN, path)


def test_a_spreadsheets_ids_with_a_point_are_whole(triangle, tmp_path):
    rows = [f"{5 - number}.0,{number},1,30,2" for number in range(6)]
    (path := tmp_path / "truth.csv").write_text(
        "\n".join(["id,energy_wh,energy_sd_wh,time_s,time_sd_s", *rows])
    )
    numbered = replace(triangle, edge_id=np.arange(6))
    assert read_world(numbered, VAN, path).energy_wh.tolist() == [5, 4, 3, 2, 1, 0]


def test_sumo_speeds_are_weighted_over_intervals(triangle, tmp_path):
    intervals = (
        '<interval><edge id="a" sampledSeconds="30" speed="4"/><edge id="b" sampledSeconds="0"/></interval>'
        '<interval><edge id="a" sampledSeconds="10" speed="8"/><edge id="elsewhere" speed="1"/></interval>'
    )
    (path := tmp_path / "edges.xml.gz").write_bytes(
        gzip.compress(f"<meandata>{intervals}</meandata>".encode())
    )
    assert sumo_world(triangle, VAN, path).time_s == pytest.approx(360 / 5)
    path.write_text("<meandata><interval>")
    with pytest.raises(wl.InputError, match="cut off"):
        sumo_world(triangle, VAN, path)


def test_tntp_times_keep_their_ratio_to_free_flow(triangle, tmp_path):
    links = ["3 1 0 3", "1 3 0 2", "3 2 0 2", "2 3 0 2", "2 1 0 2", "1 2 900 6 ;"]
    (path := tmp_path / "flow.tntp").write_text(
        "\n".join(["<END OF METADATA>", "From To Volume Cost", *links])
    )
    network = replace(triangle, weight=np.full(6, 2.0))
    assert tntp_world(network, VAN, path).time_s == pytest.approx([108, 36, 36, 36, 36, 54])
    path.write_text("\n".join(links[1:]))
    with pytest.raises(wl.InputError, match="from 3 to 1"):
        tntp_world(network, VAN, path)


@pytest.mark.parametrize(
    ("read", "map_name", "truth_name"),
    [
        (read_world, "worlds/monaco", "worlds/monaco/truth.csv"),
        (sumo_world, "sumo/monaco.net.xml.gz", "sumo/monaco.edgedata.xml.gz"),
        (tntp_world, "tntp/SiouxFalls", "tntp/SiouxFalls/SiouxFalls_flow.tntp"),
        (tntp_world, "tntp/Anaheim", "tntp/Anaheim/Anaheim_flow.tntp.gz"),
        (tntp_world, "tntp/Chicago-Sketch", "tntp/Chicago-Sketch/ChicagoSketch_flow.tntp.gz"),
    ],
)
def test_public_worlds_can_be_driven(public_data, read, map_name, truth_name):
    network = wl.read_network(public_data / map_name)
    world = read(network, VAN, public_data / truth_name)
    assert world.time_s.sum() > (3.6 * network.length_m / network.speed_kph).sum()
    result = simulate_routes(router(network), world, horizon=50, objective="time", seed=0)
    assert 0 < result.total_regret < result.best_cost[-1]


@pytest.mark.parametrize("objective", ["energy", "time", "bottleneck"])
def test_the_true_best_route_obeys_the_vehicles_limits(objective):
    # The direct road from node 0 to node 2 passes under a low bridge.
    ends = {"tail": [0, 1, 1, 2, 0, 2], "head": [1, 0, 2, 1, 2, 0]}
    network = build_network(**ends, length_m=360, max_height_m=[np.inf] * 4 + [1.5, 1.5])
    world = RoadWorld(network, VAN, [50, 50, 50, 50, 10, 10], 1, [50, 50, 50, 50, 10, 10], 1)
    result = simulate_routes(router(network), world, horizon=5, trips=(0, 2), objective=objective, seed=0)
    assert (result.total_regret, result.tries.tolist()) == (0, [5, 0, 5, 0, 0, 0])


def test_the_true_best_route_turns_round_only_where_a_router_may():
    # Turning from edge 0 into edge 6 is banned. Node 2 lies along a street, whose dead end is node 3.
    ends = {"tail": [0, 1, 1, 2, 2, 3, 1, 4], "head": [1, 0, 2, 1, 3, 2, 4, 1]}
    network = build_network(**ends, length_m=100, forbidden=[[0, 6]])
    world = RoadWorld(network, VAN, 10, 1, 10, 1)
    result = simulate_routes(router(network), world, horizon=3, trips=(0, 4), seed=0)
    assert (result.total_regret, result.best_cost[0]) == (0, 60)


@pytest.mark.parametrize("feedback", [{"total": True}, {"seen": 0.3}])
def test_a_router_learns_from_less_feedback(town, feedback):
    world = town_world(town, VAN)
    learning, fixed = (
        simulate_routes(
            wl.Router(town, VAN, seed=0), world, horizon=200, seed=0, learn=learn, **feedback
        ).error
        for learn in (True, False)
    )
    assert learning[-1] - learning[99] < 0.7 * (fixed[-1] - fixed[99])
