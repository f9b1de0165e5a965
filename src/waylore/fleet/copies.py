"""Copies of a router and a planner that learn apart from the originals."""

import copy

from waylore.charging.planner import TripPlanner


def copy_planner(planner: TripPlanner) -> TripPlanner:
    twin = copy.copy(planner)
    twin.router, twin._beliefs = planner.router.copy(), copy.deepcopy(planner._beliefs)
    return twin
