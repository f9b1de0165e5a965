"""From one state to the next: each kind of change costs only what depends on it."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import sqlalchemy as sa

from waylore.cancellation import check_cancelled
from waylore.charging.planner import TripPlanner
from waylore.energy.observation import ObservationBatch, is_intact
from waylore.errors import InputError
from waylore.fleet.errors import StoreError
from waylore.fleet.match_pool import MatchPool
from waylore.fleet.opening import blank_state, open_state
from waylore.fleet.state import State
from waylore.fleet.store.database import Database
from waylore.fleet.store.header import Header, read_header
from waylore.fleet.store.journal import (
    JournalEntry,
    has_late_trip,
    has_trips_after,
    read_journal,
    read_samples,
)
from waylore.fleet.store.stations import read_reports, read_station_rows
from waylore.fleet.store.traffic import read_traffic
from waylore.fleet.store.trips import Matched, replace_observation
from waylore.fleet.store.vehicles import read_vehicles
from waylore.telemetry.trip import Trip

PAGE_TRIPS = 4096
_REMATCHED_TRIPS = 256


def next_state(database: Database, old: State | None, seed: int | None, pool: MatchPool) -> State:
    """The state at the store's latest revision. `old` is copied once, and never changed.

    Each page of trips is read in a transaction of its own, which keeps nobody waiting.
    """
    state = old
    while True:
        check_cancelled()
        with database.reading() as connection:
            header = read_header(connection)
            if state is None or header.revision < state.revision:  # A backup has been restored.
                state = open_state(connection, header, None, seed)
            elif header.epoch != state.header.epoch:
                state = open_state(connection, header, state, seed)
            elif state is old:
                state = _copied(state)
            if has_late_trip(connection, state.last_trip):
                state = blank_state(header, state.untaught, state.matcher, seed)
            if header.revision != state.revision:
                state = _with_all_but_trips(connection, state, header, seed)
            page = read_journal(connection, state.last_trip, PAGE_TRIPS)
            last_trip = max((entry.trip_id for entry in page), default=state.last_trip)
            is_last_page = not has_trips_after(connection, last_trip)
        if page:
            learn_entries(state, _renewed(database, state, page, pool))
            state = replace(state, last_trip=last_trip, unsaved_trips=state.unsaved_trips + len(page))
        if is_last_page:
            return state


def with_latest_settings(database: Database, old: State, seed: int | None) -> State:
    """`old` with today's traffic, stations and vehicles, however many trips it has yet to learn."""
    with database.reading() as connection:
        latest = read_header(connection)
        header = old.header._replace(settings_revision=latest.settings_revision)
        if latest.map_revision != header.map_revision:  # They name the roads of another map.
            return replace(old, header=header)
        header = header._replace(
            stations_revision=latest.stations_revision, traffic_revision=latest.traffic_revision
        )
        return _with_all_but_trips(connection, _copied(old), header, seed)


def _copied(state: State) -> State:
    return replace(state, planner=state.planner.copy(), usage=state.usage.copy())


def _with_all_but_trips(connection: sa.Connection, state: State, header: Header, seed: int | None) -> State:
    known, planner = state.header, state.planner
    if header.traffic_revision != known.traffic_revision:
        state.router.set_traffic(read_traffic(connection))
    if starts_afresh := header.stations_revision != known.stations_revision:
        planner = TripPlanner(state.router, read_station_rows(connection), seed=seed)
    vehicles = {**state.vehicles, **read_vehicles(connection, known.revision)}
    state = replace(state, header=header, planner=planner, vehicles=vehicles)
    for page in read_reports(connection, -1 if starts_afresh else known.revision, header.revision):
        planner.report_all(page.reports, [state.vehicle(name) for name in page.vehicles])
        state.usage.learn_reports(page.vehicles, page.time_s, page.reports, page.ids > known.revision)
    return state


def learn_entries(state: State, entries: Sequence[JournalEntry]) -> None:
    if teaching := [(entry.arrays, entry.vehicle) for entry in entries if entry.arrays is not None]:
        blobs, ids = zip(*teaching, strict=True)
        batch = ObservationBatch.from_bytes(blobs, [state.vehicle(each) for each in ids], ids)
        state.usage.learn(batch)
        state.router.learn(state.usage.with_temperatures(batch))


def _renewed(
    database: Database, state: State, page: Sequence[JournalEntry], pool: MatchPool
) -> list[JournalEntry]:
    """The page, with each trip matched again whose observation is missing, out of date or damaged."""
    bases = {name: state.matcher.basis(state.vehicle(name)) for name in {entry.vehicle for entry in page}}
    stale = [entry for entry in page if entry.basis != bases[entry.vehicle] or _is_damaged(entry)]
    if not stale:
        return list(page)
    chunks = [stale[first : first + _REMATCHED_TRIPS] for first in range(0, len(stale), _REMATCHED_TRIPS)]
    renewed: dict[int, Matched] = {}
    started = (_match(database, state, chunk, pool) for chunk in chunks)
    # Workers get the next chunk before the results of one are awaited.
    for results, _ in itertools.pairwise(itertools.chain(started, [iter(())])):
        check_cancelled()
        renewed |= dict(results)
    with contextlib.suppress(StoreError), database.writing() as connection:
        if read_header(connection).epoch == state.header.epoch:
            for trip_id, matched in renewed.items():
                replace_observation(connection, trip_id, matched)
    arrays = {entry.trip_id: None for entry in stale} | {key: each.arrays for key, each in renewed.items()}
    return [entry._replace(arrays=arrays.get(entry.trip_id, entry.arrays)) for entry in page]


def _is_damaged(entry: JournalEntry) -> bool:
    return not entry.has_fault if entry.arrays is None else not is_intact(entry.arrays)


def _match(
    database: Database, state: State, entries: Sequence[JournalEntry], pool: MatchPool
) -> Iterator[tuple[int, Matched]]:
    """A trip that has just been forgotten is left out."""
    with database.reading() as connection:
        rows = read_samples(connection, [entry.trip_id for entry in entries])
    jobs, lost = {}, []
    for trip_id, name, label, samples in rows:
        vehicle = state.vehicle(name)
        try:
            jobs[trip_id] = Trip.from_bytes(name, label, samples), vehicle
        except InputError as error:  # One trip must not keep the whole store from opening.
            lost.append((trip_id, Matched(state.matcher.basis(vehicle), fault=str(error))))
    return itertools.chain(lost, zip(jobs, pool.observe(state.matcher, list(jobs.values())), strict=True))
