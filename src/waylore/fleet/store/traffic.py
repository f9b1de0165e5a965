"""The rows of closures and live speeds."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from waylore.arrays import Ints
from waylore.fleet.store.header import next_revision
from waylore.fleet.store.schema import store, traffic
from waylore.routing.traffic import Traffic

_EDGE = np.dtype("<i4")
_IDS_PER_STATEMENT = 10_000


class TrafficRow(NamedTuple):
    edge_id: str | None
    lat: float | None
    lon: float | None
    heading_deg: float | None
    speed_kph: float
    start_s: float | None
    end_s: float | None
    edges: bytes

    def has_ended(self, now_s: float) -> bool:
        return self.end_s is not None and self.end_s <= now_s


def pack_edges(edges: Sequence[int]) -> bytes:
    return np.array(edges, dtype=_EDGE).tobytes()


def unpack_edges(packed: bytes) -> Ints:
    return np.frombuffer(packed, _EDGE).astype(np.int64)


def read_traffic_rows(connection: sa.Connection) -> dict[int, TrafficRow]:
    query = sa.select(traffic.c.id, *traffic.c[TrafficRow._fields]).order_by(traffic.c.id)
    return {number: TrafficRow(*row) for number, *row in connection.execute(query)}


def read_traffic(connection: sa.Connection) -> Traffic:
    """As the router takes it, with a row for each edge."""
    rows = connection.execute(sa.select(*traffic.c["edges", "speed_kph", "start_s", "end_s"])).all()
    packed, *figures = zip(*rows, strict=True) if rows else [()] * 4
    sizes = [len(edges) // _EDGE.itemsize for edges in packed]
    speed_kph, start_s, end_s = np.repeat(np.array(figures, dtype=np.float64), sizes, axis=1)
    start_s[np.isnan(start_s)], end_s[np.isnan(end_s)] = -np.inf, np.inf
    return Traffic(unpack_edges(b"".join(packed)), speed_kph, start_s, end_s)


def change_traffic(connection: sa.Connection, removed: Iterable[int], added: Sequence[TrafficRow]) -> None:
    ids = list(removed)
    for first in range(0, len(ids), _IDS_PER_STATEMENT):
        connection.execute(traffic.delete().where(traffic.c.id.in_(ids[first : first + _IDS_PER_STATEMENT])))
    if ids or added:
        revision = next_revision(connection, max(len(added), 1))
        connection.execute(sa.update(store).values(traffic_revision=revision, settings_revision=revision))
    if added:
        numbered = enumerate(added, revision - len(added) + 1)
        connection.execute(traffic.insert(), [{"id": number, **row._asdict()} for number, row in numbered])


def replace_edges(connection: sa.Connection, edges_by_id: dict[int, bytes]) -> None:
    if edges_by_id:
        change = traffic.update().where(traffic.c.id == sa.bindparam("number"))
        connection.execute(change, [{"number": key, "edges": edges} for key, edges in edges_by_id.items()])
