"""Routes and test drives as GeoJSON and GPX."""

import json
import re
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

from waylore.fleet.files import format_of, replacing
from waylore.fleet.results import RouteResult, Stop, SurveyDrive, SurveyResult, document
from waylore.fleet.store.address import PathLike

FORMATS = {".geojson": "geojson", ".json": "geojson", ".gpx": "gpx"}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

_Track = RouteResult | SurveyDrive


def write_tracks(result: RouteResult | SurveyResult, path: PathLike) -> None:
    """Write a route with its charging stops, or a survey's drives. The name's ending picks the format."""
    tracks: Sequence[_Track] = result.drives if isinstance(result, SurveyResult) else [result]
    stops = [] if isinstance(result, SurveyResult) else result.stops
    render = _gpx if format_of(path, FORMATS) == "gpx" else _geojson
    with replacing(path) as file:
        file.write(render(tracks, stops) + "\n")


def _geojson(tracks: Sequence[_Track], stops: Sequence[Stop]) -> str:
    def feature(geometry: dict[str, Any], item: object) -> dict[str, Any]:
        figures = {
            name: value for name, value in document(item).items() if not isinstance(value, list | dict)
        }
        return {"type": "Feature", "geometry": geometry, "properties": figures}

    lines = [feature(track.geometry, track) for track in tracks]
    points = [feature({"type": "Point", "coordinates": [stop.lon, stop.lat]}, stop) for stop in stops]
    return json.dumps({"type": "FeatureCollection", "features": lines + points})


def _gpx(tracks: Sequence[_Track], stops: Sequence[Stop]) -> str:
    add = ElementTree.SubElement
    root = ElementTree.Element(
        "gpx", version="1.1", creator="waylore", xmlns="http://www.topografix.com/GPX/1/1"
    )
    for stop in stops:
        waypoint = add(root, "wpt", lat=f"{stop.lat:.7f}", lon=f"{stop.lon:.7f}")
        add(waypoint, "name").text = _NOT_IN_XML.sub("", stop.name or stop.station)
        add(waypoint, "desc").text = f"Charge to {stop.target_percent}%"
    for number, track in enumerate(tracks, 1):
        element = add(root, "trk")
        add(element, "name").text = f"Route {number}: {track.energy_wh / 1000:.2f} kWh"
        segment = add(element, "trkseg")
        profile = track.profile if isinstance(track, RouteResult) else None
        for index, (lon, lat) in enumerate(track.geometry["coordinates"]):
            point = add(segment, "trkpt", lat=f"{lat:.7f}", lon=f"{lon:.7f}")
            if profile:
                add(point, "ele").text = f"{profile.elevation_m[index]:.1f}"
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, encoding="unicode")
