"""The TNTP format of Transportation Networks for Research."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.errors import InputError
from waylore.roads.build import MIN_LENGTH_M, build_network
from waylore.roads.files import check_size, damaged, sibling, unpacked
from waylore.roads.geometry import distance_m, on_a_plane
from waylore.roads.labels import numbered_nodes
from waylore.roads.network import Network
from waylore.roads.readers.geojson import read_features
from waylore.roads.turns import turns_at

MAX_BYTES = 2**28

_UNIT_M = {"miles": 1609.344, "kilometres": 1000.0, "feet": 0.3048, "metres": 1.0}
_UNIT_NAMES = {"miles": "mi|miles?", "kilometres": "km", "feet": "ft|feet", "metres": "m|meters?|metres?"}
_MAX_USUAL_KPH = 130


def _text(path: Path) -> str:
    check_size(path, MAX_BYTES)
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _rows(text: str, n_columns: int) -> Floats:
    """The first columns of the lines that start with a number."""
    lines = [line.replace(";", " ") for line in text.splitlines() if line.lstrip()[:1].isdigit()]
    try:
        rows = (
            np.loadtxt(lines, usecols=range(n_columns), ndmin=2, comments="~")
            if lines
            else np.empty((0, n_columns))
        )
    except ValueError as error:
        raise damaged(error) from None
    if not np.isfinite(rows).all():
        raise damaged("a number is not finite")
    return rows


def _metadata(text: str, name: str) -> int | None:
    found = re.search(rf"<{name}>\s*(\d{{1,18}})", text, re.IGNORECASE)
    return int(found[1]) if found else None


def _length_unit(text: str, length: Floats, minutes: Floats) -> str:
    """The unit that the header names, or else the first that gives the speeds of a road."""
    for unit, names in _UNIT_NAMES.items():
        if re.search(rf"length\s*[(\[](?:{names})[)\]]", text[:4096], re.IGNORECASE):
            return unit
    pace = np.median(length[minutes > 0] / minutes[minutes > 0]) if minutes.any() else 1.0
    return next(
        (unit for unit, metres in _UNIT_M.items() if pace * metres * 0.06 <= _MAX_USUAL_KPH), "metres"
    )


def _node_rows(path: Path) -> Floats:
    """Rows of node, x and y."""
    with unpacked(path) as plain:
        if ".geojson" not in path.name.lower():
            return _rows(_text(plain), 3)
        try:
            points = [
                (f["properties"]["id"], *f["geometry"]["coordinates"][:2]) for f in read_features(plain)[0]
            ]
            return np.array(points, dtype=np.float64).reshape(-1, 3)
        except (KeyError, TypeError, ValueError):
            raise InputError("It must hold points with an id.") from None


def _placement(path: Path, node_id: Ints, tail: Ints, head: Ints, length_m: Floats) -> dict[str, Any]:
    """Positions from the node file beside the network. Its coordinates may be degrees or lie on any plane."""
    stem = re.sub(r"_net\b.*", "", path.name, flags=re.IGNORECASE)
    file = sibling(
        path, *(f"{stem}_{name}.{kind}" for name in ("node", "nodes") for kind in ("tntp", "geojson"))
    )
    if file is None:
        return {}
    try:
        rows = _node_rows(file)
    except InputError as error:
        raise InputError(f"Cannot read the node file {file.name} beside it. {error}") from None
    xy = np.full((len(node_id), 2), np.nan)
    rows = rows[np.isin(rows[:, 0], node_id)]
    xy[np.searchsorted(node_id, rows[:, 0])] = rows[:, 1:]
    if np.isnan(xy[tail]).any() or np.isnan(xy[head]).any():
        raise InputError(f"The node file {file.name} beside it lacks some of its nodes.")
    xy[np.isnan(xy[:, 0])] = xy[tail[0]]
    x, y = xy.T
    if (np.abs(xy) <= [180, 90]).all() and np.median(
        distance_m(y[tail], x[tail], y[head], x[head]) / length_m
    ) < 5:
        return {"lat": y, "lon": x}
    units_per_m = np.median(np.hypot(*(xy[head] - xy[tail]).T) / length_m) or 1.0
    lat, lon = on_a_plane(x / units_per_m, y / units_per_m)
    return {"lat": lat, "lon": lon, "has_positions": False}


def read_tntp(path: Path, plain: Path) -> Network:
    """Links keep their order. `weight` is the free-flow time in minutes; length over speed gives it too."""
    text = _text(plain)
    n_nodes, n_links = _metadata(text, "NUMBER OF NODES"), _metadata(text, "NUMBER OF LINKS")
    if n_nodes is None or n_links is None:
        raise InputError("It is not a TNTP network. Give the file whose name ends in _net.tntp.")
    rows = _rows(text, 5)
    node_id, tail, head = numbered_nodes(rows[:, :2], n_nodes, n_links)
    minutes = rows[:, 4] * (60 if re.search(r"time\s*\((h|hr|hours?)\)", text[:4096], re.IGNORECASE) else 1)
    if (rows[:, 3:] < 0).any():
        raise InputError("A link has a negative length or free-flow time.")
    unit = _length_unit(text, rows[:, 3], minutes)
    length_m = np.maximum(rows[:, 3] * _UNIT_M[unit], MIN_LENGTH_M)
    is_zone = node_id < (_metadata(text, "FIRST THRU NODE") or 1)
    return build_network(
        **_placement(path, node_id, tail, head, length_m),
        node_id=node_id,
        tail=tail,
        head=head,
        length_m=length_m,
        speed_kph=0.06 * length_m / np.where(minutes > 0, minutes, np.nan),
        weight=minutes,
        forbidden=turns_at(tail, head, is_zone).tolist(),
        account=[
            f"Took lengths as {unit}.",
            *[f"No route passes through the {is_zone.sum():,} zones."] * int(is_zone.any()),
        ],
    )
