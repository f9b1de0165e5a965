"""A folder with `nodes.csv` and `edges.csv`."""

from pathlib import Path

import numpy as np

from waylore.arrays import Array, Bools, Floats, Ints
from waylore.errors import InputError
from waylore.files.tables import Table, open_table
from waylore.roads.account import ignored_columns
from waylore.roads.build import build_network
from waylore.roads.labels import compact_labels
from waylore.roads.network import Network

_NODE_COLUMNS = ("id", "lat", "lon", "elevation_m", "traffic_signal")
_EDGE_COLUMNS = ("source", "target", "id", "length_m", "speed_kph", "highway", "lanes", "name")
_YES = ("1", "1.0", "1,0", "true", "t", "yes", "y")
_NO = ("0", "0.0", "0,0", "false", "f", "no", "n", "", "na", "n/a", "nan", "null")
_MAX_SPEED_KPH = 400


def _find(folder: Path, stem: str) -> Path:
    files = {path.name.lower(): path for path in sorted(folder.iterdir())}
    for suffix in (".csv", ".csv.gz", ".parquet"):
        if stem + suffix in files:
            return files[stem + suffix]
    raise InputError(f"It has no {stem}.csv. A map folder holds nodes.csv and edges.csv.")


def _refuse(table: Table, name: str, wrong: Bools, remedy: str) -> None:
    if wrong.any():
        raise table.bad_cell(name, int(np.argmax(wrong)), remedy)


def _between(table: Table, name: str, low: float, high: float, *, required: bool = False) -> Floats:
    values = table.numbers(name, required=required)
    _refuse(table, name, (values < low) | (values > high), f"Write a number from {low:g} to {high:g}")
    return values


def _flags(table: Table, name: str) -> Bools:
    words = np.strings.lower(table.texts(name, required=False))
    _refuse(table, name, ~np.isin(words, _YES + _NO), "Write 1 or 0")
    return np.isin(words, _YES)


def _node_rows(edges: Table, name: str, node_id: Array, order: Ints) -> Ints:
    labels = edges.labels(name)
    rows: Ints = order[np.searchsorted(node_id, labels, sorter=order).clip(max=len(order) - 1)]
    _refuse(edges, name, node_id[rows] != labels, "No node has that id")
    return rows


def read_csv_folder(folder: Path) -> Network:
    """Nodes and edges keep the order of the files' rows."""
    with open_table(_find(folder, "nodes"), _NODE_COLUMNS) as nodes:
        nodes.require("id", "lat", "lon")
        node_id = nodes.labels("id")
        if len(node_id) == 0:
            raise InputError(f"{nodes.label} has no rows.")
        order = np.argsort(node_id, kind="stable")
        repeated = np.zeros(len(order), dtype=np.bool_)
        repeated[order[1:]] = node_id[order[1:]] == node_id[order[:-1]]
        _refuse(nodes, "id", repeated, "An earlier node has that id; give each its own")
        lat, lon = (
            _between(nodes, "lat", -90, 90, required=True),
            _between(nodes, "lon", -180, 180, required=True),
        )
        elevation_m = nodes.numbers("elevation_m", required=False)
        has_heights = not np.isnan(elevation_m).all()
        _refuse(
            nodes, "elevation_m", has_heights & np.isnan(elevation_m), "Give every node a height, or none"
        )
        traffic_signal = _flags(nodes, "traffic_signal")
        unused = nodes.unused(_NODE_COLUMNS)
    with open_table(_find(folder, "edges"), _EDGE_COLUMNS) as edges:
        edges.require("source", "target")
        speed_kph = _between(edges, "speed_kph", 0, _MAX_SPEED_KPH)
        unused += edges.unused(_EDGE_COLUMNS)
        return build_network(
            lat=lat,
            lon=lon,
            elevation_m=elevation_m if has_heights else None,
            traffic_signal=traffic_signal,
            node_id=compact_labels(node_id),
            tail=_node_rows(edges, "source", node_id, order),
            head=_node_rows(edges, "target", node_id, order),
            edge_id=compact_labels(edges.labels("id")) if "id" in edges else None,
            length_m=_between(edges, "length_m", 0, 2e7),
            speed_kph=np.where(speed_kph > 0, speed_kph, np.nan),
            highway=edges.texts("highway", required=False),
            lanes=_between(edges, "lanes", 0, 99),
            name=edges.texts("name", required=False),
            account=ignored_columns(unused),
        )
