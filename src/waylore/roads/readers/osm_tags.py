"""What OpenStreetMap's tags mean for a car."""

import enum
import functools
import math
import re
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

Tags: TypeAlias = Mapping[str, str]

KPH_PER_MPH = 1.609344
CAR_MODES = ("motorcar", "motor_vehicle", "vehicle")
"""From the most specific to the most general."""


class Access(enum.IntEnum):
    CLOSED = 0
    STOPS_ONLY = 1
    OPEN = 2


_ACCESS = {
    **dict.fromkeys(("yes", "permissive", "designated", "public", "discouraged"), Access.OPEN),
    **dict.fromkeys(("destination", "delivery", "customers"), Access.STOPS_ONLY),
    **dict.fromkeys(("no", "private", "agricultural", "forestry", "emergency", "military"), Access.CLOSED),
    **dict.fromkeys(("psv", "bus", "taxi", "permit", "residents", "restricted", "official"), Access.CLOSED),
}
_PASSABLE_BARRIERS = frozenset(
    (
        "no",
        "toll_booth",
        "border_control",
        "cattle_grid",
        "entrance",
        "arch",
        "sally_port",
        "height_restrictor",
    )
) | frozenset(("gate", "lift_gate", "swing_gate", "sliding_gate", "bump_gate", "kerb", "speed_bump"))
_SPEED = re.compile(r"(\d+(?:[.,]\d+)?)\s*(mph|knots|km/?h|kph)?")
_ZONE = re.compile(r"([a-z]{2})(?:-\w+)?:([a-z_]*):?(\d*)")
_NAMED_SPEED_KPH = {"none": 130.0, "walk": 7.0}
_ZONE_KPH = (
    {"urban": 50.0, "rural": 90.0, "trunk": 100.0, "motorway": 120.0, "living_street": 10.0, "walk": 7.0}
    | {"bicycle_road": 30.0, "nsl_single": 96.6, "nsl_dual": 112.7, "nsl_restricted": 48.3}
    | {f"{country}:rural": 100.0 for country in ("de", "at")}
    | {f"{country}:rural": 80.0 for country in ("ch", "dk", "fi", "fr", "li", "nl", "no")}
    | {f"{country}:motorway": 130.0 for country in ("at", "cz", "de", "dk", "fr", "it", "lu", "ro")}
    | {"gb:motorway": 112.7, "ru:urban": 60.0, "ru:motorway": 110.0, "se:rural": 70.0}
)
_POWER = re.compile(r"(\d+(?:[.,]\d+)?)\s*(kw|kva|mw|w)?(?![\d.,]|\s*[a-z])")
_POWER_KEY = re.compile(r"(socket:.+|charging_station):output|output|maxpower")


class Direction(NamedTuple):
    """One direction of a road. NaN stands for "not tagged"."""

    access: Access
    speed_kph: float
    lanes: float


def _word(tags: Tags, key: str) -> str:
    return tags.get(key, "").strip().lower()


def _access(tags: Tags, default: Access, side: str = "") -> Access:
    for mode in (*CAR_MODES, "access"):
        if value := tags.get(mode + side) or tags.get(mode):
            words = (word.strip() for word in value.lower().split(";"))
            if known := [_ACCESS[word] for word in words if word in _ACCESS]:
                return max(known)
    return default


def car_access(tags: Tags) -> Access:
    """Who may use a road, whatever the direction."""
    return _access(tags, Access.OPEN)


def barrier_access(tags: Tags) -> Access:
    """Who passes a node with a `barrier` tag."""
    is_passable = _word(tags, "barrier") in _PASSABLE_BARRIERS
    is_shut = _word(tags, "locked") == "yes" or _word(tags, "kerb") == "raised"
    return _access(tags, Access.OPEN if is_passable and not is_shut else Access.CLOSED)


def _one_speed_kph(text: str) -> float:
    if number := _SPEED.fullmatch(text):
        return float(number[1].replace(",", ".")) * {"mph": KPH_PER_MPH, "knots": 1.852}.get(number[2], 1.0)
    if zone := _ZONE.fullmatch(text):
        country, kind, limit = zone.groups()
        if limit:
            return float(limit) * (KPH_PER_MPH if country in ("gb", "uk", "us") else 1.0)
        return _ZONE_KPH.get(f"{country}:{kind}", _ZONE_KPH.get(kind, math.nan))
    return _NAMED_SPEED_KPH.get(text, math.nan)


