"""Rehearsals that load kernels and build indexes, so that no request of a server waits for either."""

import contextlib
import functools
import importlib
from datetime import UTC, datetime

from waylore.energy.vehicle import Vehicle
from waylore.errors import WayloreError
from waylore.fleet.planning import answer
from waylore.fleet.state import State
from waylore.roads.build import build_network
from waylore.routing.request import RouteRequest
from waylore.routing.router import Router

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


@functools.cache
def rehearse_learning() -> None:
    """On a router of its own, since compiling under the real one's lock would hold up routes."""
    importlib.import_module("scipy.sparse.linalg")  # A map without heights needs it after some trips.
    street = build_network(tail=[0, 1], head=[1, 0], lat=[50.0, 50.001], lon=[8.0, 8.0])
    Router(street, Vehicle.preset("van")).observe(
        [0],
        [10.0],
        duration_s=[10.0],
        fractions=[0.5],
        starts=[0.5],
        stretch=[0],
        extra_sd_wh=[1.0],
        vehicle_id="rehearsal",
        temperature_c=0.0,
        departure=datetime.now(UTC),
    )
