import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from tests.telemetry.drives import BLOCK_M, VAN, corners, grid, position
from waylore.errors import InputError
from waylore.roads.town import demo_town
from waylore.telemetry.matcher import Matcher
from waylore.telemetry.synthetic import random_paths, simulate_drive
from waylore.telemetry.trip import TripRejected

GRID = grid()
TOWN = demo_town()


def track(*places, step_m=10.0, noise_m=0.0, seed=0):
    """Fixes along straight lines between (column, row) places."""
    east_m, north_m = np.array(places, dtype=float).T * BLOCK_M
    along_m = np.concatenate([[0], np.cumsum(np.hypot(np.diff(east_m), np.diff(north_m)))])
    at_m = np.append(np.arange(0, along_m[-1], step_m), along_m[-1])
    noise = np.random.default_rng(seed).normal(0, noise_m, (2, len(at_m)))
    return position(np.interp(at_m, along_m, east_m) + noise[0], np.interp(at_m, along_m, north_m) + noise[1])


@pytest.mark.parametrize(("step_m", "noise_m"), [(10, 0), (10, 5), (40, 8), (170, 5)])
def test_the_streets_of_a_track(step_m, noise_m):
    match = Matcher(GRID).match(*track((0.5, 0), (2, 0), (2, 2), (3.5, 2), step_m=step_m, noise_m=noise_m))
    assert corners(GRID, match.edges) == [(0, 0), (1, 0), (2, 0), (2, 1), (2, 2), (3, 2), (4, 2)]
    parts = match.parts()
    np.testing.assert_allclose(parts.fractions, [0.5, 1, 1, 1, 1, 0.5], atol=0.1)
    np.testing.assert_allclose(parts.starts, [0.5, 0, 0, 0, 0, 0], atol=0.1)
    assert (match.matched_share, match.length_m) == (1, pytest.approx(1000, rel=0.03))


def test_sparse_fixes_go_round_a_one_way_street():
    network = grid(without=[((1, 0), (2, 0))])
    match = Matcher(network).match(*position([100, 500], [0, 0]))
    assert corners(network, match.edges) == [(0, 0), (1, 0), (1, 1), (2, 1), (2, 0), (3, 0)]


def test_driving_against_a_one_way_street_is_off_the_roads():
    network = grid(without=[((2, 0), (3, 0))])
    match = Matcher(network).match(*track((0, 0), (5, 0)))
    assert (network.head[match.edges] == network.tail[match.edges] + 1).all()
    assert match.parts().piece[-1] == 1
    assert match.length_m == pytest.approx(1000, rel=0.03)
    assert match.matched_share == pytest.approx(0.8, abs=0.07)


def test_a_turn_in_the_middle_of_a_street():
    match = Matcher(GRID).match(*track((0, 0), (1.75, 0), (0, 0), step_m=25))
    assert corners(GRID, match.edges) == [(0, 0), (1, 0), (2, 0), (1, 0), (0, 0)]
    np.testing.assert_allclose(match.parts().fractions, [1, 0.75, 0.75, 1], atol=0.2)


@pytest.mark.parametrize("rows", [[0], [50], [50, 51, 52], [-1], [10, 30, 32, 70]])
@pytest.mark.parametrize("stray", [(0, 0), (np.nan, np.nan), (1.02, 30), (48.1, 11.5)])
def test_strays_change_nothing(rows, stray):
    lat, lon = track((0, 0), (5, 0))
    lat[rows], lon[rows] = stray
    match = Matcher(GRID).match(lat, lon)
    assert corners(GRID, match.edges) == [(column, 0) for column in range(6)]
    assert match.length_m == pytest.approx(1000, abs=11)


def test_standing_with_a_jittering_receiver_adds_no_length():
    lat, lon = track((0, 0), (3, 0))
    jitter = position(*np.random.default_rng(0).normal([[300], [0]], 6, (2, 600)))
    match = Matcher(GRID).match(np.insert(lat, 30, jitter[0]), np.insert(lon, 30, jitter[1]))
    assert match.length_m == pytest.approx(600, rel=0.02)


