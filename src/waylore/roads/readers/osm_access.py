"""Which vehicles OpenStreetMap's tags let along a road or past a node, and when."""

import enum
import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple, TypeAlias, TypeVar

from waylore.roads.network import HGV_OVER_KG
from waylore.roads.readers.osm_conditions import ALWAYS, Clause, parse_conditional
from waylore.roads.readers.osm_values import parse_size_m, parse_weight_kg

Tags: TypeAlias = Mapping[str, str]
Value = TypeVar("Value")

CAR_MODES = ("motorcar", "motor_vehicle", "vehicle")
"""From the most specific to the most general."""
_SIZE_KEYS = (
    ("maxheight", "maxheight:physical"),
    ("maxwidth", "maxwidth:physical", "width"),
    ("maxlength", "maxlength:physical"),
)
_WEIGHT_KEYS = ("maxweight", "maxweight:physical", "maxweightrating", "maxweight:hgv", "maxweightrating:hgv")
_ACCESS_KEYS = ("access", *CAR_MODES, "hgv")
RULE_KEYS = (*_ACCESS_KEYS, "hov", "smoothness", *sum(_SIZE_KEYS, ()), *_WEIGHT_KEYS)


class Permission(enum.IntEnum):
    CLOSED = 0
    STOPS_ONLY = 1
    OPEN = 2


_PERMISSION = {
    word: permission
    for permission, words in {
        Permission.OPEN: "yes permissive designated public discouraged",
        Permission.STOPS_ONLY: "destination delivery customers customer private permit residents employees",
        Permission.CLOSED: "no agricultural forestry emergency emergency_vehicle military restricted "
        "official psv bus minibus taxi share_taxi hov foot",
    }.items()
    for word in words.split()
}


class Ban(NamedTuple):
    """A rule that holds in some minutes of the week, for vehicles over a weight."""

    minutes: int
    over_kg: float
    is_access_only: bool = False


class Rules(NamedTuple):
    """Who may pass in one direction."""

    car: Permission = Permission.OPEN
    hgv: Permission = Permission.OPEN
    max_height_m: float = math.inf
    max_width_m: float = math.inf
    max_length_m: float = math.inf
    max_weight_kg: float = math.inf
    bans: frozenset[Ban] = frozenset()

    def with_those_of(self, other: "Rules") -> "Rules":
        limits = map(min, self[:-1], other[:-1])
        return Rules._make([*limits, self.bans | other.bans])


def word(tags: Tags, key: str) -> str:
    return tags.get(key, "").strip().lower()


def clauses(tags: Tags, key: str, side: str = "") -> Iterator[Clause]:
    """What a key says with its direction and its conditions, from the weakest word to the strongest."""
    for name in (key, key + side) if side else (key,):
        if name in tags:
            yield Clause(word(tags, name))
        if text := tags.get(f"{name}:conditional"):
            yield from filter(None, parse_conditional(text))


def over_the_week(
    said: Iterable[Clause], meaning: Callable[[Clause], Value | None], default: Value
) -> dict[Value, int]:
    """The minutes in which each value holds."""
    week = {default: ALWAYS}
    for clause in said:
        if (value := meaning(clause)) is not None:
            week = {old: minutes & ~clause.minutes for old, minutes in week.items()}
            week[value] = week.get(value, 0) | clause.minutes
    return {value: minutes for value, minutes in week.items() if minutes}


def _permission(clause: Clause) -> Permission | None:
    known = [_PERMISSION[part] for part in map(str.strip, clause.value.split(";")) if part in _PERMISSION]
    return min(max(known), Permission.STOPS_ONLY if clause.is_local else Permission.OPEN) if known else None


