"""The error for a trip that has no route: what blocks the way, and where."""

import numpy as np

from waylore.draws import AT_MEAN, FixedCosts
from waylore.errors import NoRoute
from waylore.routing.costing import Costing
from waylore.routing.journey import Journey, parts_of
from waylore.routing.timetable import is_closed
from waylore.search.graph import Place

_LAST_RESORT_M = 1e7
_WEEK_S = 7 * 86_400.0


def no_route(costing: Costing, journey: Journey, leg: int) -> NoRoute:
    """Drives the way that crosses the fewest obstacles, and names the first."""
    network, (start, end) = costing.roads.network, journey.places[leg : leg + 2]
    clearance = costing.clearance_with(journey.payload_kg[leg])
    usable = clearance.between(start, end)
    lengths = FixedCosts(network.length_m + _LAST_RESORT_M * ~usable)
    edges, enter, leave, cost = costing.roads.finder.path(lengths, AT_MEAN, start, end)
    cause = "One-way roads, turn restrictions, barriers or the map's border cut them apart"
    remedy, edge = "move one of them to a through road", None
    if cost < np.inf and not usable[edges].all():
        edge = int(edges[np.argmin(usable[edges])])
        cause, remedy = clearance.obstacle(edge), "change the vehicle, its load, avoid or the places"
    elif cost < np.inf and costing.has_events:
        edges = parts_of(edges, enter, leave)[0]
        shut = costing.route(parts_of(edges, 0.0, 1.0), payload_kg=journey.payload_kg[leg]).shut_part
        listed = edges[costing.costs.timetable.is_listed[edges]]
        if len(listed):
            edge, from_s = int(listed[0] if shut is None else edges[shut]), costing.costs.clock.unix_s
            closed = is_closed(costing.costs.timetable.traffic, edge, from_s, from_s + _WEEK_S)
            cause, remedy = "a closure" if closed else "a ban at these hours", "leave at another time"
    if edge is not None:
        lat, lon, _ = costing.models.tracer.point(network.n_nodes + edge, 0.5)
        street = f" on {network.name[edge]}" if network.name[edge] else ""
        position = f" at ({lat:.5f}, {lon:.5f})" if network.has_positions else f" on edge {edge}"
        cause = f"The way is blocked by {cause}{street}{position}, and there is no way round"
    names = (_name(costing, journey.given[index]) for index in (leg, leg + 1))
    return NoRoute(f"No legal route leads from {' to '.join(names)}. {cause}; {remedy}.")


def _name(costing: Costing, given: object) -> str:
    if isinstance(given, Place):
        if given.terminal < costing.roads.network.n_nodes:
            return f"node {given.terminal}"
        lat, lon, _ = costing.models.tracer.point(*given)
        return f"({lat:.5f}, {lon:.5f})"
    values = np.asarray(given).tolist()
    return f"({values[0]}, {values[1]})" if isinstance(values, list) else f"node {values}"
