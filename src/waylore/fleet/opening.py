"""The state from which a replay starts: the store's snapshot, or else one that has learned nothing."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import sqlalchemy as sa

from waylore.arrays import Array
from waylore.charging.planner import TripPlanner
from waylore.energy.vehicle import Vehicle
from waylore.fleet.matching import MATCHING_VERSION, TripMatcher
from waylore.fleet.state import State
from waylore.fleet.store.arrays import pack_arrays, unpack_arrays
from waylore.fleet.store.database import Database
from waylore.fleet.store.header import Header, read_header
from waylore.fleet.store.map_caches import read_map_cache, write_map_cache
from waylore.fleet.store.schema import maps
from waylore.fleet.store.snapshots import read_snapshot, write_snapshot
from waylore.fleet.usage.usage import Usage
from waylore.roads.network import Network
from waylore.roads.packing import unpack_network
from waylore.routing.road_graph import ORDER_VERSION
from waylore.routing.router import Router

_USAGE = "usage."

_log = logging.getLogger(__name__)


def open_state(connection: sa.Connection, header: Header, old: State | None, seed: int | None) -> State:
    """It has no vehicles, stations or traffic yet, and its header says so."""
    same_map = old if old and old.header.map_revision == header.map_revision else None
    last_trip, packed = read_snapshot(connection, _basis(header)) or (-1, None)
    with ThreadPoolExecutor(1) as aside:
        # Inflating the snapshot takes as long as all the rest, and can use another core.
        unpacking = None if packed is None else aside.submit(unpack_arrays, packed)
        network = same_map.network if same_map else _read_network(connection, header)
        default = Vehicle(**header.vehicle_parameters)
        is_kept = same_map and same_map.untaught.vehicle == default
        untaught = same_map.untaught if same_map and is_kept else Router(network, default, seed=seed)
    matcher = same_map.matcher if same_map else TripMatcher(network, header.map_revision, header.timezone)
    if unpacking:
        try:
            return _restored(blank_state(header, untaught, matcher, seed), unpacking.result(), last_trip)
        except Exception:  # A damaged archive can fail in any way.
            _log.info("The saved belief is damaged or of another release; replaying the trips.")
    return blank_state(header, untaught, matcher, seed)


def blank_state(header: Header, untaught: Router, matcher: TripMatcher, seed: int | None) -> State:
    unread = header._replace(revision=-1, stations_revision=-1, traffic_revision=-1)
    planner = TripPlanner(untaught.copy(), (), seed=seed)
    return State(unread, planner, Usage(untaught.network), {}, matcher, untaught)


def save_state(database: Database, state: State) -> None:
    usage = {_USAGE + name: array for name, array in state.usage.snapshot().items()}
    packed = pack_arrays(state.router.snapshot() | usage)
    with database.writing() as connection:
        # Otherwise it could bring back what has just been forgotten.
        if read_header(connection).epoch == state.header.epoch:
            write_snapshot(connection, _basis(state.header), state.last_trip, packed)


def use_saved_order(database: Database, state: State) -> None:
    """It is read only once a search wants the hierarchy."""
    state.router.roads.saved_order = partial(read_map_cache, database, *_order_key(state))


def save_order(database: Database, state: State) -> None:
    roads = state.router.roads
    order, roads.unsaved_order = roads.unsaved_order, None
    if order is not None:
        write_map_cache(database, *_order_key(state), order)


def _order_key(state: State) -> tuple[str, int, int]:
    return "hierarchy_order", state.header.map_revision, ORDER_VERSION


def _basis(header: Header) -> str:
    """The router itself checks that a snapshot is of its model."""
    return f"{header.epoch} {MATCHING_VERSION}"


def _read_network(connection: sa.Connection, header: Header) -> Network:
    network = unpack_network(connection.execute(sa.select(maps.c.network)).scalar_one())
    return replace(network, drives_left=header.driving_side == "left") if header.driving_side else network


def _restored(state: State, arrays: dict[str, Array], last_trip: int) -> State:
    usage = {name.removeprefix(_USAGE): arrays.pop(name) for name in list(arrays) if name.startswith(_USAGE)}
    state.router.restore(arrays, take_over=True)
    state.usage.restore(usage)
    return replace(state, last_trip=last_trip, has_snapshot=True)
