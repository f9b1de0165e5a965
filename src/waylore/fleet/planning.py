"""A route request, answered by the planner and put into plain values."""

import math

import numpy as np

from waylore.arrays import Floats
from waylore.charging.gauge import EXACT_GAUGE
from waylore.charging.itinerary import StandingPower
from waylore.charging.plan import ChargingStop, Plan
from waylore.fleet.assumptions import Situation
from waylore.fleet.clock import time_text
from waylore.fleet.results import Leg, RoadPoint, RouteProfile, RouteResult, Stop
from waylore.fleet.state import State
from waylore.roads.geometry import coordinates, line_string
from waylore.routing.directions import Step, directions
from waylore.routing.request import RouteRequest

_NO_STANDING = StandingPower(0.0, 0.0)


def plan_trip(state: State, request: RouteRequest) -> tuple[Plan, Situation]:
    situation = state.situation(request, for_any_vehicle=request.soc_percent is not None)
    if request.via and situation.conditions.payload_kg < request.least_payload_kg:
        loaded = situation.conditions._replace(payload_kg=request.least_payload_kg)
        situation = situation._replace(conditions=loaded)
    standing, gauge = _NO_STANDING, EXACT_GAUGE
    if request.via or request.soc_percent is not None:
        standing, gauge = StandingPower(*situation.standing_w), situation.gauge
    return state.planner.answer(request, situation.conditions, standing, gauge), situation


def answer(state: State, request: RouteRequest) -> RouteResult:
    return route_result(state, *plan_trip(state, request), request.profile, request.steps)


def route_result(state: State, plan: Plan, situation: Situation, profile: bool, steps: bool) -> RouteResult:
    charge, points, zone = plan.charge, plan.points, state.header.timezone
    legs, stops = _legs_and_stops(plan, situation.departure_s, zone)
    geometry = line_string(points)
    assert plan.fastest is not None
    low_s, high_s = plan.time_interval_s
    return RouteResult(
        energy_wh=plan.energy_wh,
        low_wh=plan.low_wh,
        high_wh=plan.high_wh,
        length_m=plan.length_m,
        duration_s=plan.duration_s,
        low_s=low_s,
        high_s=high_s,
        driving_s=plan.driving_s,
        departure=time_text(situation.departure_s, zone),
        fastest=plan.fastest,
        assumed=situation.assumed,
        geometry=geometry,
        edges=plan.edges.tolist(),
        waypoints=_road_points(state, plan, geometry["coordinates"]),
        explored=any(leg.explored for leg in plan.legs),
        extra_wh=sum(leg.extra_wh for leg in plan.legs),
        legs=legs,
        arrival_soc_percent=None if charge is None else charge.arrival_soc_percent,
        arrival_low_percent=None if charge is None else charge.arrival_low_percent,
        arrival_high_percent=None if charge is None else charge.arrival_high_percent,
        reserve_probability=None if charge is None else charge.reserve_probability,
        stops=stops,
        profile=_profile(plan, points) if profile else None,
        steps=_steps(state, plan, stops) if steps else None,
    )


def _steps(state: State, plan: Plan, stops: list[Stop]) -> list[Step]:
    """Each visit and each charging stop is an "arrive", which a "depart" follows."""
    ending = {planned.after_leg: stop for planned, stop in zip(plan.stops, stops, strict=True)}
    steps, leg, point, drive = list[Step](), 0, 0, 0
    for index, route in enumerate(plan.legs):
        if stop := ending.get(index):
            arrival = f"Arrive at {stop.name or stop.station} and charge to {stop.target_percent}%"
        else:
            arrival = (
                "Arrive at your destination" if index + 1 == len(plan.legs) else f"Arrive at stop {leg + 1}"
            )
        steps += directions(route, state.router.roads.junctions, arrival, leg, point)
        if stop:  # The geometry holds the end of one drive and the start of the next.
            drive += 1
            point = sum(len(each.points) for each in plan.drives[:drive])
        else:
            leg, point = leg + 1, steps[-1].point
    return steps


def _road_points(state: State, plan: Plan, line: list[list[float]]) -> list[RoadPoint]:
    tracer, names = plan.legs[0].tracer, state.network.name
    between = [tracer.point(*each.place) for each in plan.waypoints[1:-1]]
    positions = line[0], *(coordinates(np.array(between)) if between else ()), line[-1]
    return [
        RoadPoint(lat, lon, each.distance_m, names.item(each.edge) * (each.edge >= 0))
        for (lon, lat), each in zip(positions, plan.waypoints, strict=True)
    ]


def _legs_and_stops(plan: Plan, departure_s: float, zone: str) -> tuple[list[Leg], list[Stop]]:
    """The plan's legs, joined again where a charging stop split them."""
    charging, legs, stops = {stop.after_leg: stop for stop in plan.stops}, list[Leg](), []
    energy_wh, length_m, duration_s, now_s = 0.0, 0.0, 0.0, departure_s
    for index, (route, stop_s) in enumerate(zip(plan.legs, plan.itinerary.visit_s, strict=True)):
        energy_wh += route.energy_wh
        length_m += route.length_m
        duration_s += route.duration_s
        if index in charging:
            stops.append(_stop(charging[index], len(legs), time_text(now_s + duration_s, zone)))
            duration_s += charging[index].duration_s
        else:
            percent = None if plan.charge is None else plan.charge.leg_arrival_soc_percent[index]
            arrival, load_kg = time_text(now_s + duration_s, zone), route.conditions.payload_kg
            legs.append(Leg(energy_wh, length_m, duration_s, percent, arrival, stop_s, load_kg))
            now_s += duration_s + stop_s
            energy_wh = length_m = duration_s = 0.0
    return legs, stops


def _stop(stop: ChargingStop, leg: int, arrival: str) -> Stop:
    station = stop.station
    return Stop(
        station=station.id,
        name=station.name,
        lat=station.lat,
        lon=station.lon,
        distance_m=stop.distance_m,
        leg=leg,
        arrival=arrival,
        arrival_soc_percent=stop.arrival_soc_percent,
        departure_soc_percent=stop.departure_soc_percent,
        target_percent=math.ceil(round(stop.departure_soc_percent, 9)),
        energy_kwh=stop.energy_kwh,
        queue_s=stop.queue_s,
        charge_s=stop.charge_s,
    )


def _profile(plan: Plan, points: Floats) -> RouteProfile:
    def listed(values: Floats) -> list[float]:
        rounded: list[float] = np.round(values, 3).tolist()
        return rounded

    charge = plan.charge
    along = plan.itinerary.profiles[0] if charge is None else charge
    return RouteProfile(
        distance_m=listed(along.distance_m),
        elevation_m=listed(points[:, 2]),
        energy_wh=listed(along.energy_wh),
        soc_percent=None if charge is None else listed(charge.soc_percent),
        soc_low_percent=None if charge is None else listed(charge.low_percent),
        soc_high_percent=None if charge is None else listed(charge.high_percent),
    )
