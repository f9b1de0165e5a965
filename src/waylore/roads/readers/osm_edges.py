"""From the directions that tags describe to a network's columns and timed rules."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from waylore.arrays import Ints
from waylore.roads.build import TimedRule
from waylore.roads.classes import classify
from waylore.roads.readers.osm_access import Permission, Rules
from waylore.roads.readers.osm_conditions import quarter_hours
from waylore.roads.readers.osm_tags import Direction

_LIMITS = ("max_height_m", "max_width_m", "max_length_m", "max_weight_kg")


def edge_columns(kinds: Sequence[Direction], kind: Ints) -> dict[str, Any]:
    """The arguments of `build_network` for edges of which edge e is like `kinds[kind[e]]`."""
    fields = dict(zip(Direction._fields, zip(*kinds, strict=True), strict=True))
    rules = dict(zip(Rules._fields, zip(*fields["rules"], strict=True), strict=True))
    car, hgv = np.array(rules["car"]), np.array(rules["hgv"])
    columns: dict[str, Any] = dict(zip(("road_class", "is_link"), classify(fields["highway"]), strict=True))
    columns |= {
        name: np.where(np.isinf(fields[name]), np.nan, fields[name]) for name in ("speed_kph", "lanes")
    }
    columns |= {name: fields[name] for name in ("off_ground", "roundabout", "toll", "ferry")}
    columns |= {name: rules[name] for name in _LIMITS}
    columns |= {
        "access_only": car == Permission.STOPS_ONLY,
        "no_hgv": hgv == Permission.CLOSED,
        "hgv_access_only": (hgv == Permission.STOPS_ONLY) & (car == Permission.OPEN),
    }
    timed = [
        TimedRule([edge], quarter_hours(ban.minutes), ban.over_kg, ban.is_access_only)
        for edge in np.flatnonzero(np.array([bool(bans) for bans in rules["bans"]])[kind]).tolist()
        for ban in sorted(rules["bans"][kind[edge]])
    ]
    return {name: np.asarray(column)[kind] for name, column in columns.items()} | {"timed": timed}
