"""Where a request's coordinates meet the roads, and the `nearest` service."""

from typing import Any

from waylore.errors import InputError
from waylore.fleet.state import State
from waylore.roads.geometry import bearing_at, point_at, turn_deg
from waylore.roads.network import Network
from waylore.roads.snapping import MAX_DISTANCE_M, Snap, Snapper
from waylore.routing.request import CostOptions
from waylore.service import limits
from waylore.service.faults import OsrmError
from waylore.service.osrm.query import Grammar, Parameter, Query

NEAREST = Grammar({"number": Parameter(int, "a whole number", 1)}, least_points=1)
_ROADS_FOR_A_BEARING = 30


def waypoint(query: Query, name: str, lat: float, lon: float, distance_m: float) -> dict[str, Any]:
    found = {"name": name, "location": [round(lon, 6), round(lat, 6)], "distance": round(distance_m, 3)}
    if query.options["generate_hints"]:
        found["hint"] = ""  # Snapping is too quick to gain from one.
    return found


def _no_segment(index: int, reason: str) -> OsrmError:
    """VROOM reads the index from these very words."""
    return OsrmError("NoSegment", f"Could not find a matching segment for coordinate {index}: {reason}.")


def require_within_radius(query: Query, index: int, distance_m: float) -> None:
    if (radius_m := query.at("radiuses", index)) is not None and distance_m > radius_m:
        raise _no_segment(index, f"its road is {distance_m:.1f} m away, beyond its radius")


def off_the_map(index: int) -> OsrmError:
    return _no_segment(index, f"no road to stop on is within {MAX_DISTANCE_M:.0f} m. The order is LON,LAT")


def snapper_of(state: State, query: Query) -> Snapper:
    """That of the request's vehicle."""
    options = CostOptions(**query.conditions)
    costing = state.router.costing(state.situation(options).conditions, options)
    return state.router.locator.snapper_for(costing.clearance)


def nearest_snaps(network: Network, snapper: Snapper, query: Query, index: int, count: int) -> list[Snap]:
    """One or more, on different roads, within the coordinate's radius and bearing."""
    bearing, radius_m = query.at("bearings", index), query.at("radiuses", index)
    try:
        if bearing is None:
            snaps = snapper.nearby(*query.points[index], count)
        else:
            snaps = snapper.nearby(*query.points[index], count + _ROADS_FOR_A_BEARING, bearing.value_deg)
    except InputError:
        raise off_the_map(index) from None
    if bearing is not None:
        errors_deg = (turn_deg(bearing.value_deg, round(bearing_at(network, *snap[:2]))) for snap in snaps)
        snaps = [snap for snap, deg in zip(snaps, errors_deg, strict=True) if abs(deg) <= bearing.range_deg]
        if not snaps:
            raise _no_segment(index, "no road nearby runs along its bearing")
    snaps.sort(key=lambda snap: snap.distance_m)
    require_within_radius(query, index, snaps[0].distance_m)
    return [snap for snap in snaps[:count] if radius_m is None or snap.distance_m <= radius_m]


def nearest(state: State, query: Query) -> dict[str, Any]:
    network, count = state.network, query.options["number"]
    if len(query.points) != 1 or count < 1:
        raise OsrmError("InvalidOptions", "Give one coordinate, and a number of 1 or more.")
    if count > limits.OSRM_NEAREST:
        raise OsrmError("TooBig", f"number may be at most {limits.OSRM_NEAREST}.")
    found = []
    for edge, fraction, distance_m in nearest_snaps(network, snapper_of(state, query), query, 0, count):
        lat, lon, _ = point_at(network, edge, fraction).tolist()
        ends = network.node_id[[network.tail[edge], network.head[edge]]].tolist()
        found.append(waypoint(query, network.name.item(edge), lat, lon, distance_m) | {"nodes": ends})
    return {"code": "Ok"} if query.options["skip_waypoints"] else {"code": "Ok", "waypoints": found}