@functools.lru_cache(maxsize=1024)
def parse_speed_kph(text: str) -> float:
    """A `maxspeed` value, or the lowest of several. NaN if it names no speed that a road can have."""
    speeds = (_one_speed_kph(part.strip()) for part in re.split(r"[;|]", text.lower()))
    return min((speed for speed in speeds if 3 <= speed <= 250), default=math.nan)


def parse_lanes(text: str) -> float:
    """A `lanes` value, or the first of several; NaN if it is no count."""
    count = re.match(r"\s*([1-9]\d?)(?!\d)", text) if text else None
    return float(count[1]) if count else math.nan


def open_directions(tags: Tags) -> tuple[bool, bool]:
    """Whether one-way rules let cars go along the line, and against it."""
    oneway = next((tags[key] for key in _ONEWAY_KEYS if key in tags), "").strip().lower()
    if oneway in ("yes", "true", "1"):
        return True, False
    if oneway in ("-1", "reverse"):
        return False, True
    if oneway == "reversible":  # The direction changes with the hour.
        return False, False
    is_implied = _word(tags, "junction") in ("roundabout", "circular") or _word(tags, "highway") == "motorway"
    return True, oneway in ("no", "false", "0", "alternating") or not is_implied


_ONEWAY_KEYS = (*(f"oneway:{mode}" for mode in CAR_MODES), "oneway")


def directions(tags: Tags) -> tuple[Direction, Direction]:
    """The road along its line, and against it."""
    default = Access.CLOSED if tags.get("service") == "emergency_access" else Access.OPEN
    forward, backward = open_directions(tags)
    shared_lanes = parse_lanes(tags.get("lanes", "")) / (2 if forward and backward else 1)

    def direction(side: str, is_open: bool) -> Direction:
        speeds = (tags.get(key) for key in (f"maxspeed{side}", "maxspeed", "maxspeed:type", "zone:maxspeed"))
        speed_kph = next((kph for text in speeds if text and (kph := parse_speed_kph(text)) > 0), math.nan)
        lanes = parse_lanes(tags.get(f"lanes{side}", ""))
        access = _access(tags, default, side) if is_open else Access.CLOSED
        return Direction(access, speed_kph, lanes if lanes > 0 else shared_lanes)

    return direction(":forward", forward), direction(":backward", backward)


def is_off_ground(tags: Tags) -> bool:
    """Whether the road is a tunnel or a bridge."""
    return any(_word(tags, key) not in ("", "no", "false", "0") for key in ("tunnel", "bridge"))


def restriction_rule(tags: Tags) -> str:
    """Such as "no_left_turn", or "" if the relation does not bind a car at all hours."""
    exempt = {word.strip() for word in _word(tags, "except").split(";")}
    keys = (*(f"restriction:{mode}" for mode in CAR_MODES), "restriction")
    rule = next((_word(tags, key) for key in keys if key in tags), "")
    is_for_cars = _word(tags, "type") in keys and exempt.isdisjoint(CAR_MODES)
    return rule if is_for_cars and rule.startswith(("no_", "only_")) and not rule.endswith("_on_red") else ""


def charges_cars(tags: Tags) -> bool:
    """Whether a charging station is open to cars; many serve only bicycles."""
    is_for_bicycles = _word(tags, "bicycle") in ("yes", "designated") and not any(
        key in CAR_MODES or key.startswith(("socket:type", "socket:chademo", "socket:tesla")) for key in tags
    )
    return not is_for_bicycles and car_access(tags) != Access.CLOSED


def charging_power_kw(tags: Tags) -> float:
    """The strongest socket's power, or NaN."""
    powers = []
    for key, value in tags.items():
        for number, unit in _POWER.findall(value.lower()) if _POWER_KEY.fullmatch(key) else ():
            power = float(number.replace(",", "."))
            is_watts = unit == "w" or (not unit and power > 1000)
            powers.append(power / 1000 if is_watts else power * 1000 if unit == "mw" else power)
    return max((power for power in powers if 1 <= power <= 2000), default=math.nan)
