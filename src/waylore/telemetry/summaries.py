"""The likely route of a trip of which only the two ends and the distance are known."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.roads.segment_index import edges_near
from waylore.telemetry.fixes import steps_m
from waylore.telemetry.match import Match, StepParts
from waylore.telemetry.matcher import SHORTEST_TRIP_M, Matcher
from waylore.telemetry.road_search import NO_GOAL, spread
from waylore.telemetry.trip import Cause, Trip, TripRejected
from waylore.telemetry.viterbi import CANDIDATES

FIT_SHARE, FIT_M = 0.1, 150.0
"""A route fits a distance if it is this near to it."""
LONGEST_SUMMARY_M = 1_500_000.0

_REACH_M = 500.0
_AWAY_WEIGHT = 5.0
_NO_TARGET = np.empty(0, dtype=np.int64)


class _Ends(NamedTuple):
    """Places on edges, each with a cost for lying away from the position."""

    edges: Ints
    shares: Floats
    costs_m: Floats


def _ends_near(matcher: Matcher, lat: float, lon: float) -> _Ends:
    edges, shares, away_m = np.empty(CANDIDATES, dtype=np.int64), np.empty(CANDIDATES), np.empty(CANDIDATES)
    count = edges_near(matcher.index, lat, lon, _REACH_M, edges, shares, away_m)
    return _Ends(edges[:count], shares[:count], _AWAY_WEIGHT * away_m[:count])


def _way(matcher: Matcher, weight_m: Floats, origin: _Ends, target: _Ends) -> list[tuple[int, float, float]]:
    """The lightest way, as edges with the shares at which each is entered and left; or none."""
    labels, from_m, to_m = matcher.labels, *(end.shares * weight_m[end.edges] for end in (origin, target))
    graph = matcher.graph._replace(length_m=weight_m)
    limit_m = np.inf if len(to_m) else 0.0
    spread(graph, labels, origin.edges, from_m, origin.costs_m, target.edges, to_m, NO_GOAL, limit_m)
    is_reached = labels.stamp[target.edges] == labels.clock[0]
    totals_m = np.where(is_reached, labels.cost_m[target.edges] + to_m + target.costs_m, np.inf)
    is_ahead = (origin.edges[:, None] == target.edges) & (from_m[:, None] <= to_m)
    direct_m = np.where(is_ahead, (origin.costs_m - from_m)[:, None] + to_m + target.costs_m, np.inf)
    if direct_m.min(initial=np.inf) < totals_m.min(initial=np.inf):
        start, end = np.unravel_index(direct_m.argmin(), direct_m.shape)
        return [(origin.edges[start], origin.shares[start], target.shares[end])]
    if not is_reached.any():
        return []
    way = [(target.edges[totals_m.argmin()], 0.0, target.shares[totals_m.argmin()])]
    while (edge := labels.parent[way[-1][0]]) >= 0:
        way.append((edge, 0.0, 1.0))
    return [(origin.edges[-1 - edge], origin.shares[-1 - edge], 1.0), *reversed(way)]


def _far_end(matcher: Matcher, weight_m: Floats, origin: _Ends, away_m: float) -> _Ends:
    """A place that the fastest way reaches after about this far, or else the furthest of all."""
    labels, graph = matcher.labels, matcher.graph._replace(length_m=weight_m)
    spread(
        graph,
        labels,
        origin.edges,
        origin.shares * weight_m[origin.edges],
        origin.costs_m,
        _NO_TARGET,
        np.empty(0),
        NO_GOAL,
        away_m,
    )
    is_reached = (labels.stamp == labels.clock[0]) & (graph.reverse >= 0)
    edge = np.argmax(np.where(is_reached, labels.cost_m, -1.0))
    return _Ends(np.array([edge]), np.zeros(1), np.zeros(1))


def _as_match(matcher: Matcher, trip: Trip, way: list[tuple[int, float, float]]) -> Match:
    if not way:
        raise matcher.why_unmatched(trip.lat, trip.lon)
    edges, starts, ends = map(np.array, zip(*way, strict=True))
    edge_m = matcher.network.length_m[edges]
    legs = StepParts(np.zeros_like(edges), edges, starts * edge_m, ends * edge_m)
    road_m, driven_m = np.array([[(ends - starts) @ edge_m], [trip.summary_m]])
    straight_m, on_road = steps_m(trip.lat, trip.lon), np.ones(1, dtype=np.bool_)
    return Match(matcher.network, np.arange(2), legs, straight_m, on_road, road_m, driven_m)


def match_trip(trip: Trip, matcher: Matcher) -> Match:
    """The roads of a track, or of a summary.

    A summary took the fastest route or the shortest, if its distance fits one. Otherwise the path is not
    known, and a route of about the right length stands in for it.
    """
    if not trip.is_summary:
        return matcher.match(trip.lat, trip.lon)
    if trip.summary_m < SHORTEST_TRIP_M:
        raise TripRejected(f"It moves less than {SHORTEST_TRIP_M:g} m.", Cause.NO_MOVEMENT)
    if trip.summary_m > LONGEST_SUMMARY_M:
        raise TripRejected(f"Its distance is {trip.summary_m / 1000:,.0f} km. Is it in metres, not km?")
    if (apart_m := steps_m(trip.lat, trip.lon)[0]) > 1.5 * trip.summary_m + 2 * _REACH_M:
        raise TripRejected(
            f"Its ends lie {apart_m / 1000:,.1f} km apart, but its distance is "
            f"{trip.summary_m / 1000:,.1f} km. Check the unit."
        )
    origin, target = (_ends_near(matcher, *point) for point in zip(trip.lat, trip.lon, strict=True))
    length_m, speed_kph = matcher.network.length_m, matcher.network.speed_kph
    timed_m = length_m * (speed_kph.mean() / speed_kph)
    routes = []
    for weight_m in (timed_m, length_m):
        routes.append(_as_match(matcher, trip, _way(matcher, weight_m, origin, target)))
        if abs(routes[-1].road_m[0] - trip.summary_m) <= FIT_SHARE * trip.summary_m + FIT_M:
            return routes[-1]
    route = routes[0]
    if route.road_m[0] < trip.summary_m / 2:
        far = _far_end(matcher, timed_m, origin, trip.summary_m / 2)
        if (out := _way(matcher, timed_m, origin, far)) and (back := _way(matcher, timed_m, far, target)):
            route = _as_match(matcher, trip, out + back)
    return route._replace(is_path_known=False)
