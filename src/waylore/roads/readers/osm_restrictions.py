"""OpenStreetMap's turn restrictions as runs of edges that may not be driven in a row."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from waylore.roads.network import Network

Run: TypeAlias = tuple[int, ...]

_MAX_STEPS = 2000
"""Ends the search through the via ways of a relation that is a maze."""
_TURN_DEGREES = {"left_turn": -90, "right_turn": 90, "straight_on": 0, "u_turn": 180}


class Restriction(NamedTuple):
    """A relation's rule, such as "only_left_turn", and the ids of its members."""

    rule: str
    from_ways: list[int]
    via_nodes: list[int]
    via_ways: list[int]
    to_ways: list[int]


class _Tracer:
    """Finds the runs of edges that a relation speaks of."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._by_way, self._by_tail = np.argsort(network.edge_id), np.argsort(network.tail)
        self._ways, self._tails = network.edge_id[self._by_way], network.tail[self._by_tail]

    def exits(self, edge: int) -> list[int]:
        node = self.network.head[edge]
        first, stop = self._tails.searchsorted([node, node + 1])
        return sorted(self._by_tail[first:stop].tolist())

    def _edges_of(self, ways: list[int]) -> Iterator[int]:
        for way in set(ways):
            yield from self._by_way[
                self._ways.searchsorted(way) : self._ways.searchsorted(way, "right")
            ].tolist()

    def runs(self, restriction: Restriction) -> list[Run]:
        network = self.network
        waiting: list[Run] = [(edge,) for edge in self._edges_of(restriction.from_ways)]
        via_ways = set(restriction.via_ways)
        if not via_ways:
            waiting = [
                run for run in waiting if network.node_id[network.head[run[0]]] in restriction.via_nodes
            ]
        found: list[Run] = []
        for _ in range(_MAX_STEPS):
            if not waiting:
                return self._meant(found, restriction.rule)
            run = waiting.pop()
            is_through = via_ways <= {network.edge_id[edge] for edge in run[1:]}
            for edge in self.exits(run[-1]):
                way = network.edge_id[edge]
                if is_through and way in restriction.to_ways:
                    found.append((*run, edge))
                elif way in via_ways and edge not in run and edge != network.reverse[run[-1]]:
                    waiting.append((*run, edge))
        return []

    def _heading(self, point: int) -> float:
        lat, lon = self.network.shape_lat, self.network.shape_lon
        east = (lon[point + 1] - lon[point]) * math.cos(math.radians(lat[point]))
        return math.degrees(math.atan2(east, lat[point + 1] - lat[point]))

    def _meant(self, runs: list[Run], rule: str) -> list[Run]:
        """A way that runs on through the junction offers several turns. Keep those that the rule names."""
        named = _TURN_DEGREES.get(rule.partition("_")[2])
        if len(runs) < 2 or named is None:
            return runs
        start = self.network.shape_start
        turns = [self._heading(start[run[-1]]) - self._heading(start[run[0] + 1] - 2) for run in runs]
        misses = [abs((turn - named + 180) % 360 - 180) for turn in turns]
        return [run for run, miss in zip(runs, misses, strict=True) if miss <= min(misses) + 30]


def forbidden_runs(network: Network, restrictions: Sequence[Restriction]) -> tuple[list[Run], int]:
    """The forbidden runs, and how many relations name roads that are absent or do not meet."""
    tracer = _Tracer(network)
    forbidden: set[Run] = set()
    only_next: defaultdict[Run, set[int]] = defaultdict(set)
    unplaced = 0
    for restriction in restrictions:
        runs = tracer.runs(restriction)
        unplaced += not runs
        if restriction.rule.startswith("no_"):
            forbidden.update(runs)
            continue
        for run in runs:
            for step in range(1, len(run)):
                only_next[run[:step]].add(run[step])
    for run, allowed in only_next.items():
        forbidden.update((*run, edge) for edge in tracer.exits(run[-1]) if edge not in allowed)
    return sorted(forbidden), unplaced
