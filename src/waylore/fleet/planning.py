"""A route request, answered by the planner and put into plain values."""

from typing import Any

import numpy as np

from waylore.arrays import Floats
from waylore.charging.plan import ChargingStop, Plan
from waylore.fleet.results import Leg, RouteProfile, RouteResult, Stop
from waylore.fleet.state import State
from waylore.roads.geometry import coordinates
from waylore.routing.request import RouteRequest


def line_string(points: Floats) -> dict[str, Any]:
    """Rows that start with latitude and longitude, as GeoJSON."""
    return {"type": "LineString", "coordinates": coordinates(points)}


def answer(state: State, request: RouteRequest) -> RouteResult:
    conditions = state.conditions(request)
    with state.lock:
        state.router.max_extra_percent = request.max_extra_percent
        plan = state.planner.answer(request, conditions)
        profile = _profile(state, plan) if request.profile else None
    charge = plan.charge
    return RouteResult(
        energy_wh=plan.energy_wh,
        low_wh=plan.low_wh,
        high_wh=plan.high_wh,
        length_m=plan.length_m,
        duration_s=plan.duration_s,
        geometry=line_string(plan.points),
        explored=any(leg.explored for leg in plan.legs),
        extra_wh=sum(leg.extra_wh for leg in plan.legs),
        legs=_legs(plan),
        arrival_soc_percent=None if charge is None else charge.arrival_soc_percent,
        arrival_low_percent=None if charge is None else charge.arrival_low_percent,
        arrival_high_percent=None if charge is None else charge.arrival_high_percent,
        reserve_probability=None if charge is None else charge.reserve_probability,
        stops=[_stop(stop) for stop in plan.stops],
        profile=profile,
    )


def _legs(plan: Plan) -> list[Leg]:
    """The plan's legs, joined again where a charging stop split them."""
    stop_s = {stop.after_leg: stop.duration_s for stop in plan.stops}
    legs, energy_wh, length_m, duration_s = [], 0.0, 0.0, 0.0
    for index, route in enumerate(plan.legs):
        energy_wh += route.energy_wh
        length_m += route.length_m
        duration_s += route.duration_s + stop_s.get(index, 0.0)
        if index not in stop_s:
            arrival = None if plan.charge is None else plan.charge.leg_arrival_soc_percent[index]
            legs.append(Leg(energy_wh, length_m, duration_s, arrival))
            energy_wh = length_m = duration_s = 0.0
    return legs


def _stop(stop: ChargingStop) -> Stop:
    station = stop.station
    return Stop(
        station=station.id,
        name=station.name,
        lat=station.lat,
        lon=station.lon,
        distance_m=stop.distance_m,
        arrival_soc_percent=stop.arrival_soc_percent,
        departure_soc_percent=stop.departure_soc_percent,
        energy_kwh=stop.energy_kwh,
        queue_s=stop.queue_s,
        charge_s=stop.charge_s,
    )


def _profile(state: State, plan: Plan) -> RouteProfile:
    profiles = [state.router.profile(drive) for drive in plan.drives]

    def joined(pieces: list[Floats]) -> Floats:
        before = np.cumsum([0.0, *(piece[-1] for piece in pieces[:-1])])
        return np.concatenate([piece + offset for piece, offset in zip(pieces, before, strict=True)])

    def listed(values: Floats) -> list[float]:
        return values.round(3).tolist()  # type: ignore[no-any-return]

    charge = plan.charge
    return RouteProfile(
        distance_m=listed(joined([profile.distance_m for profile in profiles])),
        elevation_m=listed(plan.points[:, 2]),
        energy_wh=listed(joined([profile.energy_wh for profile in profiles])),
        soc_percent=None if charge is None else listed(charge.soc_percent),
        soc_low_percent=None if charge is None else listed(charge.low_percent),
        soc_high_percent=None if charge is None else listed(charge.high_percent),
    )