@pytest.mark.parametrize(
    ("lat", "lon", "reason"),
    [
        (*track((0, 50), (5, 50)), r"9\.4 km outside the map"),
        (*track((0, 0), (5, 0))[::-1], "swapped"),
        (*track((0.45, 0.4), (0.55, 0.6), (0.4, 0.6)), "does not follow the map's roads"),
        ([1, 1, 1], [30, 30, 30], "moves less than"),
        ([], [], "moves less than"),
        (*position(np.arange(500) % 2 * 8000, np.zeros(500)), "jumps"),
    ],
)
def test_reasons_for_no_match(lat, lon, reason):
    with pytest.raises(TripRejected, match=reason):
        Matcher(GRID).match(lat, lon)


def test_bad_arguments():
    with pytest.raises(InputError, match="one length"):
        Matcher(GRID).match([1, 2], [1])
    with pytest.raises(InputError, match="degrees"):
        Matcher(GRID).match([1, 1e300], [1, 2])


def test_a_gap_is_bridged_by_the_shortest_way():
    matcher, rng = Matcher(TOWN), np.random.default_rng(1)
    pairs, first = np.unique([TOWN.tail, TOWN.head], axis=1, return_index=True)
    lengths = csr_array((TOWN.length_m[first], tuple(pairs)), shape=(TOWN.n_nodes,) * 2)
    for path in itertools.islice(random_paths(TOWN, rng), 10):
        match = matcher.match(
            *(axis[[TOWN.tail[path[0]], TOWN.head[path[-1]]]] for axis in (TOWN.lat, TOWN.lon))
        )
        inner = match.edges[1:-1]
        shortest_m = dijkstra(lengths, indices=TOWN.tail[inner[0]])[TOWN.head[inner[-1]]]
        assert TOWN.length_m[inner].sum() == pytest.approx(shortest_m, rel=0.02)


@pytest.mark.parametrize(("every_s", "least_share"), [(1, 0.98), (30, 0.85)])
def test_simulated_drives_in_a_town(every_s, least_share):
    matcher, rng, found_m, driven_m = Matcher(TOWN), np.random.default_rng(0), 0.0, 0.0
    for path in itertools.islice(random_paths(TOWN, rng), 20):
        trip = simulate_drive(TOWN, VAN, path, rng, noise_sd_m=5)[::every_s]
        parts = matcher.match(trip.lat, trip.lon).parts()
        found_m += parts.length_m[np.isin(parts.edges, path)].sum()
        driven_m += max(TOWN.length_m[path].sum(), parts.length_m.sum())
    assert found_m / driven_m > least_share


@given(st.integers(0, 2**32), st.sampled_from([3.0, 30.0, 300.0]))
def test_any_track_gives_connected_pieces(seed, step_m):
    walk = np.random.default_rng(seed).normal(0, step_m / 1e5, (2, 40)).cumsum(axis=1)
    try:
        match = Matcher(TOWN).match(np.median(TOWN.lat) + walk[0], np.median(TOWN.lon) + walk[1])
    except TripRejected:
        return
    parts = match.parts()
    edges, ends = parts.edges, parts.starts + parts.fractions
    assert ((parts.starts >= 0) & (parts.fractions > 0) & (ends <= 1 + 1e-12)).all()
    goes_on = (TOWN.head[edges[:-1]] == TOWN.tail[edges[1:]]) & np.isclose(ends[:-1] - parts.starts[1:], 1)
    turns = (TOWN.reverse[edges[:-1]] == edges[1:]) & np.isclose(ends[:-1] + parts.starts[1:], 1)
    assert (goes_on | turns | (np.diff(parts.piece) > 0)).all()
    assert parts.length_m.sum() == pytest.approx(match.road_m.sum())
