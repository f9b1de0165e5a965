"""Expected costs between many places, as a planner of tours needs them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats
from waylore.cancellation import check_cancelled
from waylore.energy.physics import potential_wh
from waylore.errors import InputError
from waylore.routing.costing import Costing
from waylore.routing.matrix_ends import MatrixEnds
from waylore.routing.matrix_metric import ENERGY, matrix_metric
from waylore.routing.places import Ends, Locator, unboxed
from waylore.routing.request import CostOptions
from waylore.search.ends import Spot
from waylore.search.table import table_blocks

MAX_CELLS, MAX_PLACES = 25_000_000, 100_000


class RouteMatrix(NamedTuple):
    """A row for each origin and a column for each destination. Infinite where there is no legal route."""

    energy_wh: Floats
    duration_s: Floats
    length_m: Floats


def locate_ends(
    locator: Locator, costing: Costing, origins: Ends, destinations: Ends
) -> tuple[list[Spot], list[Spot]]:
    """Check a request for a matrix, and find its places."""
    if costing.options.objective == "bottleneck":
        raise InputError('A matrix takes the objective "balanced", "energy", "time" or "distance".')
    if costing.options.max_delay_percent != CostOptions.max_delay_percent:
        raise InputError("A matrix puts one fixed price on time, so leave out max_delay_percent.")
    if len(origins) * len(destinations) > MAX_CELLS or max(len(origins), len(destinations)) > MAX_PLACES:
        raise InputError(
            f"A matrix may have {MAX_CELLS:,} cells and {MAX_PLACES:,} places on a side; ask for it in parts."
        )

    def located(ends: Ends, name: str) -> list[Spot]:
        clearance = costing.clearance
        return [locator.locate(end, f"{name}[{i}]", clearance).place for i, end in enumerate(unboxed(ends))]

    starts = located(origins, "origins")
    return starts, starts if destinations is origins else located(destinations, "destinations")


def route_matrix(costing: Costing, starts: Sequence[Spot], ends: Sequence[Spot]) -> RouteMatrix:
    """All at the moment of the departure."""
    totals = np.full((3, len(starts), len(ends)), np.inf)
    if not totals.size:
        return RouteMatrix(*totals)
    priced = matrix_metric(costing)
    places = MatrixEnds(costing, priced, starts, ends)
    for rows, cells in table_blocks(priced.metric, places.sources, places.targets):
        check_cancelled()
        places.finish(rows, cells)
        totals[:, rows] = np.moveaxis(cells[..., ENERGY:], 2, 0)
    if costing.models.learns_loss:
        totals[0] += height_wh(costing, ends) - height_wh(costing, starts)[:, None]
    return RouteMatrix(*totals)


def height_wh(costing: Costing, places: Sequence[Spot]) -> Floats:
    """The vehicle's potential energy at each place."""
    network, (terminals, fractions) = costing.roads.network, np.array(places).T
    nodes = terminals.astype(np.int64)
    inside = nodes >= network.n_nodes
    edges, shares = nodes[inside] - network.n_nodes, fractions[inside]
    nodes[inside] = network.tail[edges]
    height_m = network.elevation_m[nodes]
    height_m[inside] += costing.models.tracer.rise_m(edges, np.zeros(len(edges)), shares)
    return np.asarray(potential_wh(costing.conditions.mass_kg, height_m))
