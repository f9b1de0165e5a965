"""A leg of a route, with its steps and its annotation."""

from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from waylore.routing.directions import Step, directions
from waylore.routing.manoeuvres import Junctions
from waylore.routing.route import Route
from waylore.routing.tracing import Trace
from waylore.service.osrm.polylines import geometry
from waylore.service.osrm.query import Query

ANNOTATIONS = ("distance", "duration", "speed", "weight", "datasources")


def figures(driven: Route | Step) -> dict[str, Any]:
    duration_s = round(driven.duration_s, 1)
    return {
        "distance": round(driven.length_m, 1),
        "duration": duration_s,
        "weight": duration_s,
        "energy_wh": round(driven.energy_wh, 1),
    }


def leg(route: Route, junctions: Junctions, query: Query) -> dict[str, Any]:
    options, answer = query.options, figures(route) | {"summary": "", "steps": []}
    if options["steps"]:
        steps = directions(route, junctions, "Arrive")
        answer |= {
            "summary": _summary(steps),
            "steps": _steps(steps, route, junctions, options["geometries"]),
        }
    if options["annotations"]:
        answer["annotation"] = _annotation(route, options["annotations"])
    if options["overview"] == "by_legs":
        answer["geometry"] = geometry(route.points, options["geometries"])
    return answer


def _trace(route: Route) -> Trace:
    if len(route.edges):
        return route.tracer.trace(route.edges, route.starts, route.fractions)
    return Trace(route.points, np.zeros(1, dtype=np.int64), np.zeros(1))


def _summary(steps: list[Step]) -> str:
    """The two roads that are driven furthest, in their order."""
    lengths_m = Counter[str]()
    for step in steps:
        if road := step.name or step.ref:
            lengths_m[road] += round(step.length_m)
    longest = dict(lengths_m.most_common(2))
    return ", ".join(road for road in lengths_m if road in longest)


def _steps(steps: list[Step], route: Route, junctions: Junctions, form: str) -> list[dict[str, Any]]:
    (points, step_part, _), edges = _trace(route), route.edges.tolist()
    first_points = step_part.searchsorted(np.arange(len(edges)))
    locations = points[first_points, 1::-1].round(6).tolist()
    # The arrival's line is its point twice.
    points, parts = np.concatenate([points, points[-1:]]), [*step_part.tolist(), len(edges)]
    side, answers = "left" if junctions.network.drives_left else "right", []
    ends = [*(step.point for step in steps[1:-1]), len(points) - 2, len(points) - 1]
    for step, end in zip(steps, ends, strict=True):
        location = [round(step.lon, 6), round(step.lat, 6)]
        manoeuvre: dict[str, Any] = {
            "type": step.type,
            "location": location,
            "bearing_before": step.bearing_before_deg,
            "bearing_after": step.bearing_after_deg,
            "instruction": step.instruction,
        }
        if step.modifier:
            manoeuvre["modifier"] = step.modifier
        if step.exit:
            manoeuvre["exit"] = step.exit
        first, intersections = parts[step.point], []
        if step.type in ("depart", "arrive"):
            way, arm_deg = (
                ("out", step.bearing_after_deg)
                if step.type == "depart"
                else ("in", (step.bearing_before_deg + 180) % 360)
            )
            intersections.append({"location": location, "bearings": [arm_deg], "entry": [True], way: 0})
        for part in range(max(first, 1), 0 if step.type == "arrive" else parts[end]):
            passage = junctions.passage(edges[part - 1], edges[part])
            if part == first or len(passage.bearings_deg) > 2:
                intersections.append(
                    {
                        "location": locations[part],
                        "bearings": passage.bearings_deg,
                        "entry": passage.may_enter,
                        "in": passage.arm_in,
                        "out": passage.arm_out,
                    }
                )
        answer = figures(step) | {
            "name": step.name,
            "mode": "ferry" if step.ferry else "driving",
            "driving_side": side,
            "geometry": geometry(points[step.point : end + 1], form),
            "maneuver": manoeuvre,
            "intersections": intersections,
        }
        if step.ref:
            answer["ref"] = step.ref.replace(";", "; ")
        answers.append(answer)
    return answers


def _annotation(route: Route, wanted: Collection[str]) -> dict[str, Any]:
    """An edge's time is spread evenly along it."""
    _, step_part, length_m = _trace(route)
    speed = np.zeros(1)
    if len(route.edges):
        speed = (route.edge_length_m / np.maximum(route.edge_duration_s, 1e-9))[step_part]
    duration_s = (length_m / np.maximum(speed, 1e-9)).round(2).tolist()
    columns = length_m.round(3).tolist(), duration_s, speed.round(1).tolist(), duration_s, [0] * len(speed)
    return {name: column for name, column in zip(ANNOTATIONS, columns, strict=True) if name in wanted}
