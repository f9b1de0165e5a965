"""The shapes of the answers that only the service gives, and their way into JSON."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import orjson
from pydantic_core import to_jsonable_python
from starlette.responses import JSONResponse

from waylore.fleet import results
from waylore.fleet.edges import LearnedEdges
from waylore.service.faults import ErrorBody
from waylore.service.schemas import EdgesQuery


class Answer(JSONResponse):
    """Writes dataclasses directly. Checking a route's coordinates again would cost as much as finding it."""

    def render(self, content: Any) -> bytes:
        return orjson.dumps(content, to_jsonable_python, orjson.OPT_SERIALIZE_NUMPY)


@dataclass(frozen=True)
class Health:
    status: Literal["ok"]


@dataclass(frozen=True)
class RouteBatch:
    """In the order of the request. An entry that failed has the key `error`."""

    routes: list[results.RouteResult | ErrorBody]


@dataclass(frozen=True)
class Stations:
    stations: list[results.StationInfo]


@dataclass(frozen=True)
class EdgeColumns:
    """A table of directed edges, column by column."""

    edge: list[int]
    edge_id: list[int | str]
    name: list[str]
    length_m: list[float]
    energy_wh: list[float]
    sd_wh: list[float]
    wh_per_km: list[float]
    sd_wh_per_km: list[float]
    physics_wh: list[float]
    surprise_wh_per_km: list[float]
    duration_s: list[float]
    samples: list[float]


@dataclass(frozen=True)
class EdgePage:
    """`next_offset` is null on the last page."""

    revision: int
    total: int
    next_offset: int | None
    edges: EdgeColumns


def edge_page(learned: LearnedEdges, query: EdgesQuery) -> EdgePage:
    network, end = learned.network, query.offset + query.limit
    matching = np.flatnonzero(learned.samples) if query.driven_only else np.arange(network.n_edges)
    if query.edge:
        matching = np.intersect1d(matching, query.edge)
    edges = matching[query.offset : end]
    figures = {
        name: values[edges].round(3).tolist()
        for name, values in vars(learned).items()
        if isinstance(values, np.ndarray) and name in EdgeColumns.__annotations__
    }
    columns = EdgeColumns(
        edge=edges.tolist(),
        edge_id=network.edge_id[edges].tolist(),
        name=network.name[edges].tolist(),
        length_m=network.length_m[edges].round(2).tolist(),
        **figures,
    )
    return EdgePage(learned.revision, len(matching), end if end < len(matching) else None, columns)
