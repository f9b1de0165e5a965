"""What OpenStreetMap's tags say about a road."""

import functools
import math
from typing import NamedTuple

from waylore.roads.classes import CLASS_OF_HIGHWAY
from waylore.roads.readers.osm_access import (
    CAR_MODES,
    RULE_KEYS,
    Ban,
    Permission,
    Rules,
    Tags,
    clauses,
    over_the_week,
    read_rules,
    word,
)
from waylore.roads.readers.osm_conditions import ALWAYS
from waylore.roads.readers.osm_values import parse_duration_s, parse_lanes, parse_speed_kph

CROSSING_KPH = {"ferry": 15.0, "shuttle_train": 40.0}
"""By `route`, for a crossing whose duration is not tagged. Boarding is included."""
SIDES = (":forward", ":backward")

_YES, _NO = ("yes", "true", "1"), ("no", "false", "0")
_LOCAL_SERVICES = ("parking_aisle", "parking", "driveway", "drive-through", "drive_through", "bus", "busbay")
_ONEWAY_KEYS = ("oneway", *(f"oneway:{mode}" for mode in reversed(CAR_MODES)))
_ONEWAY = (
    dict.fromkeys(_YES, (True, False))
    | dict.fromkeys(("-1", "reverse"), (False, True))
    | dict.fromkeys((*_NO, "alternating"), (True, True))
    | {"reversible": (False, False)}
)
_SPEED_KEYS = ("maxspeed", "maxspeed:type", "zone:maxspeed", "source:maxspeed", "zone:traffic")
ROAD_KEYS = frozenset(
    key.partition(":")[0]
    for key in (
        *(*RULE_KEYS, "highway", "service", "junction", "oneway", "maxspeed", "zone", "lanes", "toll"),
        *("tunnel", "bridge", "route", "duration", "foot", "bicycle"),
    )
)
"""The first words of the keys that `directions` reads."""


class Direction(NamedTuple):
    """One direction of a road. Infinity stands for "not tagged", since it equals itself and NaN does not."""

    rules: Rules
    highway: str
    speed_kph: float
    lanes: float
    duration_s: float
    """Of a crossing, from one end of its line to the other."""
    off_ground: bool
    roundabout: bool
    toll: bool
    ferry: bool


def is_crossing(tags: Tags) -> bool:
    return word(tags, "route") in CROSSING_KPH


def is_road(tags: Tags) -> bool:
    return (tags.get("highway") in CLASS_OF_HIGHWAY or is_crossing(tags)) and tags.get("area") != "yes"


def _is_roundabout(tags: Tags) -> bool:
    return word(tags, "junction") in ("roundabout", "circular")


def _open_minutes(tags: Tags) -> tuple[int, int]:
    """When one-way rules let cars go along the line, and against it."""
    is_implied = _is_roundabout(tags) or word(tags, "highway") == "motorway"
    said = (clause for key in _ONEWAY_KEYS for clause in clauses(tags, key) if not clause.is_local)
    week = over_the_week(said, lambda clause: _ONEWAY.get(clause.value), (True, not is_implied))
    along, against = (sum(minutes for is_open, minutes in week.items() if is_open[k]) for k in (0, 1))
    return along, against


def _first_known(*numbers: float) -> float:
    return next((number for number in numbers if number > 0), math.inf)


def _direction(tags: Tags, side: str, minutes: int, is_two_way: bool) -> Direction:
    ferry, service = is_crossing(tags), word(tags, "service")
    is_for_others = service == "emergency_access" or (ferry and ("foot" in tags or "bicycle" in tags))
    rules = read_rules(tags, side, Permission.CLOSED if is_for_others else Permission.OPEN)
    if is_for_others and word(tags, "motorcar") in _YES and "hgv" not in tags:
        rules = read_rules({"motor_vehicle": "yes", **tags}, side)
    if minutes != ALWAYS:
        closed = Rules(bans=frozenset([Ban(ALWAYS & ~minutes, 0.0)])) if minutes else Rules(Permission.CLOSED)
        rules = rules.with_those_of(closed)
    if service in _LOCAL_SERVICES:
        rules = rules.with_those_of(Rules(Permission.STOPS_ONLY, Permission.STOPS_ONLY))
    speeds = (parse_speed_kph(tags[key]) for key in (f"maxspeed{side}", *_SPEED_KEYS) if key in tags)
    shared_lanes = parse_lanes(tags.get("lanes", "")) / (1 + is_two_way)
    durations = (parse_duration_s(tags[key]) for key in (f"duration{side}", "duration") if key in tags)
    tolls = (word(tags, key) for key in ("toll:motorcar", f"toll{side}", "toll") if key in tags)
    return Direction(
        rules=rules,
        highway=tags.get("highway", "").partition(";")[0][:20],
        speed_kph=CROSSING_KPH[word(tags, "route")] if ferry else _first_known(*speeds),
        lanes=_first_known(parse_lanes(tags.get(f"lanes{side}", "")), shared_lanes),
        duration_s=_first_known(*durations) if ferry else math.inf,
        off_ground=ferry or any(word(tags, key) not in ("", *_NO) for key in ("tunnel", "bridge")),
        roundabout=_is_roundabout(tags),
        toll=not set(next(tolls, "").split(";")).isdisjoint(_YES),
        ferry=ferry,
    )


@functools.lru_cache(maxsize=2**14)
def _directions(items: tuple[tuple[str, str], ...]) -> tuple[Direction, Direction]:
    tags = dict(items)
    along, against = _open_minutes(tags)
    is_two_way = bool(along & against)
    return _direction(tags, SIDES[0], along, is_two_way), _direction(tags, SIDES[1], against, is_two_way)


def directions(tags: Tags) -> tuple[Direction, Direction]:
    """The road along its line, and against it."""
    # Few roads differ in the keys that matter, so most are answered from the cache.
    read = (item for item in tags.items() if item[0].partition(":")[0] in ROAD_KEYS or item[0] in _SPEED_KEYS)
    return _directions(tuple(read))
