"""The TNTP format of Transportation Networks for Research."""

import itertools
import re
from pathlib import Path
from typing import Any

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.errors import InputError
from waylore.roads.account import counted
from waylore.roads.build import MIN_LENGTH_M, build_network
from waylore.roads.files import check_size, damaged, sibling, unpacked
from waylore.roads.geometry import distance_m, on_a_plane
from waylore.roads.labels import numbered_nodes
from waylore.roads.network import Network
from waylore.roads.readers.geojson import read_features
from waylore.roads.turns import turns_at

MAX_BYTES = 2**28

_UNIT_M = {"miles": 1609.344, "kilometres": 1000.0, "feet": 0.3048, "metres": 1.0}
_LENGTH_NAMES = {
    "miles": "mi|miles?",
    "kilometres": "km|kilomet\\w+",
    "feet": "ft|feet",
    "metres": "m|meters?|metres?",
}
_UNIT_S = {"minutes": 60.0, "hours": 3600.0, "seconds": 1.0}
_TIME_NAMES = {"minutes": "mins?|minutes?", "hours": "h|hrs?|hours?", "seconds": "s|secs?|seconds?"}
_USUAL_KPH = ((20, 130), (10, 200))
"""Ranges for the median speed, the likelier first."""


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
    if np.isnan(rows).any():
        raise damaged("a number is missing")
    return rows


def _metadata(text: str, name: str) -> int | None:
    found = re.search(rf"<{name}>\s*(\d{{1,18}})", text, re.IGNORECASE)
    return int(found[1]) if found else None


def _named(header: str, quantity: str, spellings: dict[str, str]) -> list[str]:
    """The unit that the header gives in brackets after the quantity."""
    patterns = {unit: rf"{quantity}\s*[(\[](?:{names})[)\]]" for unit, names in spellings.items()}
    return [unit for unit, pattern in patterns.items() if re.search(pattern, header, re.IGNORECASE)][:1]


def _units(header: str, length: Floats, time: Floats) -> tuple[str, str]:
    """Those that the header names. The others must follow from the speeds that roads have.

    Hours are considered only beside a named length, since miles an hour look like metres in a few seconds.
    """
    lengths, times = _named(header, "length", _LENGTH_NAMES), _named(header, "(?:time|fftt)", _TIME_NAMES)
    is_timed = (time > 0) & (length > 0)
    pairs = list(itertools.product(lengths or _UNIT_M, times or (_UNIT_S if lengths else ["minutes"])))
    if len(pairs) == 1 or not is_timed.any():
        return pairs[0]
    pace = np.median(length[is_timed] / time[is_timed])
    for low_kph, high_kph in _USUAL_KPH:
        for length_unit, time_unit in pairs:
            if low_kph <= 3.6 * pace * _UNIT_M[length_unit] / _UNIT_S[time_unit] <= high_kph:
                return length_unit, time_unit
    raise InputError(
        f"Its units are unclear: a typical link covers {pace:.3g} units of length in one unit of time. "
        "State them in a line above the links, such as '~ length (miles), time (hours)'. "
        "Lengths may be in miles, km, ft or m, and times in min, hours or s."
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
    if not np.isfinite(xy[np.append(tail, head)]).all():
        raise InputError(f"The node file {file.name} beside it lacks some of its nodes.")
    xy[~np.isfinite(xy).all(axis=1)] = xy[tail[0]]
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
    if (rows[:, 3:] < 0).any():
        raise InputError("A link has a negative length or free-flow time.")
    link = np.flatnonzero(np.isfinite(rows[:, 3:]).all(axis=1))
    if len(link) == 0:
        raise InputError("It has no link with a finite length and time.")
    tail, head, (length, time) = tail[link], head[link], rows[link, 3:].T
    length_unit, time_unit = _units(text[:4096], length, time)
    length_m = np.maximum(length * _UNIT_M[length_unit], MIN_LENGTH_M)
    minutes = time * (_UNIT_S[time_unit] / 60)
    is_zone = node_id < (_metadata(text, "FIRST THRU NODE") or 1)
    return build_network(
        **_placement(path, node_id, tail, head, length_m),
        node_id=node_id,
        tail=tail,
        head=head,
        length_m=length_m,
        speed_kph=0.06 * length_m / np.where(minutes > 0, minutes, np.nan),
        edge_id=link,
        weight=minutes,
        forbidden=turns_at(tail, head, is_zone).tolist(),
        account=[
            f"Took lengths as {length_unit} and times as {time_unit}.",
            *counted(("Dropped {} with an infinite time or length.", n_links - len(link), "link")),
            *[f"No route passes through the {is_zone.sum():,} zones."] * int(is_zone.any()),
        ],
    )