def _permissions(tags: Tags, side: str, default: Permission, over_kg: float) -> dict[Permission, int]:
    """For a vehicle that is just heavier than `over_kg`."""
    said = [clause for key in ("access", "vehicle", "motor_vehicle") for clause in clauses(tags, key, side)]
    said += [Clause("no")] * (word(tags, "hov") == "designated")
    said += clauses(tags, "hgv" if over_kg >= HGV_OVER_KG else "motorcar", side)
    said += [Clause("no")] * (word(tags, "smoothness") == "impassable")
    return over_the_week((c for c in said if c.over_kg <= over_kg < c.up_to_kg), _permission, default)


def _access_rules(tags: Tags, side: str, default: Permission) -> Rules:
    said = [clause for key in _ACCESS_KEYS for clause in clauses(tags, key, side)]
    weights = {0.0, HGV_OVER_KG, *(kg for c in said for kg in (c.over_kg, c.up_to_kg) if kg < math.inf)}
    rules, closed, local = Rules(), 0, 0
    for over_kg in sorted(weights):
        week = _permissions(tags, side, default, over_kg)
        newly_closed = week.get(Permission.CLOSED, 0) & ~closed
        closed |= newly_closed
        newly_local = week.get(Permission.STOPS_ONLY, 0) & ~closed & ~local
        local |= newly_local
        best = Permission(2 - (closed == ALWAYS) - (closed | local == ALWAYS))
        if over_kg in (0, HGV_OVER_KG):
            rules = rules._replace(hgv=best) if over_kg else Rules(best, best)
            newly_local *= best == Permission.OPEN
        elif best == Permission.CLOSED:
            rules = rules._replace(max_weight_kg=over_kg)
        if best == Permission.CLOSED:
            break
        bans = Ban(newly_closed, over_kg), Ban(newly_local, over_kg, True)
        rules = rules._replace(bans=rules.bans.union(ban for ban in bans if ban.minutes))
    return rules


def _weight_rules(tags: Tags, key: str, side: str) -> Rules:
    least_kg = HGV_OVER_KG if key.endswith(":hgv") else 0.0

    def limit_kg(clause: Clause) -> float | None:
        return max(kg, least_kg) if (kg := parse_weight_kg(clause.value)) > 0 else None

    said = list(clauses(tags, key, side))
    through = over_the_week((clause for clause in said if not clause.is_local), limit_kg, math.inf)
    week = over_the_week(said, limit_kg, math.inf)
    bans = {Ban(minutes, kg) for kg, minutes in week.items() if kg < max(week)}
    bans |= {Ban(minutes, kg, True) for kg, minutes in through.items() if minutes != week.get(kg)}
    return Rules(max_weight_kg=max(week), bans=frozenset(ban for ban in bans if ban.over_kg < max(week)))


@functools.lru_cache(maxsize=2**12)
def _rules(items: tuple[tuple[str, str], ...], side: str, default: Permission) -> Rules:
    tags = dict(items)
    sizes_m = [
        [parse_size_m(clause.value) for key in keys for clause in clauses(tags, key, side)]
        for keys in _SIZE_KEYS
    ]
    height_m, width_m, length_m = (min([math.inf, *(m for m in limits if m > 0)]) for limits in sizes_m)
    rules = _access_rules(tags, side, default)
    rules = rules._replace(max_height_m=height_m, max_width_m=width_m, max_length_m=length_m)
    for key in _WEIGHT_KEYS:
        if any(name.startswith(key) for name in tags):
            rules = rules.with_those_of(_weight_rules(tags, key, side))
    return rules


def read_rules(tags: Tags, side: str = "", default: Permission = Permission.OPEN) -> Rules:
    """`side` is ":forward" or ":backward". A limit of size that holds at some hours is obeyed at all."""
    return _rules(
        tuple(item for item in tags.items() if item[0].partition(":")[0] in RULE_KEYS), side, default
    )


def has_unread_condition(tags: Tags) -> bool:
    """Whether a rule for cars or trucks hangs on something other than the hour and the weight."""
    keys = (key for key in tags if key.endswith(":conditional") and key.partition(":")[0] in RULE_KEYS)
    return any(None in parse_conditional(tags[key]) for key in keys)
