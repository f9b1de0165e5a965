"""The likeliest way through a track, in a hidden Markov model.

Each fix is in one of its nearest places on a directed edge, or off the map's roads. A place at distance d
costs d^2 / (2 sd^2), and a move costs its length over a scale that grows with the step. Because that is
linear in the length, one search from all places at once does a whole step of Viterbi's recursion.
"""

import math
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.kernels.compiled import inlined, kernel, lean_threaded_kernel
from waylore.roads.segment_index import SegmentIndex, edges_near
from waylore.telemetry.road_search import U_TURN_M, Goal, MatchGraph, MatchLabels, spread

CANDIDATES = 16
RADIUS_M = 60.0
LONGEST_BRIDGE_M = 50_000.0

_OFF = CANDIDATES
_NOISE_SD_M = 10.0
_OFF_ROAD_COST = 0.5 * (35.0 / _NOISE_SD_M) ** 2
_SWITCH_COST = 4.0
_OFF_ROAD_DETOUR = 1.3
_BEAM = 12.0
_SLACK_M = 150.0
"""However far apart the fixes are, a way that is this much longer than the best is not searched for."""
_NEAR_M, _CLOSE_M = 32.0, 12.0
"""A fix that has a road this close is not on one beyond the near ones."""


class Trellis(NamedTuple):
    """Per fix and state: its place, the best state before it, and the edges from there, as a linked list."""

    edge: Ints
    place_m: Floats
    before: Ints
    first_link: Ints


def trellis_for(n_fixes: int) -> Trellis:
    shape = (n_fixes, CANDIDATES + 1)
    edge, before, first_link = np.empty((3, *shape), dtype=np.int64)
    return Trellis(edge, np.empty(shape), before, first_link)


@inlined
def _scale_m(step_m: float) -> float:
    return min(6.0 + 0.1 * step_m, 300.0)


@inlined
def _candidates(
    index: SegmentIndex, lat: float, lon: float, edges: Ints, shares: Floats, away_m: Floats
) -> int:
    count = edges_near(index, lat, lon, _NEAR_M, edges, shares, away_m)
    for state in range(count):
        if away_m[state] < _CLOSE_M:
            return count
    return edges_near(index, lat, lon, RADIUS_M, edges, shares, away_m)


@inlined
def _gather_starts(
    graph: MatchGraph, trellis: Trellis, fix: int, costs: Floats, count: int, best: int, scale_m: float,
    start_edges: Ints, start_states: Ints, start_places_m: Floats, start_costs_m: Floats,
) -> int:  # fmt: skip
    """The fix's likely places, each also after turning round there. Returns how many."""
    n_starts = 0
    for state in range(count):
        edge, place_m, cost_m = trellis.edge[fix, state], trellis.place_m[fix, state], costs[state] * scale_m
        for _ in range(2):
            if cost_m > (costs[best] + _BEAM) * scale_m:
                break
            start_edges[n_starts], start_states[n_starts] = edge, state
            start_places_m[n_starts], start_costs_m[n_starts] = place_m, cost_m
            n_starts += 1
            if graph.reverse[edge] < 0:
                break
            share, edge = 1 - place_m / graph.length_m[edge], graph.reverse[edge]
            place_m, cost_m = share * graph.length_m[edge], cost_m + U_TURN_M
    return n_starts


