"""Energy and time along a route, point by point."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats
from waylore.energy.physics import potential_wh, stretch_energy_wh
from waylore.routing.route import Route


class Profile(NamedTuple):
    """One value for each row of `route.points`. All but the height count from the start."""

    distance_m: Floats
    elevation_m: Floats
    energy_wh: Floats
    sd_wh: Floats
    duration_s: Floats


def route_profile(route: Route, running_variance: Floats) -> Profile:
    """Spreads each edge's expected loss over its shape as the physics does, and adds the true climb."""
    if not len(route.edges):
        heights_m = route.points[:, 2]
        return Profile(*(heights_m if name == "elevation_m" else heights_m * 0 for name in Profile._fields))
    points, part, step_m = route.tracer.trace(*route.parts)
    conditions, rise_m = route.conditions, np.diff(points[:, 2])
    speed_kph = route.tracer.network.speed_kph[route.edges[part]]
    physics_wh = stretch_energy_wh(conditions.vehicle, step_m, rise_m, speed_kph)
    weight = np.maximum(physics_wh - potential_wh(conditions.vehicle.mass_kg, rise_m), 1e-12)
    share = weight / np.bincount(part, weight)[part]
    climb_wh = potential_wh(conditions.mass_kg, rise_m)
    loss_wh = route.edge_energy_wh - np.bincount(part, climb_wh)
    time_share = (step_m + 1e-12) / np.bincount(part, step_m + 1e-12)[part]

    def running(steps: Floats) -> Floats:
        return np.append(0.0, np.cumsum(steps))

    return Profile(
        distance_m=running(step_m),
        elevation_m=points[:, 2],
        energy_wh=running(share * loss_wh[part] + climb_wh),
        sd_wh=np.sqrt(np.maximum(running(share * np.diff(running_variance, prepend=0.0)[part]), 0.0)),
        duration_s=running(time_share * route.edge_duration_s[part]),
    )
