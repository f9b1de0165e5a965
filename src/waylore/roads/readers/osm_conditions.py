"""OpenStreetMap's conditional tags, such as `no @ (Mo-Fr 07:00-09:00 AND weight>7.5)`.

A set of minutes of the week is an integer whose bit m stands for minute m after Monday 00:00.
"""

import functools
import math
import re
from typing import NamedTuple

import numpy as np

from waylore.arrays import Bools
from waylore.roads.network import QUARTERS_PER_WEEK
from waylore.roads.readers.osm_values import parse_weight_kg

_DAY, _WEEK = 24 * 60, 7 * 24 * 60
ALWAYS = (1 << _WEEK) - 1

_DAYS = ("mo", "tu", "we", "th", "fr", "sa", "su")
_DAY_NAME = re.compile(r"\b(mo|tu|we|th|fr|sa|su)(?:n|es?|d|urs?|i|t|(?:n|es|dnes|urs|i|tur)day)?\b")
_SUN = {"dawn": "05:30", "sunrise": "06:00", "sunset": "18:00", "dusk": "18:30"}
_DAY_RANGE = r"(?:(?:mo|tu|we|th|fr|sa|su)(?:-(?:mo|tu|we|th|fr|sa|su))?|ph|sh)"
_TIME_RANGE = r"(\d\d?)(?:[:.]([0-5]\d))?h?-(\d\d?)(?:[:.]([0-5]\d))?h?"
_RULE = re.compile(
    rf"(?P<days>{_DAY_RANGE}(?:,{_DAY_RANGE})*)?:?(?P<times>{_TIME_RANGE}(?:,{_TIME_RANGE})*)?(?P<off>off)?(?:[;,]|$)"
)
_CLAUSE = re.compile(r"([^@;]+)@(.*?)(?=;[^@;]+@|$)")
_WEIGHT = re.compile(r"(?:max)?weight(?:rating)?([<>])=?(.+)")
_LOCAL_TRAFFIC = ("destination", "delivery", "customers", "loading")


class Clause(NamedTuple):
    """A value, and when it holds."""

    value: str
    minutes: int = ALWAYS
    over_kg: float = 0.0
    up_to_kg: float = math.inf
    is_local: bool = False
    """It holds only for a vehicle with a stop there."""


def _span(first: int, count: int) -> int:
    minutes = ((1 << count) - 1) << first
    return (minutes | minutes >> _WEEK) & ALWAYS


def _days(text: str | None) -> list[int]:
    """Holidays are not known, so they count as the weekdays that they fall on."""
    if text is None:
        return list(range(7))
    ranges = [
        (_DAYS.index(part[:2]), _DAYS.index(part[-2:])) for part in text.split(",") if part[:2] in _DAYS
    ]
    return [(first + step) % 7 for first, last in ranges for step in range((last - first) % 7 + 1)]


def parse_hours(text: str) -> int | None:
    """The minutes of an `opening_hours` value, or None unless it is made of weekdays and times of day."""
    text = _DAY_NAME.sub(r"\1", text.lower().replace("24/7", "mo-su").replace("\u2013", "-"))
    text = re.sub("|".join(_SUN), lambda word: _SUN[word[0]], "".join(text.split()))
    minutes = place = 0
    while place < len(text):
        rule = _RULE.match(text, place)
        if rule is None or not (rule["days"] or rule["times"]):
            return None
        named, place = 0, rule.end()
        for times in re.findall(_TIME_RANGE, rule["times"] or "0-24"):
            start, end = (60 * int(times[k]) + int(times[k + 1] or 0) for k in (0, 2))
            if start > _DAY or end > 2 * _DAY:
                return None
            for day in _days(rule["days"]):
                named |= _span(day * _DAY + start, (end - start) % _DAY or _DAY)
        minutes = minutes & ~named if rule["off"] else minutes | named
    return minutes if text else None


def _clause(value: str, condition: str) -> Clause | None:
    clause = Clause(value.strip())
    for part in re.split(r"\band\b", re.sub(r"[()]", " ", condition)):
        part = part.strip(" ;")
        if (weight := _WEIGHT.fullmatch(part.replace(" ", ""))) and (kg := parse_weight_kg(weight[2])) > 0:
            clause = clause._replace(over_kg=kg) if weight[1] == ">" else clause._replace(up_to_kg=kg)
        elif part in _LOCAL_TRAFFIC:
            clause = clause._replace(is_local=True)
        elif (minutes := parse_hours(part)) is not None:
            clause = clause._replace(minutes=clause.minutes & minutes)
        else:
            return None
    return clause


@functools.lru_cache(maxsize=1024)
def parse_conditional(text: str) -> tuple[Clause | None, ...]:
    """Later clauses overrule earlier ones. None stands for one that hangs on dates, weather or the like."""
    return tuple(_clause(*found) for found in _CLAUSE.findall(text[:255].lower()))


def quarter_hours(minutes: int) -> Bools:
    """The quarter hours of the week that hold any of these minutes."""
    bits = np.unpackbits(np.frombuffer(minutes.to_bytes(_WEEK // 8, "little"), np.uint8), bitorder="little")
    return np.asarray(bits.reshape(QUARTERS_PER_WEEK, -1).any(axis=1))
