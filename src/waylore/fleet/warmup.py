"""Rehearsals that load kernels and build indexes, so that no request of a server waits for either."""

import contextlib

from waylore.errors import WayloreError
from waylore.fleet.planning import answer
from waylore.fleet.state import State
from waylore.routing.request import RouteRequest

# The low charges make the plan look for a stop.
_REHEARSED: list[dict[str, object]] = [{"soc_percent": percent} for percent in (100, 10.2, 0)]
_REHEARSED += [{"objective": name} for name in ("energy", "time", "distance")]


def rehearse_routes(state: State) -> None:
    with state.lock:
        nodes = state.router.connected_nodes
    if len(nodes):
        origin, destination = ((state.network.lat[node], state.network.lon[node]) for node in nodes[[0, -1]])
        for options in _REHEARSED:
            with contextlib.suppress(WayloreError):
                answer(state, RouteRequest.of(origin, destination, profile=True, **options))
