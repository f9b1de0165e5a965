"""Routes and test drives as GeoJSON and GPX."""

import json
import re
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from waylore.fleet.files import format_of, replacing
from waylore.fleet.results import RouteResult, Stop, SurveyDrive, SurveyResult, document
from waylore.fleet.store.address import PathLike

FORMATS = {".geojson": "geojson", ".json": "geojson", ".gpx": "gpx"}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

_Track = RouteResult | SurveyDrive


def write_tracks(result: RouteResult | SurveyResult, path: PathLike) -> None:
    """Write a route with its charging stops, or a survey's drives. The name's ending picks the format."""
    render = gpx_text if format_of(path, FORMATS) == "gpx" else _geojson_text
    with replacing(path) as file:
        file.write(render(result))


def _tracks_and_stops(result: RouteResult | SurveyResult) -> tuple[Sequence[_Track], Sequence[Stop]]:
    return (result.drives, []) if isinstance(result, SurveyResult) else ([result], result.stops)


def feature(geometry: dict[str, Any], item: object, **more: Any) -> dict[str, Any]:
    figures = {name: value for name, value in document(item).items() if not isinstance(value, list | dict)}
    return {"type": "Feature", "geometry": geometry, "properties": more | figures}


def point_feature(item: Any, **more: Any) -> dict[str, Any]:
    return feature({"type": "Point", "coordinates": [item.lon, item.lat]}, item, **more)


def _geojson_text(result: RouteResult | SurveyResult) -> str:
    tracks, stops = _tracks_and_stops(result)
    features = [*(feature(track.geometry, track) for track in tracks), *map(point_feature, stops)]
    return json.dumps({"type": "FeatureCollection", "features": features}) + "\n"


def _add(parent: Element, tag: str, place: tuple[float, float] | None = None, **texts: str) -> Element:
    """GPX fixes the order of an element's children, which is that of `texts`."""
    element = SubElement(parent, tag, {"lat": f"{place[0]:.7f}", "lon": f"{place[1]:.7f}"} if place else {})
    for name, text in texts.items():
        SubElement(element, name).text = _NOT_IN_XML.sub("", text)
    return element


def gpx_text(result: RouteResult | SurveyResult, visit_names: Sequence[str] = ()) -> str:
    """Visits and charging stops as waypoints, a route's steps as a GPX route, and each line as a track."""
    tracks, stops = _tracks_and_stops(result)
    root = Element("gpx", version="1.1", creator="waylore", xmlns="http://www.topografix.com/GPX/1/1")
    for stop in stops:
        name = stop.name or stop.station
        _add(root, "wpt", (stop.lat, stop.lon), name=name, desc=f"Charge to {stop.target_percent}%")
    if isinstance(result, RouteResult):
        for index, (visit, leg) in enumerate(zip(result.waypoints[1:-1], result.legs, strict=False)):
            name = visit_names[index] if index < len(visit_names) else f"Stop {index + 1}"
            _add(root, "wpt", (visit.lat, visit.lon), name=name, desc=f"Arrive at {leg.arrival}")
        if result.steps:
            route = _add(root, "rte", name="Directions")
            for step in result.steps:
                _add(route, "rtept", (step.lat, step.lon), name=step.instruction, type=step.type)
    for number, track in enumerate(tracks, 1):
        segment = _add(_add(root, "trk", name=f"Route {number}: {track.energy_wh / 1000:.2f} kWh"), "trkseg")
        profile = track.profile if isinstance(track, RouteResult) else None
        for index, (lon, lat) in enumerate(track.geometry["coordinates"]):
            point = _add(segment, "trkpt", (lat, lon))
            if profile:
                SubElement(point, "ele").text = f"{profile.elevation_m[index]:.1f}"
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
