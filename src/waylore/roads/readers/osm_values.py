"""Quantities as OpenStreetMap's tags spell them. Each parser gives NaN for what it does not understand."""

import functools
import math
import re

KPH_PER_MPH = 1.609344
_MAX_CHARACTERS = 255
"""OpenStreetMap's own limit for a value."""

_NUMBER = r"(\d+(?:[.,]\d+)?|\.\d+)"
_SPEED = re.compile(_NUMBER + r"\s*(mph|knots|km/?h|kph)?")
_ZONE = re.compile(r"([a-z]{2})(-\w+)?:([a-z_]*):?(\d*)")
_NAMED_SPEED_KPH = {"none": 130.0, "walk": 7.0}
_USUAL_KPH = {"urban": 50.0, "rural": 90.0, "trunk": 100.0, "motorway": 120.0, "living_street": 10.0} | {
    "walk": 7.0,
    "bicycle_road": 30.0,
    "cyclestreet": 30.0,
    "expressway": 110.0,
    "nsl_single": 96.6,
    "nsl_dual": 112.7,
    "nsl_restricted": 48.3,
}
_EXCEPTIONS_KPH: dict[str, dict[float, str]] = {
    "urban": {30: "be-bru", 48.3: "gb uk", 60: "by ru"},
    "rural": {70: "be-bru be-vlg se", 80: "ch dk fi fr ie li nl no", 96.6: "gb uk", 100: "at de"},
    "motorway": {110: "by no ru se", 112.7: "gb uk", 130: "at cz de dk fr gr hr hu it lt lu ro si sk ua"}
    | {140: "bg pl"},
    "expressway": {120: "bg pl"},
    "living_street": {20: "be by ch cz es fi fr hu lu pl pt ru sk ua"},
}
_ZONE_KPH = {
    (region, kind): float(kph)
    for kind, speeds in _EXCEPTIONS_KPH.items()
    for kph, regions in speeds.items()
    for region in regions.split()
}
_METRIC = re.compile(_NUMBER + r"\s*(m|met(?:er|re)s?|cm)?")
_IMPERIAL = re.compile(
    rf"(?:{_NUMBER}\s*(?:['\u2019\u2032]|ft|feet|foot))?[\s-]*(?:{_NUMBER}\s*(?:''|[\"\u201d\u2033]|in|inch(?:es)?)?)?"
)
_WEIGHT = re.compile(r"(\d[\d., ]*?)\s*(t|tons?|tonnes?|kg|lbs?|st|lt)?")
_KG_PER_UNIT = {"kg": 1.0, "lb": 0.45359237, "lbs": 0.45359237, "st": 907.18474, "lt": 1016.0469}
_MAX_TONNES = 500
_UNSIGNED = ("none", "default", "unsigned", "no", "no_sign", "no-sign", "no_indications", "unlimited")
_BELOW_DEFAULT_M = 3.5
"""For a clearance known only to be under the legal height of trucks, which is 4 m in most countries."""
_CLOCK = re.compile(r"(?:(\d+):)?(\d+(?:\.\d+)?)(?::(\d+))?\s*(?:min\w*)?")
_PERIOD = re.compile(r"p(?:(\d+)d)?t?(?:([\d.]+)h)?(?:([\d.]+)m)?(?:([\d.]+)s)?")
_POWER = re.compile(r"(?<![\d.,])(\d+(?:[.,]\d+)?)\s*(?:(kw|kva|mw|w)(?:ac|dc)?\b|(?![.,]?\d|\s*[a-z]))")


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def _several(text: str) -> list[str]:
    return [part.strip() for part in re.split(r"[;|]", text[:_MAX_CHARACTERS].lower())]


def _one_speed_kph(text: str) -> float:
    if number := _SPEED.fullmatch(text):
        return _number(number[1]) * {"mph": KPH_PER_MPH, "knots": 1.852}.get(number[2], 1.0)
    if zone := _ZONE.fullmatch(text):
        country, region, kind, limit = zone.groups("")
        if limit:
            return float(limit) * (KPH_PER_MPH if country in ("gb", "uk", "us") else 1.0)
        national_kph = _ZONE_KPH.get((country, kind), _USUAL_KPH.get(kind, math.nan))
        return _ZONE_KPH.get((country + region, kind), national_kph)
    return _NAMED_SPEED_KPH.get(text, math.nan)


@functools.lru_cache(maxsize=1024)
def parse_speed_kph(text: str) -> float:
    """A `maxspeed` value, or the lowest of several."""
    return min((kph for kph in map(_one_speed_kph, _several(text)) if 3 <= kph <= 250), default=math.nan)


def parse_lanes(text: str) -> float:
    """A `lanes` value, or the first of several."""
    count = re.match(r"\s*([1-9]\d?)(?!\d)", text) if text else None
    return float(count[1]) if count else math.nan


def _one_size_m(text: str) -> float:
    if metric := _METRIC.fullmatch(text):
        return _number(metric[1]) * (0.01 if metric[2] == "cm" else 1.0)
    if imperial := _IMPERIAL.fullmatch(text):
        feet, inches = map(_number, imperial.groups("0"))
        return 0.3048 * feet + 0.0254 * inches
    return math.inf if text in _UNSIGNED else _BELOW_DEFAULT_M if text == "below_default" else math.nan


def parse_size_m(text: str) -> float:
    """A limit of height, width or length, or the lowest of several; infinite if it says there is none."""
    return min((size_m for size_m in map(_one_size_m, _several(text)) if size_m > 0), default=math.nan)


def _one_weight_kg(text: str) -> float:
    if not (found := _WEIGHT.fullmatch(text)):
        return math.inf if text in _UNSIGNED else math.nan
    digits, unit = found.groups("")
    if _KG_PER_UNIT.get(unit, 1000) <= 1:  # Here a mark before three digits parts the thousands.
        digits = re.sub(r"[., ](?=\d{3}\b)", "", digits)
    number = _number(digits)
    return number * _KG_PER_UNIT.get(unit, 1.0 if not unit and number > _MAX_TONNES else 1000.0)


def parse_weight_kg(text: str) -> float:
    """A limit of weight, or the lowest of several; infinite if it says there is none."""
    return min((kg for kg in map(_one_weight_kg, _several(text)) if kg > 0), default=math.nan)


def parse_duration_s(text: str) -> float:
    """Minutes, hh:mm, hh:mm:ss, or an ISO 8601 period such as PT1H30M."""
    text, seconds = _several(text)[0], 0.0
    if found := _CLOCK.fullmatch(text) or _PERIOD.fullmatch(text):
        parts = reversed(found.groups("0"))
        seconds = sum(_number(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86400), strict=False))
    return seconds if 0 < seconds < 30 * 86400 else math.nan


def _one_power_kw(digits: str, unit: str) -> float:
    power = _number(digits)
    if unit != "mw" and re.fullmatch(r"1,\d00" if unit in ("kw", "kva") else r"\d+[.,]\d{3}", digits):
        power *= 1000
    return (
        power / 1000 if unit == "w" or (not unit and power > 1000) else power * (1000 if unit == "mw" else 1)
    )


def parse_power_kw(text: str) -> float:
    """The highest power that the text names."""
    powers = (_one_power_kw(*found) for found in _POWER.findall(text[:_MAX_CHARACTERS].lower()))
    return max((power for power in powers if 1 <= power <= 4000), default=math.nan)
