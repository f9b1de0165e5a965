"""The URL of a request: its profile, its coordinates and its options."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from waylore.routing.request import AVOIDABLE, OBJECTIVES, Point
from waylore.service.faults import OsrmError
from waylore.service.osrm.polylines import SCALES, decode

DEFAULT_PROFILES = ("driving", "car")
_POLYLINE = re.compile(r"(polyline6?)\((.*)\)")
_QUOTED_CHARACTERS = 40


class Bearing(NamedTuple):
    value_deg: int
    range_deg: int


class Parameter(NamedTuple):
    read: Callable[[str], Any]
    """Raises `ValueError` for a malformed value."""
    wanted: str
    default: Any = None


def _number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError
    return number


def _pair(text: str) -> Point:
    lon, lat = text.split(",")
    return _number(lat), _number(lon)


def _bearing(text: str) -> Bearing | None:
    value_deg, range_deg = map(int, text.split(","))
    if not (0 <= value_deg <= 360 and 0 <= range_deg <= 180):
        raise OsrmError("InvalidOptions", "A bearing runs from 0 to 360, and its range from 0 to 180.")
    return Bearing(value_deg, range_deg) if range_deg < 180 else None


def _radius(text: str) -> float | None:
    return None if text == "unlimited" else _number(text)


def one_of(*words: str) -> Parameter:
    """The first is the default."""
    return Parameter(lambda text: words[words.index(text)], f"one of {', '.join(words)}", words[0])


def some_of(*words: str) -> Parameter:
    read = one_of(*words).read
    return Parameter(lambda text: [*map(read, text.split(","))], f"some of {','.join(words)}")


def _each(element: Parameter) -> Parameter:
    def read(text: str) -> list[Any]:
        return [element.read(part) if part else None for part in text.split(";")]

    return Parameter(read, f"a list like a;;c, with nothing or {element.wanted} for each coordinate")


NUMBER = Parameter(_number, "a number")
FLAG = Parameter(lambda text: bool(("false", "true").index(text)), "true or false", False)
INDICES = Parameter(lambda text: [*map(int, text.split(";"))], "a list of indices like 0;2")
_PER_COORDINATE = {
    "bearings": _each(Parameter(_bearing, "whole degrees as VALUE,RANGE")),
    "radiuses": _each(Parameter(_radius, "metres or unlimited")),
    "approaches": _each(one_of("unrestricted", "curb", "opposite")),
    "hints": _each(Parameter(str, "a hint")),
}
_CONDITIONS = {
    "objective": one_of(*(name for name in OBJECTIVES if name != "bottleneck")),
    "payload_kg": NUMBER,
    "temperature_c": NUMBER,
    "departure": Parameter(datetime.fromisoformat, "ISO 8601, with %2B for a plus sign"),
}
_GENERAL = {
    **_PER_COORDINATE,
    **_CONDITIONS,
    "generate_hints": FLAG._replace(default=True),
    "skip_waypoints": FLAG,
    "snapping": one_of("default", "any"),
    "exclude": Parameter(lambda text: text.split(","), "a list", ()),
}


@dataclass(frozen=True)
class Query:
    points: list[Point]
    options: dict[str, Any]
    """Every option of the service, as given or by default."""
    conditions: dict[str, Any]
    """Keywords of `CostOptions`."""

    def at(self, name: str, index: int) -> Any:
        """One coordinate's element of a list such as `radiuses`, or None."""
        return self.options[name] and self.options[name][index]

    def indices(self, name: str) -> list[int]:
        """Without the option, all coordinates."""
        chosen: list[int] = self.options[name] or [*range(len(self.points))]
        if not 0 <= min(chosen) <= max(chosen) < len(self.points):
            raise OsrmError("InvalidOptions", f"{name} must lie between 0 and {len(self.points) - 1}.")
        return chosen


class Grammar:
    """What one service takes."""

    def __init__(self, parameters: Mapping[str, Parameter], least_points: int) -> None:
        self._parameters, self._least_points = {**_GENERAL, **parameters}, least_points
        self._defaults = {name: each.default for name, each in self._parameters.items()}

    def parse(self, path: str, query_text: str) -> Query:
        """`path` is what follows the version."""
        profile, _, coordinates = path.rpartition("/")
        if not profile or not coordinates:
            raise OsrmError("InvalidUrl", "The path must be /SERVICE/v1/PROFILE/LON,LAT;LON,LAT.")
        points, options = _points(coordinates), self._defaults | self._options(query_text)
        if len(points) < self._least_points:
            raise OsrmError("InvalidOptions", f"Give at least {self._least_points} coordinates.")
        for name in _PER_COORDINATE:
            if options[name] is not None and len(options[name]) != len(points):
                detail = f"{name} has {len(options[name])} elements for {len(points)} coordinates."
                raise OsrmError("InvalidOptions", detail)
        if {*(options["approaches"] or ())} - {None, "unrestricted"}:
            raise unsupported("approaches", "a route may reach a place on either side of the road")
        if options["snapping"] == "any":
            raise unsupported("snapping=any", "places are put on roads where a vehicle can stop")
        if not {*options["exclude"]} <= {*AVOIDABLE}:
            raise OsrmError("InvalidValue", f"exclude takes some of {','.join(AVOIDABLE)}.")
        conditions = {name: options[name] for name in _CONDITIONS}
        conditions["vehicle"] = None if profile in DEFAULT_PROFILES else profile
        conditions["avoid"] = tuple(options["exclude"])
        return Query(points, options, conditions)

    def _options(self, query_text: str) -> dict[str, Any]:
        options = {}
        for name, text in parse_qsl(query_text, keep_blank_values=True):
            if (parameter := self._parameters.get(name)) is None:
                known = ", ".join(sorted(self._parameters))
                raise OsrmError("InvalidQuery", f"{name[:_QUOTED_CHARACTERS]!r} is none of these: {known}.")
            if name in options:
                raise OsrmError("InvalidQuery", f"{name} is given twice.")
            try:
                options[name] = parameter.read(text)
            except ValueError:
                raise OsrmError("InvalidQuery", f"{name} must be {parameter.wanted}.") from None
        return options


def unsupported(option: str, reason: str) -> OsrmError:
    return OsrmError("InvalidOptions", f"This service cannot honour {option}: {reason}. Leave it out.")


def _points(text: str) -> list[Point]:
    if text.endswith(".flatbuffers"):
        raise unsupported(".flatbuffers", "it answers in JSON")
    text = text.removesuffix(".json")
    try:
        encoded = _POLYLINE.fullmatch(text)
        points = decode(encoded[2], SCALES[encoded[1]]) if encoded else [*map(_pair, text.split(";"))]
    except ValueError:
        detail = "Write the coordinates as LON,LAT;LON,LAT, as polyline(...) or as polyline6(...)."
        raise OsrmError("InvalidQuery", detail) from None
    for index, (lat, lon) in enumerate(points):
        if abs(lat) > 90 or abs(lon) > 180:
            raise OsrmError("InvalidValue", f"Coordinate {index} is not on the Earth. Write it as LON,LAT.")
    return points
