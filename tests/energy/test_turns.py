from dataclasses import replace

import pytest

import waylore as wl
from tests.routing.towns import two_way
from waylore.energy import turns as kinds
from waylore.energy.turns import N_MANOEUVRES, find_turns, kind_between

# A crossroads at 0 with arms to the south, north, east and west. The northern one goes on to 5.
CROSS = wl.build_network(
    **two_way([(0, 1), (0, 2), (0, 3), (0, 4), (2, 5)]),
    lat=[50, 49.999, 50.001, 50, 50, 50.002],
    lon=[8, 8, 8, 8.002, 7.998, 8],
)


def manoeuvres(network):
    turns = find_turns(network)
    nodes = zip(
        network.tail[turns.before], network.head[turns.before], network.head[turns.after], strict=True
    )
    return dict(zip(nodes, zip(turns.angle_deg, turns.kind % N_MANOEUVRES, strict=True), strict=True))


@pytest.mark.parametrize("drives_left", [False, True])
def test_the_far_side_follows_the_side_that_is_driven_on(drives_left):
    found = manoeuvres(replace(CROSS, drives_left=drives_left))
    right, left = (kinds.FAR_TURN, kinds.NEAR_TURN) if drives_left else (kinds.NEAR_TURN, kinds.FAR_TURN)
    assert found[1, 0, 2] == (pytest.approx(0), kinds.STRAIGHT)
    assert found[1, 0, 3] == (pytest.approx(90), right)
    assert found[1, 0, 4] == (pytest.approx(-90), left)


def test_turning_round_is_listed_at_junctions_and_dead_ends_only():
    found = manoeuvres(CROSS)
    assert found[1, 0, 1][1] == found[2, 5, 2][1] == kinds.U_TURN
    assert (0, 2, 0) not in found
    assert kind_between(find_turns(CROSS), CROSS.reverse, 1, CROSS.reverse[1]) == kinds.U_TURN


@pytest.mark.parametrize(
    "change", [{"length_m": CROSS.length_m / 10}, {"road_class": 0 * CROSS.road_class + 1}]
)
def test_nobody_turns_round_just_after_a_junction_or_on_a_trunk_road_unless_it_ends(change):
    found = manoeuvres(replace(CROSS, **change))
    assert (1, 0, 1) not in found
    assert (2, 5, 2) in found