@lean_threaded_kernel
def _decode(
    index: SegmentIndex,
    graph: MatchGraph,
    work: MatchLabels,
    trellis: Trellis,
    lat: Floats,
    lon: Floats,
    steps_m: Floats,
    links: Ints,
    whole: Ints,
    real: Floats,
) -> int:
    """The best last state, or -1 if `links` is too short. `whole` and `real` are rows of scratch."""
    start_edges, start_states, stay_from = whole[0], whole[1], whole[2]
    costs, away_m, moves_m, start_places_m, start_costs_m = real[0], real[1][:_OFF], real[2], real[3], real[4]
    finals_m = real[5]
    best = count = n_links = n_starts = 0
    for fix in range(len(lat)):
        step_m = steps_m[fix - 1] if fix else 0.0
        scale_m, off_road, entering = _scale_m(step_m), 0.0, 0.0
        if fix:
            n_starts = _gather_starts(
                graph, trellis, fix - 1, costs, count, best, scale_m,
                start_edges, start_states, start_places_m, start_costs_m,
            )  # fmt: skip
            straight = _OFF_ROAD_DETOUR * step_m / scale_m
            trellis.before[fix, _OFF] = best if costs[best] + _SWITCH_COST < costs[_OFF] else _OFF
            off_road = min(costs[best] + _SWITCH_COST, costs[_OFF]) + straight
            entering = costs[_OFF] + _SWITCH_COST + straight
        edges, places_m = trellis.edge[fix], trellis.place_m[fix]
        count = _candidates(index, lat[fix], lon[fix], edges[:_OFF], places_m[:_OFF], away_m)
        costs[_OFF], trellis.first_link[fix, _OFF] = off_road + _OFF_ROAD_COST, -1

        # First what staying on an edge costs, since that bounds the search for the other moves.
        least_m, farthest_m = costs[_OFF] * scale_m, 0.0
        for state in range(count):
            places_m[state] *= graph.length_m[edges[state]]
            costs[state], moves_m[state], stay_from[state] = (
                0.5 * (away_m[state] / _NOISE_SD_M) ** 2,
                math.inf,
                -1,
            )
            for start in range(n_starts):
                if start_edges[start] == edges[state]:
                    # A fix behind the place before is noise: the vehicle stays where it was.
                    ahead_m = places_m[state] - start_places_m[start]
                    staying_m = start_costs_m[start] + max(ahead_m, 0.0)
                    staying_m += 0.5 * (min(ahead_m, 0.0) / _NOISE_SD_M) ** 2 * scale_m
                    if staying_m < moves_m[state]:
                        moves_m[state], stay_from[state] = staying_m, start
            least_m, farthest_m = (
                min(least_m, moves_m[state] + costs[state] * scale_m),
                max(farthest_m, away_m[state]),
            )
            finals_m[state] = places_m[state] + costs[state] * scale_m
        goal = Goal(lat[fix], lon[fix], farthest_m, min(_BEAM * scale_m, _SLACK_M))
        limit_m = least_m + _BEAM * scale_m if count and step_m < LONGEST_BRIDGE_M else 0.0
        spread(
            graph,
            work,
            start_edges[:n_starts],
            start_places_m,
            start_costs_m,
            edges[:count],
            finals_m,
            goal,
            limit_m,
        )

        best = _OFF
        for state in range(count):
            cost_m, start, edge = entering * scale_m, -1, -1
            target = edges[state]
            if work.stamp[target] == work.clock[0] and work.cost_m[target] + places_m[state] < cost_m:
                cost_m, edge = work.cost_m[target] + places_m[state], target
            if moves_m[state] < cost_m:
                cost_m, start, edge = moves_m[state], stay_from[state], -1
                places_m[state] = max(places_m[state], start_places_m[start])
            costs[state] += cost_m / scale_m
            if costs[state] < costs[best]:
                best = state
            link, trellis.before[fix, state] = -1, _OFF
            while (edge >= 0 or start >= 0) and costs[state] <= costs[best] + _BEAM:
                if n_links == len(links):
                    return -1
                links[n_links], links[n_links + 1] = edge if edge >= 0 else start_edges[start], link
                link, n_links = n_links, n_links + 2
                if edge < 0:
                    trellis.before[fix, state] = start_states[start]
                    break
                edge = work.parent[edge]
                start = -1 - edge
            trellis.first_link[fix, state] = link
    return best


def decode(
    index: SegmentIndex,
    graph: MatchGraph,
    work: MatchLabels,
    lat: Floats,
    lon: Floats,
    steps_m: Floats,
    track_m: float,
) -> tuple[Trellis, int, Ints]:
    """The trellis, its best last state, and the links as pairs of (edge, next link or -1)."""
    trellis, n_links = (
        trellis_for(len(lat)),
        2 * (64 * len(lat) + min(int(track_m) // 4, 2**20)),
    )
    whole, real = np.empty((3, 2 * CANDIDATES), dtype=np.int64), np.empty((6, 2 * CANDIDATES))
    while True:
        links = np.empty(n_links, dtype=np.int64)
        if (last := _decode(index, graph, work, trellis, lat, lon, steps_m, links, whole, real)) >= 0:
            return trellis, last, links
        n_links *= 4


@kernel
def trace_back(trellis: Trellis, state: int, links: Ints) -> tuple[Ints, Ints, Ints]:
    """The best state of each fix; and the edges driven, in order, each with the step that it belongs to."""
    states = np.empty(len(trellis.edge), dtype=np.int64)
    for fix in range(len(states) - 1, -1, -1):
        states[fix] = state
        state = trellis.before[fix, state]
    steps, edges = np.empty(len(links) // 2, dtype=np.int64), np.empty(len(links) // 2, dtype=np.int64)
    count = 0
    for fix in range(1, len(states)):
        link = trellis.first_link[fix, states[fix]]
        while link >= 0:
            steps[count], edges[count] = fix - 1, links[link]
            link, count = links[link + 1], count + 1
    return states, steps[:count], edges[:count]
