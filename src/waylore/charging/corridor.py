"""The part of a large map in which a charging search looks: near the plain route, and on to the stations."""

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.kernels.compiled import lean_kernel
from waylore.routing.turn_graph import TurnLinks
from waylore.search.spread import spread

MAX_VERTEX_LEGS = 400_000
"""The search keeps a bound for each leg and vertex, so long rounds get a narrower corridor."""
NEAR_VERTICES = 30_000
"""Most trips are served by this many vertices. A town of that size is searched whole."""


class Corridor:
    """`turn_s` is the time of each turn with the edge after it, infinite if shut."""

    def __init__(self, links: TurnLinks, turn_s: Floats, on_route: Bools, n_legs: int) -> None:
        self._links, self._on_route, self._room = links, on_route, MAX_VERTEX_LEGS // n_legs
        self.is_whole = len(on_route) <= min(self._room, NEAR_VERTICES)
        if not self.is_whole:
            away_s, back_s = np.where([on_route, on_route], 0.0, np.inf)
            self._came_by = spread(*links.out_of, links.head, turn_s, away_s)
            self._goes_by = spread(*links.into, links.tail, turn_s, back_s)
            self._detour_s = away_s + back_s

    def near(self, vertices: Ints, stop_s: Floats) -> Bools:
        """With the ways to those `vertices` of stations at which a stop of `stop_s` costs the least time."""
        if self.is_whole:
            return np.ones_like(self._on_route)
        room = min(self._room, NEAR_VERTICES)
        return self._kept(vertices[np.argsort(self._detour_s[vertices] + stop_s, kind="stable")], room, room)

    def wide(self, vertices: Ints) -> Bools:
        """With the ways to all stations."""
        return self._kept(vertices, self._room, 2 * len(self._on_route))

    def _kept(self, vertices: Ints, n_nearest: int, n_on_ways: int) -> Bools:
        if len(self._on_route) <= n_nearest:
            return np.ones_like(self._on_route)
        away, back = self._on_route.copy(), self._on_route.copy()
        ways = (self._came_by, self._links.tail, away), (self._goes_by, self._links.head, back)
        _keep_ways(ways, vertices, n_on_ways)
        kept: Bools = away | back
        kept[np.argpartition(self._detour_s, n_nearest)[:n_nearest]] = True
        return kept


@lean_kernel
def _keep_ways(trees: tuple[tuple[Ints, Ints, Bools], ...], vertices: Ints, room: int) -> None:
    for station in vertices:
        for turn, other_end, kept in trees:
            vertex = station
            while not kept[vertex] and turn[vertex] >= 0:
                kept[vertex], vertex, room = True, other_end[turn[vertex]], room - 1
        if room <= 0:
            break
