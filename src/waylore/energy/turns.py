"""The turns between edges, sorted into kinds that cost alike."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.kernels.compiled import inlined
from waylore.roads.network import TRUNK, Network
from waylore.roads.ragged import starts
from waylore.roads.turns import turns_at

STRAIGHT, NEAR_SLIGHT, NEAR_TURN, NEAR_SHARP, FAR_SLIGHT, FAR_TURN, FAR_SHARP, U_TURN = range(8)
"""A turn to the far side crosses the oncoming traffic."""
N_MANOEUVRES = U_TURN + 1
ANGLE_STEPS_DEG = (25.0, 60.0, 135.0)
SPEED_STEPS_KPH, SPEED_CLASSES_KPH = (38.0, 60.0), (28.0, 48.0, 70.0)
N_TURN_KINDS = N_MANOEUVRES * 2 * len(SPEED_CLASSES_KPH)
"""kind = manoeuvre + N_MANOEUVRES * (has signals + 2 * speed class). Kind 0 costs nothing."""
TURNING_ROOM_M = 25.0
"""Turning round sooner after the last junction is only a way to dodge a ban there."""
BEARING_M = 12.0
"""Bearings are taken over this distance, since a map's last few metres often bend into the junction."""


class Turns(NamedTuple):
    """Pairs of edges that meet, ordered by the first. U-turns are listed at junctions and dead ends only."""

    first: Ints
    """The turns out of edge e are `first[e]:first[e + 1]`."""
    before: Ints
    after: Ints
    angle_deg: Floats
    """Right is positive. A U-turn has 180 degrees to the far side."""
    kind: Ints


def find_turns(network: Network) -> Turns:
    tail, head, reverse = network.tail, network.head, network.reverse
    before, after = turns_at(tail, head, np.ones(network.n_nodes, dtype=bool), np.inf).T
    one_way_in = np.bincount(head[reverse < 0], minlength=network.n_nodes)
    exits = np.bincount(tail, minlength=network.n_nodes)
    is_junction = exits + one_way_in > 2
    # A public road also ends where only a private one goes on.
    leads_on = (after != reverse[before]) & (network.access_only[before] | ~network.access_only[after])
    is_dead_end = np.bincount(before[leads_on], minlength=network.n_edges) == 0
    has_room = (network.length_m >= TURNING_ROOM_M) & (network.road_class > TRUNK)
    listed = (after != reverse[before]) | ((is_junction[head] & has_room) | is_dead_end)[before]
    before, after = before[listed], after[listed]
    reverses, far = after == reverse[before], 1 if network.drives_left else -1

    angle_deg = np.zeros(len(before))
    if network.has_positions:
        leaving, arriving = _bearings_deg(network)
        angle_deg = (leaving[after] - arriving[before] + 180) % 360 - 180
    angle_deg[reverses] = 180.0 * far
    manoeuvre = np.searchsorted(ANGLE_STEPS_DEG, np.abs(angle_deg))
    crosses = (far * angle_deg > 0) & is_junction[head[before]] & ~network.roundabout[after]
    manoeuvre += (FAR_SLIGHT - NEAR_SLIGHT) * (crosses & (manoeuvre != STRAIGHT))
    manoeuvre[reverses] = U_TURN
    speed = np.searchsorted(SPEED_STEPS_KPH, (network.speed_kph[before] + network.speed_kph[after]) / 2)
    kind = manoeuvre + N_MANOEUVRES * ((network.signals[before] > 0) + 2 * speed)
    kind[(network.ferry[before] | network.ferry[after]) & ~reverses] = STRAIGHT
    return Turns(starts(np.bincount(before, minlength=network.n_edges)), before, after, angle_deg, kind)


def _bearings_deg(network: Network) -> tuple[Floats, Floats]:
    """The compass direction in which each edge starts, and in which it ends."""
    first, last = network.shape_start[:-1], network.shape_start[1:] - 1
    begin_m = np.cumsum(network.length_m + 1) - network.length_m
    along_m = np.repeat(begin_m, last - first + 1) + network.shape_distance_m
    step_m = np.minimum(network.length_m, BEARING_M)

    def outwards(end: Ints, step_m: Floats) -> Floats:
        north, east = (
            np.interp(along_m[end] + step_m, along_m, degrees) - degrees[end]
            for degrees in (network.shape_lat, network.shape_lon)
        )
        bearing: Floats = np.degrees(np.arctan2(east * np.cos(np.radians(network.shape_lat[end])), north))
        return bearing

    return outwards(first, step_m), outwards(last, -step_m) + 180


@inlined
def kind_between(turns: Turns, reverse: Ints, before: int, after: int) -> int:
    """A U-turn that is not listed is of the kind `U_TURN`. Edges that do not meet give `STRAIGHT`."""
    for turn in range(turns.first[before], turns.first[before + 1]):
        if turns.after[turn] == after:
            return int(turns.kind[turn])
    return U_TURN if after == reverse[before] else STRAIGHT
