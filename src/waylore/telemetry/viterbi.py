"""The likeliest way through a track, in a hidden Markov model.

Each fix is in one of its nearest places on a directed edge, or off the map's roads. A place at distance d
costs d^2 / (2 sd^2), and a move costs its length over a scale that grows with the step. Because that is
linear in the length, one search from all places at once does a whole step of Viterbi's recursion.
"""

import math
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.kernels.compiled import inlined, kernel, threaded_kernel
from waylore.roads.segment_index import SegmentIndex, edges_near
from waylore.telemetry.road_search import U_TURN_M, MatchGraph, MatchLabels, spread

CANDIDATES = 16
RADIUS_M = 60.0
LONGEST_BRIDGE_M = 50_000.0

_OFF = CANDIDATES
_NOISE_SD_M = 10.0
_OFF_ROAD_COST = 0.5 * (35.0 / _NOISE_SD_M) ** 2
_SWITCH_COST = 4.0
_OFF_ROAD_DETOUR = 1.3
_BEAM = 20.0


class Trellis(NamedTuple):
    """Per fix and state: its place, the best state before it, and the edges from there, as a linked list."""

    edge: Ints
    place_m: Floats
    before: Ints
    first_link: Ints


def trellis_for(n_fixes: int) -> Trellis:
    shape = (n_fixes, CANDIDATES + 1)
    return Trellis(np.full(shape, -1), np.zeros(shape), np.full(shape, _OFF), np.full(shape, -1))


@inlined
def _scale_m(step_m: float) -> float:
    return min(6.0 + 0.1 * step_m, 300.0)


@threaded_kernel
def decode(
    index: SegmentIndex,
    graph: MatchGraph,
    work: MatchLabels,
    trellis: Trellis,
    lat: Floats,
    lon: Floats,
    steps_m: Floats,
) -> tuple[int, Ints]:
    """Fill the trellis. Returns the best last state, and the links as pairs of (edge, next link or -1)."""
    links, n_links = np.empty(64 * len(lat), dtype=np.int64), 0
    costs, earlier = np.empty(CANDIDATES + 1), np.empty(CANDIDATES + 1)
    away_m = np.empty(CANDIDATES)
    # Start 2k is place k, and start 2k + 1 is the same place after turning round.
    start_edges = np.empty(2 * CANDIDATES, dtype=np.int64)
    start_places_m, start_costs_m = np.empty(2 * CANDIDATES), np.empty(2 * CANDIDATES)
    best = count = 0
    for fix in range(len(lat)):
        costs, earlier, n_starts = earlier, costs, 2 * count
        edges, places_m = trellis.edge[fix], trellis.place_m[fix]
        count = edges_near(index, lat[fix], lon[fix], RADIUS_M, edges[:_OFF], places_m[:_OFF], away_m)
        step_m = steps_m[fix - 1] if fix else 0.0
        scale_m = _scale_m(step_m)
        straight = _OFF_ROAD_DETOUR * step_m / scale_m
        costs[_OFF] = entering = 0.0
        if fix:
            is_leaving = earlier[best] + _SWITCH_COST < earlier[_OFF]
            trellis.before[fix, _OFF] = best if is_leaving else _OFF
            costs[_OFF] = min(earlier[best] + _SWITCH_COST, earlier[_OFF]) + straight
            entering = earlier[_OFF] + _SWITCH_COST + straight
        for start in range(n_starts):
            edge, place_m = trellis.edge[fix - 1, start // 2], trellis.place_m[fix - 1, start // 2]
            cost_m = earlier[start // 2] * scale_m
            if start % 2 and graph.reverse[edge] < 0:
                cost_m = math.inf
            elif start % 2:
                share = 1 - place_m / graph.length_m[edge]
                edge = graph.reverse[edge]
                place_m, cost_m = share * graph.length_m[edge], cost_m + U_TURN_M
            start_edges[start], start_places_m[start], start_costs_m[start] = edge, place_m, cost_m
        limit_m = (costs[_OFF] + _BEAM) * scale_m if count and step_m < LONGEST_BRIDGE_M else 0.0
        spread(graph, work, start_edges[:n_starts], start_places_m, start_costs_m, edges[:count], limit_m)

        costs[_OFF] += _OFF_ROAD_COST
        best = _OFF
        for state in range(count):
            target = edges[state]
            place_m = places_m[state] = places_m[state] * graph.length_m[target]
            cost, start, edge = entering, -1, -1
            if work.stamp[target] == work.clock[0] and (work.cost_m[target] + place_m) / scale_m < cost:
                cost, edge = (work.cost_m[target] + place_m) / scale_m, target
            for other in range(n_starts):
                if start_edges[other] == target:
                    # A fix behind the place before is noise: the vehicle stays where it was.
                    ahead_m = place_m - start_places_m[other]
                    staying = (start_costs_m[other] + max(ahead_m, 0.0)) / scale_m
                    staying += 0.5 * (min(ahead_m, 0.0) / _NOISE_SD_M) ** 2
                    if staying < cost:
                        cost, start, edge = staying, other, -1
                        places_m[state] = max(place_m, start_places_m[other])
            costs[state] = cost + 0.5 * (away_m[state] / _NOISE_SD_M) ** 2
            if costs[state] < costs[best]:
                best = state
            link = -1
            while edge >= 0 or start >= 0:
                if n_links == len(links):
                    links = np.concatenate((links, links))
                links[n_links], links[n_links + 1] = edge if edge >= 0 else start_edges[start], link
                link, n_links = n_links, n_links + 2
                if edge < 0:
                    trellis.before[fix, state], trellis.first_link[fix, state] = start // 2, link
                    break
                edge = work.parent[edge]
                start = -1 - edge
    return best, links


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
