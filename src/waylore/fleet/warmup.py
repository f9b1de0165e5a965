"""Rehearsals that load kernels and build indexes, so that no request of a server waits for either."""

import contextlib

from waylore.errors import WayloreError
from waylore.fleet.planning import answer
from waylore.fleet.state import State
from waylore.routing.request import CostOptions, RouteRequest

# The low charges make the plan look for a stop.
_REHEARSED: list[dict[str, object]] = [{"soc_percent": percent} for percent in (100, 10.2, 0)]
_REHEARSED += [{"objective": name} for name in ("energy", "time", "distance")]


def rehearse_routes(state: State) -> None:
    nodes = state.router.connected_nodes
    if len(nodes):
        origin, destination = ((state.network.lat[node], state.network.lon[node]) for node in nodes[[0, -1]])
        for options in _REHEARSED:
            with contextlib.suppress(WayloreError):
                answer(state, RouteRequest.of(origin, destination, profile=True, steps=True, **options))
            prepare_routes(state)


def prepare_routes(state: State) -> None:
    """Build the lower bound that makes searches for the default vehicle fast, unless it is up to date."""
    options = CostOptions()
    costing = state.router.costing(state.situation(options).conditions, options)
    with contextlib.suppress(WayloreError):
        weighting = costing.weighting()
        if not costing.has_bound(weighting):
            costing.prepare(weighting)
