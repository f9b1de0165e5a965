"""Road worlds from files: a table of means and deviations, SUMO edgeData, and TNTP equilibrium flows."""

import contextlib
from collections import defaultdict, deque
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import numpy as np

from waylore.arrays import Floats
from waylore.checks import number_between
from waylore.energy.vehicle import Vehicle
from waylore.errors import InputError
from waylore.experiments.worlds import RoadWorld, speed_world
from waylore.files.tables import open_table
from waylore.roads.files import unpacked
from waylore.roads.network import Network
from waylore.roads.xml_files import xml_elements

_COLUMNS = ("energy_wh", "energy_sd_wh", "time_s", "time_sd_s")


def read_world(network: Network, vehicle: Vehicle, path: str | PathLike[str]) -> RoadWorld:
    """A table with a row per edge: `energy_wh, energy_sd_wh, time_s, time_sd_s`, and optionally `id`.

    Rows are matched to edges by `id`, or else by their order.
    """
    with open_table(Path(path), expected=("id", *_COLUMNS)) as table:
        table.require(*_COLUMNS)
        columns = [table.numbers(name) for name in _COLUMNS]
        ids = table.labels("id") if "id" in table else None
    with _naming(path):
        if len(columns[0]) != network.n_edges:
            raise InputError(
                f"It has {len(columns[0]):,} rows, and the map {network.n_edges:,} edges; give one each."
            )
        rows = np.arange(network.n_edges)
        if ids is not None:
            edge_ids = network.edge_id.astype(str)
            rows[np.argsort(edge_ids, kind="stable")] = np.argsort(ids, kind="stable")
            if (ids[rows] != edge_ids).any():
                lacking = [*np.setdiff1d(edge_ids, ids), edge_ids[np.argmax(ids[rows] != edge_ids)]][0]
                raise InputError(f"It lacks a row for the edge {lacking}. Was it made for another map?")
        return RoadWorld(network, vehicle, *(column[rows] for column in columns))


def sumo_world(network: Network, vehicle: Vehicle, path: str | PathLike[str]) -> RoadWorld:
    """The physics at the speeds in an edgeData file, over all of its intervals.

    An edge that nobody drove flows like the typical driven one, relative to its limit.
    """
    edge_of = {name: edge for edge, name in enumerate(network.edge_id.astype(str).tolist())}
    metres, seconds = np.zeros((2, network.n_edges))
    with _naming(path):
        for element in xml_elements(Path(path), ["edge"]):
            edge = edge_of.get(element.get("id", ""))
            if edge is not None and "speed" in element.attrib:
                weight = _attribute(element.get("sampledSeconds", "1"), "sampledSeconds", 1e15)
                metres[edge] += weight * _attribute(element.attrib["speed"], "A speed in m/s", 200)
                seconds[edge] += weight
        driven = seconds > 0
        if not driven.any():
            raise InputError(
                "It gives no speed for any edge of the map. Give the edgeData output for this net."
            )
        share = 3.6 * metres[driven] / seconds[driven] / network.speed_kph[driven]
        shares = np.full(network.n_edges, np.median(share))
        shares[driven] = share
        return speed_world(network, vehicle, shares * network.speed_kph)


def _attribute(text: str, name: str, high: float) -> float:
    try:
        value = float(text)
    except ValueError:
        raise InputError(f"{name} is {text!r:.40}, which is no number. Export it again.") from None
    return number_between(value, name, 0, high)


def tntp_world(network: Network, vehicle: Vehicle, path: str | PathLike[str]) -> RoadWorld:
    """The physics at the equilibrium times of a TNTP flow file, whose rows are `from to volume cost`."""
    with _naming(path):
        if not len(network.weight):
            raise InputError("Flows need a TNTP map, which has free-flow times; give its _net.tntp file.")
        free, cost = network.weight, _equilibrium_costs(network, Path(path))
        # Only the ratio counts, since the unit of time differs by network. Connectors take no time.
        share = np.divide(free, cost, out=np.ones(len(free)), where=(free > 0) & (cost > 0))
        return speed_world(network, vehicle, share * network.speed_kph)


def _equilibrium_costs(network: Network, path: Path) -> Floats:
    costs: defaultdict[tuple[str, str], deque[float]] = defaultdict(deque)
    with unpacked(path) as plain, plain.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            cells = line.replace(";", " ").replace(":", " ").split()
            if cells and cells[0].isdecimal():
                try:
                    costs[cells[0], cells[1]].append(float(cells[3]))
                except (IndexError, ValueError):
                    raise InputError(f"Line {number} should read: from, to, volume, cost.") from None
    names = network.node_id.astype(str)
    found = []
    for link in zip(names[network.tail].tolist(), names[network.head].tolist(), strict=True):
        if not costs[link]:
            raise InputError(
                f"It lacks the link from {link[0]} to {link[1]}. Give this map's _flow.tntp file."
            )
        found.append(costs[link].popleft())
    return np.array(found)


@contextlib.contextmanager
def _naming(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
