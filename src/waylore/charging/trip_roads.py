"""The roads that a charging search may use, with their costs at the departure and under the mean load."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from waylore.arrays import Bools, Floats
from waylore.charging.corridor import Corridor
from waylore.charging.itinerary import Itinerary
from waylore.routing.costing import Costing
from waylore.routing.route import Route
from waylore.routing.turn_graph import ends_of
from waylore.search.ends import BACKWARD, FORWARD, Spot


class TripRoads(NamedTuple):
    costing: Costing
    loss_wh: Floats
    edge_s: Floats
    open_vertices: Bools
    open_turns: Bools
    is_widest: bool


def widening(
    plain: Itinerary, stations: list[Spot], stop_s: Floats, open_edges: Bools, open_turns: Bools
) -> Iterator[TripRoads]:
    """First the roads near the plain route. `stop_s` is about how long a stop at each station would take."""
    task, lengths_m = plain.task, np.array([leg.length_m for leg in plain.legs]) + 1
    payload_kg = float(np.average(plain.journey.payload_kg, weights=lengths_m))
    costing = task.router.costing(
        task.costing.conditions._replace(payload_kg=payload_kg), task.costing.options
    )
    graph, links, (loss_wh, edge_s) = costing.roads.turn_graph, costing.roads.turn_links, costing.per_edge()
    turn_s = np.where(open_turns, edge_s[links.after] + costing.costs.turn_s[graph.kind], np.inf)

    def along(route: Route) -> Corridor:
        on_route = np.bincount(route.edges, minlength=len(edge_s))[graph.edge] > 0
        return Corridor(links, turn_s, on_route, len(plain.legs))

    corridor = along(plain.drives[0])
    station, vertices, _ = map(np.append, *(ends_of(graph, side, stations) for side in (FORWARD, BACKWARD)))
    is_open, costs = open_edges[graph.edge], (costing, loss_wh, edge_s)
    yield TripRoads(*costs, is_open & corridor.near(vertices, stop_s[station]), open_turns, corridor.is_whole)
    wide, driven = corridor.wide(vertices), [leg for leg in plain.legs if len(leg.edges)]
    if len(driven) > 1:  # A station near the start may have been joined to a late part of the round.
        wide |= along(driven[0]).wide(vertices)
    yield TripRoads(*costs, is_open & wide, open_turns, True)
