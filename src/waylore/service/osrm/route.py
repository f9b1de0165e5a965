"""The `route` service."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

from waylore.cancellation import check_cancelled
from waylore.charging.itinerary import join
from waylore.charging.plan import Plan
from waylore.errors import InputError
from waylore.fleet.planning import plan_trip
from waylore.fleet.state import State
from waylore.roads.geometry import bearing_at, point_at
from waylore.routing.places import Waypoint
from waylore.routing.request import MAX_VIA, RouteRequest
from waylore.service import limits
from waylore.service.faults import OsrmError
from waylore.service.osrm.legs import ANNOTATIONS, figures, leg
from waylore.service.osrm.polylines import geometry, simplified
from waylore.service.osrm.query import (
    FLAG,
    INDICES,
    NUMBER,
    Grammar,
    Parameter,
    Query,
    one_of,
    some_of,
    unsupported,
)
from waylore.service.osrm.waypoints import nearest_snaps, require_within_radius, snapper_of, waypoint

_SOME_ANNOTATIONS = some_of(*ANNOTATIONS, "nodes")


def _annotations(text: str) -> Sequence[str]:
    wanted: Sequence[str] = (
        {"true": ANNOTATIONS, "false": ()}[text]
        if text in ("true", "false")
        else _SOME_ANNOTATIONS.read(text)
    )
    if "nodes" in wanted:
        raise unsupported("annotations=nodes", "the map keeps the ids of junctions only")
    return wanted


ROUTE = Grammar(
    {
        "alternatives": Parameter(
            lambda text: int(text) > 0 if text.isdecimal() else FLAG.read(text), "true, false or a number"
        ),
        "steps": FLAG,
        "annotations": Parameter(_annotations, f"true, false or {_SOME_ANNOTATIONS.wanted}"),
        "geometries": one_of("polyline", "polyline6", "geojson"),
        "overview": one_of("simplified", "full", "false", "by_legs"),
        "continue_straight": one_of("default", "true", "false"),
        "waypoints": INDICES,
        "max_delay_percent": NUMBER._replace(default=RouteRequest.max_delay_percent),
    },
    least_points=2,
)


def route(state: State, query: Query) -> dict[str, Any]:
    options, n_points, cuts = query.options, len(query.points), query.indices("waypoints")
    most = limits.OSRM_FREE_LEGS + 1 if options["continue_straight"] == "false" else MAX_VIA + 2
    if n_points > most:
        raise OsrmError("TooBig", f"This route may have {most} coordinates, not {n_points}. Split it.")
    if cuts[0] != 0 or cuts[-1] != n_points - 1 or cuts != sorted({*cuts}):
        raise OsrmError("InvalidValue", "waypoints must rise from the first coordinate to the last.")
    if any((options["bearings"] or ())[1:]):
        raise unsupported("a bearing after the first", "a route may reach a place from either direction")

    plans = _plans(state, query, query.conditions["objective"])
    places = [plans[0].waypoints[0], *(place for plan in plans for place in plan.waypoints[1:])]
    if query.at("bearings", 0):
        places[0] = places[0]._replace(distance_m=_moving_start(state, query)[2])
    for index, place in enumerate(places):
        require_within_radius(query, index, place.distance_m)
    answer: dict[str, Any] = {"code": "Ok", "routes": [_described(state, query, plans, cuts)]}
    fastest = plans[0].fastest
    if options["alternatives"] and n_points == 2 and fastest and fastest.duration_s < plans[0].duration_s:
        answer["routes"].append(_described(state, query, _plans(state, query, "time"), cuts))
    if not options["skip_waypoints"]:
        answer["waypoints"] = [_waypoint(state, query, plans[0], places[index]) for index in cuts]
    return answer


def _moving_start(state: State, query: Query) -> tuple[tuple[float, float], float, float]:
    """The place on a road along the first bearing, the road's own bearing there, and how far away it is."""
    edge, fraction, distance_m = nearest_snaps(state.network, snapper_of(state, query), query, 0, 1)[0]
    lat, lon, _ = point_at(state.network, edge, fraction).tolist()
    return (lat, lon), bearing_at(state.network, edge, fraction), distance_m


def _plans(state: State, query: Query, objective: str) -> list[Plan]:
    """One for the whole trip, or one for each leg if the vehicle may turn round where it stops."""
    points, plans = [*query.points], list[Plan]()
    given: dict[str, Any] = query.conditions | {
        "objective": objective,
        "max_delay_percent": query.options["max_delay_percent"],
    }
    if query.at("bearings", 0):
        points[0], given["heading_deg"], _ = _moving_start(state, query)
    for first, *via, last in pairwise(points) if query.options["continue_straight"] == "false" else [points]:
        if plans:
            check_cancelled()
        try:
            plan, situation = plan_trip(
                state, RouteRequest(first, last, via=via or (), explore=False, **given)
            )
        except InputError:
            snapper = snapper_of(state, query)
            for index in range(len(points)):
                nearest_snaps(state.network, snapper, query, index, 1)
            raise
        plans.append(plan)
        arrival = datetime.fromtimestamp(situation.departure_s + plan.duration_s, UTC)
        given |= {"departure": arrival, "heading_deg": None}
    return plans


def _described(state: State, query: Query, plans: list[Plan], cuts: list[int]) -> dict[str, Any]:
    costing, driven = plans[0].itinerary.task.costing, [each for plan in plans for each in plan.legs]
    whole = plans[0].drives[0] if len(plans) == 1 else join(costing, driven)
    junctions = state.router.roads.junctions
    answer = figures(whole) | {
        "weight_name": "duration",
        "low_wh": round(whole.low_wh, 1),
        "high_wh": round(whole.high_wh, 1),
        "legs": [leg(join(costing, driven[low:high]), junctions, query) for low, high in pairwise(cuts)],
    }
    if (overview := query.options["overview"]) in ("simplified", "full"):
        points = simplified(whole.points) if overview == "simplified" else whole.points
        answer["geometry"] = geometry(points, query.options["geometries"])
    return answer


def _waypoint(state: State, query: Query, plan: Plan, place: Waypoint) -> dict[str, Any]:
    lat, lon, _ = plan.legs[0].tracer.point(*place.place).tolist()
    return waypoint(query, state.network.name.item(place.edge), lat, lon, place.distance_m)
