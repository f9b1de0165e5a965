"""Lower bounds on what is left of a trip, which steer the search. Row i holds for the trip's leg i."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats
from waylore.cancellation import check_cancelled
from waylore.charging.trip_graph import TripGraph
from waylore.search.spread import spread


class Bounds(NamedTuple):
    """Each table has a row per leg, one more for the trip's end, and a column per vertex."""

    loss_wh: Floats
    onward: Floats
    """The least cost of driving on."""
    with_stop: Floats
    """The least cost if a station is still to be visited, without any charging."""
    with_charge: Floats
    """The same, if `charge_wh` is still to be charged."""
    charge_wh: float
    least_pace: float
    """The cost of a Wh at the quickest station."""


def cost_left(graph: TripGraph, arc_cost: Floats, n_legs: int, at_stations: Floats | None = None) -> Floats:
    """The least cost to the trip's end.

    With `at_stations`, per leg and station, the least cost to a station plus the value given there.
    """
    left = np.full((n_legs + 1, len(graph.lift_wh)), np.inf)
    if at_stations is None:
        left[n_legs, graph.place == n_legs] = 0.0
    else:
        left[:, graph.place > n_legs] = at_stations
    for leg in reversed(range(n_legs)):
        check_cancelled()
        ends = graph.origin + np.flatnonzero(graph.place[graph.origin :] == leg + 1)
        left[leg, ends] = left[leg + 1, ends]
        spread(graph.into_first, graph.into, graph.tail, arc_cost, left[leg])
    return left
