"""The `table` service."""

from typing import Any

import numpy as np

from waylore.errors import InputError
from waylore.fleet.matrices import matrix_costing
from waylore.fleet.state import State
from waylore.roads.geometry import distance_m
from waylore.routing.matrix import route_matrix
from waylore.routing.request import CostOptions
from waylore.service import limits
from waylore.service.faults import OsrmError
from waylore.service.osrm.query import (
    INDICES,
    NUMBER,
    Grammar,
    Parameter,
    Query,
    one_of,
    some_of,
    unsupported,
)
from waylore.service.osrm.waypoints import off_the_map, require_within_radius, waypoint

_CHOICE = Parameter(lambda text: None if text == "all" else INDICES.read(text), f"all, or {INDICES.wanted}")
TABLE = Grammar(
    {
        "sources": _CHOICE,
        "destinations": _CHOICE,
        "annotations": some_of("duration", "distance")._replace(default=["duration"]),
        "fallback_speed": NUMBER,
        "fallback_coordinate": one_of("input", "snapped"),
        "scale_factor": NUMBER._replace(default=1.0),
    },
    least_points=2,
)


def count_cells(query: Query) -> int:
    n_cells = len(query.indices("sources")) * len(query.indices("destinations"))
    if n_cells > limits.MATRIX_CELLS:
        raise OsrmError("TooBig", f"A table may have {limits.MATRIX_CELLS:,} cells. Ask for it in parts.")
    return n_cells


def table(state: State, query: Query) -> dict[str, Any]:
    options, rows, columns = query.options, query.indices("sources"), query.indices("destinations")
    if any(options["bearings"] or ()):
        raise unsupported("bearings in a table", "its routes leave and arrive in either direction")
    for name in ("fallback_speed", "scale_factor"):
        if options[name] is not None and options[name] <= 0:
            raise OsrmError("InvalidOptions", f"{name} must be above 0.")
    costing, _ = matrix_costing(state, CostOptions(**query.conditions))
    places, waypoints, on_road = {}, {}, np.zeros((len(query.points), 2))
    for index in sorted({*rows, *columns}):
        try:
            found = state.router.locator.locate(query.points[index], "coordinate", costing.clearance)
        except InputError:
            raise off_the_map(index) from None
        require_within_radius(query, index, found.distance_m)
        lat, lon, _ = costing.models.tracer.point(*found.place).tolist()
        places[index], on_road[index] = found.place, (lat, lon)
        waypoints[index] = waypoint(query, state.network.name.item(found.edge), lat, lon, found.distance_m)
    energy_wh, duration_s, length_m = route_matrix(
        costing, [places[i] for i in rows], [places[i] for i in columns]
    )

    answer: dict[str, Any] = {"code": "Ok"}
    if options["fallback_speed"]:
        points = on_road if options["fallback_coordinate"] == "snapped" else np.array(query.points)
        row, column = cut_off = np.nonzero(np.isinf(duration_s))
        length_m[cut_off] = distance_m(*points[rows][row].T, *points[columns][column].T)
        duration_s[cut_off] = length_m[cut_off] / options["fallback_speed"]
        answer["fallback_speed_cells"] = np.column_stack(cut_off).tolist()
    if "duration" in options["annotations"]:
        answer["durations"] = (duration_s * options["scale_factor"]).round(1)
    if "distance" in options["annotations"]:
        answer["distances"] = length_m.round(1)
    answer["energy_wh"] = energy_wh.round(1)
    if not options["skip_waypoints"]:
        answer |= {"sources": [waypoints[i] for i in rows], "destinations": [waypoints[i] for i in columns]}
    return answer
