"""The places of a trip on the search graph, and the cheapest legs through them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.cancellation import check_cancelled
from waylore.kernels.compiled import ByKind
from waylore.routing.astar import (
    AMOUNT,
    ANY_EDGE,
    CAME_FROM,
    EDGE,
    ELAPSED_S,
    ENTER,
    FIRST,
    LEAVE,
    OUT_OF_ROOM,
    STOP,
    WEIGHT,
    LegQuery,
    search_leg,
)
from waylore.routing.costing import Costing, Weighting
from waylore.routing.observations import NO_FLOATS, NO_INTS, Parts
from waylore.routing.route import Route
from waylore.search.ends import Spot

_SLIVER = 1e-9
_search_leg = ByKind(search_leg)


class Journey(NamedTuple):
    places: Sequence[Spot]
    given: Sequence[object]
    """The places as the user named them."""
    stop_s: Sequence[float]
    payload_kg: Sequence[float]
    """For each leg: how long the vehicle stands before it, and the load that it carries."""
    facing: int = ANY_EDGE
    """The edge that the vehicle is moving along at the start."""


class Legs(NamedTuple):
    """A search's answer, with its sums as that search saw them."""

    parts: list[Parts]
    driving_s: float
    amount: float

    def equals(self, other: "Legs") -> bool:
        pairs = zip(self.parts, other.parts, strict=True)
        return all(mine[0].tobytes() == theirs[0].tobytes() for mine, theirs in pairs)


class Stranded(Exception):
    """No legal way leads on from the place with this index."""


def parts_of(edges: Ints, enter: float, leave: float) -> Parts:
    """A path that enters its first edge and leaves its last that far along."""
    if len(edges) > 1 and enter > 1 - _SLIVER:
        edges, enter = edges[1:], 0.0
    if len(edges) > 1 and leave < _SLIVER:
        edges, leave = edges[:-1], 1.0
    if enter == 0.0 and leave == 1.0:
        return edges, NO_FLOATS, NO_FLOATS
    if len(edges) == 1 and leave - enter < _SLIVER:
        return NO_INTS, NO_FLOATS, NO_FLOATS
    entries, fractions = np.zeros((2, len(edges)))
    fractions.fill(1.0)
    entries[0], fractions[-1] = enter, leave
    fractions[0] -= enter
    return edges, entries, fractions


def cheapest_legs(
    costing: Costing, weighting: Weighting, journey: Journey, is_rough: bool = False, limit: float = np.inf
) -> Legs:
    """Each stop is left in the direction of arrival, and reached from the side that suits the trip.

    Ways that weigh more than `limit` count as none.
    """
    arrivals, n_legs = np.zeros((1, STOP + 1)), len(journey.stop_s)
    arrivals[0, EDGE] = journey.facing
    found: list[tuple[list[list[float]], Ints] | None] = []
    for leg in range(n_legs):
        origin, destination = journey.places[leg], journey.places[leg + 1]
        if leg:
            check_cancelled()
            arrivals[:, ELAPSED_S] += journey.stop_s[leg]
        if origin == destination:
            found.append(None)
            continue
        payload_kg = journey.payload_kg[leg]
        clearance = costing.clearance if leg == 0 else costing.clearance_with(payload_kg)
        mass_kg, usable = (
            costing.conditions.vehicle.mass_kg + payload_kg,
            clearance.between(origin, destination),
        )
        mix = weighting.per_amount, weighting.per_s, is_rough, limit, weighting.stamp
        query = LegQuery((*origin,), (*destination,), *mix, float(mass_kg), leg > 0, leg + 1 < n_legs)
        reached = _search(costing, weighting, usable, query, arrivals)
        if not len(reached) and arrivals[0, EDGE] != ANY_EDGE and limit == np.inf:
            # Only reversing in the street is left.
            came_from = int(arrivals[:, WEIGHT].argmin())
            arrivals[came_from, EDGE] = ANY_EDGE
            reached = _search(costing, weighting, usable, query, arrivals[came_from : came_from + 1])
            reached[:, CAME_FROM] = came_from
        if not len(reached):
            raise Stranded(leg)
        arrivals, rows = reached, reached.tolist()
        found.append((rows, costing.roads.space.edges[: int(rows[-1][STOP])].copy()))

    row = int(arrivals[:, WEIGHT].argmin()) if len(arrivals) > 1 else 0
    driving_s, amount = arrivals.item(row, ELAPSED_S) - sum(journey.stop_s), arrivals.item(row, AMOUNT)
    parts = []
    for each in reversed(found):
        if each is None:
            parts.append((NO_INTS, NO_FLOATS, NO_FLOATS))
        else:
            arrival = each[0][row]
            edges = each[1][int(arrival[FIRST]) : int(arrival[STOP])]
            parts.append(parts_of(edges, arrival[ENTER], arrival[LEAVE]))
            row = int(arrival[CAME_FROM])
    return Legs(parts[::-1], driving_s, amount)


def _search(costing: Costing, weighting: Weighting, usable: Bools, query: LegQuery, before: Floats) -> Floats:
    roads, version, is_draw = costing.roads, costing.models.version, weighting.is_draw
    family = costing.family(weighting) if weighting.amount_name else None
    graph, space, count, tightness = roads.turn_graph, roads.space, OUT_OF_ROOM, None
    kind, arguments = weighting.costs.kind, (weighting.costs, weighting.draws, usable, query, before)
    if family and (bound := costing.bounds.bound(family, version, is_draw or query.is_rough)):
        last_bound, last_destination = roads.workspaces.aimed_at
        is_aimed = last_bound is bound and last_destination == query.destination
        roads.workspaces.aimed_at, steered = (bound, query.destination), (bound, roads.potentials)
        count, n_labels, tightness = _search_leg((kind, True), graph, space, *steered, *arguments, is_aimed)
    if count == OUT_OF_ROOM:
        count, n_labels, _ = _search_leg(kind, graph, space, None, None, *arguments, False)
    arrivals: Floats = space.arrivals[: max(count, 0)].copy()
    if family and costing.bounds.has_earned_new(family, version, n_labels, tightness, is_draw):
        costing.prepare(weighting)
    return arrivals


def routes_of(costing: Costing, journey: Journey, legs: Legs) -> list[Route]:
    """Each leg as a route, at the time and with the load at which it is driven."""
    routes: list[Route] = []
    at_s = 0.0
    for leg, parts in enumerate(legs.parts):
        if leg:
            at_s += routes[-1].duration_s + journey.stop_s[leg]
        routes.append(costing.route(parts, at_s, journey.payload_kg[leg]))
        routes[-1].place = journey.places[leg]
    return routes
