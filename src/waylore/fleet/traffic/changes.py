"""Adding, listing and removing entries. Each change also deletes the stored ones that have ended."""

import os
import time
from collections.abc import Callable, Iterable, Sequence

import sqlalchemy as sa

from waylore.cancellation import check_cancelled
from waylore.checks import whole_number
from waylore.errors import InputError
from waylore.fleet.clock import local_time, time_text
from waylore.fleet.replica import Replica
from waylore.fleet.state import State
from waylore.fleet.store.address import PathLike
from waylore.fleet.store.database import Database
from waylore.fleet.store.header import read_header
from waylore.fleet.store.traffic import (
    TrafficRow,
    change_traffic,
    pack_edges,
    read_traffic_rows,
    replace_edges,
    unpack_edges,
)
from waylore.fleet.traffic.entries import MAX_ENTRIES, TrafficEntry, TrafficInfo, TrafficResult
from waylore.fleet.traffic.roads import MAX_DISTANCE_M, RoadFinder
from waylore.roads.network import Network


def add_traffic(
    database: Database,
    replica: Replica,
    source: PathLike | Sequence[TrafficEntry],
    *,
    replace_speeds: bool,
    skip_unknown: bool,
    label: str | None,
) -> TrafficResult:
    """All of the entries or, if one is wrong, none."""
    if isinstance(source, str | os.PathLike):
        from waylore.fleet.traffic.reading import read_entries

        label = label or str(source)
        entries = read_entries(source, label, replica.current().header.timezone)
    else:
        entries, label = list(source), None

    def name_of(index: int) -> str:
        return f"traffic[{index}]" if label is None else f"{label}, data row {index + 1}"

    state, result = replica.current(), None
    while result is None:
        rows = _located(state, entries, skip_unknown, name_of)
        with database.writing() as connection:
            if read_header(connection).map_revision == state.header.map_revision:
                result = _store(connection, rows, replace_speeds, n_skipped=len(entries) - len(rows))
        if result is None:
            state = replica.sync()
    replica.refresh_settings()
    return result


def _located(
    state: State, entries: Sequence[TrafficEntry], skip_unknown: bool, name_of: Callable[[int], str]
) -> list[TrafficRow]:
    if len(entries) > MAX_ENTRIES:
        raise InputError(f"There are {len(entries):,} entries, but a store holds up to {MAX_ENTRIES:,}.")
    finder, rows = RoadFinder(state.network), []
    for index, entry in enumerate(entries):
        check_cancelled()
        if not isinstance(entry, TrafficEntry):
            raise InputError(f"{name_of(index)} must be a TrafficEntry, not {type(entry).__name__}.")
        start_s, end_s = (
            None if moment is None else local_time(moment, state.header.timezone).timestamp()
            for moment in (entry.start, entry.end)
        )
        if start_s is not None and end_s is not None and end_s <= start_s:
            raise InputError(f"{name_of(index)}: the end is not after the start. Check both dates.")
        road = None if entry.edge_id is None else str(entry.edge_id), entry.lat, entry.lon, entry.heading_deg
        if edges := finder.edges(*road):
            rows.append(TrafficRow(*road, entry.speed_kph, start_s, end_s, pack_edges(edges)))
        elif not skip_unknown:
            raise InputError(f"{name_of(index)}: {_why_unknown(entry)}, or pass --skip-unknown.")
    return rows


def _why_unknown(entry: TrafficEntry) -> str:
    named = "" if entry.edge_id is None else f" with the edge_id {str(entry.edge_id)!r}"
    if entry.lat is None or entry.lon is None:
        return f"the map has no road{named}. Use the ids that `waylore export` writes"
    heading = "" if entry.heading_deg is None else f" in the direction {entry.heading_deg:g}"
    return (
        f"no road{named} passes within {MAX_DISTANCE_M:g} m of ({entry.lat}, {entry.lon}){heading}. "
        "Check the point and the order of lat and lon"
    )


def _store(
    connection: sa.Connection, rows: Sequence[TrafficRow], replace_speeds: bool, n_skipped: int
) -> TrafficResult:
    def subject(row: TrafficRow) -> tuple[object, ...]:
        """A live speed never takes a closure's place, so that no feed reopens a road."""
        return row.edges, row.start_s, row.speed_kph == 0

    now_s, stored = time.time(), read_traffic_rows(connection)
    given, subjects = dict.fromkeys(rows), set(map(subject, rows))
    ended = {number for number, row in stored.items() if row.has_ended(now_s)}
    replaced = {
        number
        for number, row in stored.items()
        if row not in given and (subject(row) in subjects or (replace_speeds and row.speed_kph > 0))
    } - ended
    kept = {row for number, row in stored.items() if number not in ended and number not in replaced}
    added = [row for row in given if row not in kept]
    if (count := len(kept) + len(added)) > MAX_ENTRIES:
        raise InputError(
            f"That would make {count:,} entries, but a store holds up to {MAX_ENTRIES:,}. Remove some, or "
            "pass --replace-speeds."
        )
    change_traffic(connection, ended | replaced, added)
    n_ended = sum(row.has_ended(now_s) for row in added)
    return TrafficResult(len(added) - n_ended, len(rows) - len(added), len(replaced), n_ended, n_skipped)


def remove_traffic(database: Database, replica: Replica, ids: Iterable[int] | None) -> TrafficResult:
    with database.writing() as connection:
        now_s, stored = time.time(), read_traffic_rows(connection)
        chosen = set(stored) if ids is None else {whole_number(each, "An entry's id") for each in ids}
        for number in sorted(chosen - stored.keys()):
            raise InputError(f"The store has no traffic entry {number}. `waylore traffic DB` lists them.")
        ended = {number for number, row in stored.items() if row.has_ended(now_s)}
        change_traffic(connection, chosen | ended, [])
    replica.refresh_settings()
    return TrafficResult(removed=len(chosen - ended))


def list_traffic(database: Database, replica: Replica) -> list[TrafficInfo]:
    state = replica.current()
    with database.reading() as connection:
        header, rows = read_header(connection), read_traffic_rows(connection)
    if header.map_revision != state.header.map_revision:
        replica.sync()
        return list_traffic(database, replica)
    listed, now_s, network = [], time.time(), state.network
    for number, row in rows.items():
        if not row.has_ended(now_s):
            edges = unpack_edges(row.edges).tolist()
            start, end = (s if s is None else time_text(s, header.timezone) for s in (row.start_s, row.end_s))
            name = str(network.name[edges[0]] or network.ref[edges[0]]) if edges else ""
            listed.append(TrafficInfo(number, *row[:5], start, end, name, edges))
    return listed


def move_traffic(connection: sa.Connection, network: Network) -> None:
    """Find each entry's road on a new map. One that is lost stays, and counts again on a map that has it."""
    finder, rows = RoadFinder(network), read_traffic_rows(connection)
    replace_edges(connection, {number: pack_edges(finder.edges(*row[:4])) for number, row in rows.items()})
