"""OpenStreetMap's turn restrictions as runs of edges that may not be driven in a row."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from waylore.roads.build import TimedRule
from waylore.roads.geometry import bearing_at, turn_deg
from waylore.roads.network import HGV_OVER_KG, Network
from waylore.roads.readers.osm_access import CAR_MODES, Tags, clauses, over_the_week, word
from waylore.roads.readers.osm_conditions import ALWAYS, Clause, parse_hours, quarter_hours

Run: TypeAlias = tuple[int, ...]

RELATION_TYPES = ("restriction", *(f"restriction:{mode}" for mode in (*reversed(CAR_MODES), "hgv")))
"""From the most general to the most specific. They are also the keys that hold the rule."""

_MAX_STEPS = 2000
"""Ends the search through the via ways of a relation that is a maze."""
_TURN_DEGREES = {"left_turn": -90, "right_turn": 90, "straight_on": 0, "u_turn": 180}


class TurnRule(NamedTuple):
    """Such as "only_left_turn", in these minutes of the week, for vehicles over a weight."""

    name: str
    minutes: int
    over_kg: float


def _old_style_minutes(tags: Tags) -> int:
    """The hours of `day_on`, `day_off`, `hour_on` and `hour_off`, which came before conditional tags."""
    days = "-".join(filter(None, (word(tags, "day_on"), word(tags, "day_off"))))
    ends = zip(*(word(tags, key).split(";") for key in ("hour_on", "hour_off")), strict=False)
    return parse_hours(days + " " + ",".join(f"{on}-{off}" for on, off in ends if on and off)) or ALWAYS


def _rule_name(clause: Clause) -> str | None:
    is_binding = clause.value.startswith(("no_", "only_")) and not clause.value.endswith("_on_red")
    return None if clause.is_local else clause.value if is_binding else ""


def turn_rules(tags: Tags) -> list[TurnRule]:
    """What a relation asks of cars and trucks."""
    exempt = {part.strip() for part in word(tags, "except").split(";")}
    if not exempt.isdisjoint(("vehicle", "motor_vehicle")):
        return []
    *general, for_hgv = (list(clauses(tags, key)) for key in RELATION_TYPES)
    said = [clause for group in general for clause in group]
    binds_cars = "motorcar" not in exempt and word(tags, "type") != "restriction:hgv"
    weights = {0.0, HGV_OVER_KG, *(clause.over_kg for clause in said + for_hgv)}
    rules: list[TurnRule] = []
    for over_kg in sorted(kg for kg in weights if binds_cars or kg >= HGV_OVER_KG):
        heard = said + for_hgv * (over_kg >= HGV_OVER_KG)
        week = over_the_week((c for c in heard if c.over_kg <= over_kg < c.up_to_kg), _rule_name, "")
        for name, minutes in week.items():
            known = sum(rule.minutes for rule in rules if rule.name == name)
            if name and (new := minutes & _old_style_minutes(tags) & ~known):
                rules.append(TurnRule(name, new, over_kg))
    return rules


class Restriction(NamedTuple):
    """A relation's rule and the ids of its members."""

    rule: TurnRule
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
                return self._meant(found, restriction.rule.name)
            run = waiting.pop()
            is_through = via_ways <= {network.edge_id[edge] for edge in run[1:]}
            for edge in self.exits(run[-1]):
                way = network.edge_id[edge]
                if is_through and way in restriction.to_ways:
                    found.append((*run, edge))
                elif way in via_ways and edge not in run and edge != network.reverse[run[-1]]:
                    waiting.append((*run, edge))
        return []

    def _meant(self, runs: list[Run], rule: str) -> list[Run]:
        """A way that runs on through the junction offers several turns. Keep those that the rule names."""
        named = _TURN_DEGREES.get(rule.partition("_")[2])
        if len(runs) < 2 or named is None:
            return runs
        turns = [bearing_at(self.network, run[-1], 0) - bearing_at(self.network, run[0], 1) for run in runs]
        misses = [abs(turn_deg(named, turn)) for turn in turns]
        return [run for run, miss in zip(runs, misses, strict=True) if miss <= min(misses) + 30]


def _forbidden_runs(tracer: _Tracer, restrictions: Sequence[Restriction]) -> tuple[list[Run], int]:
    forbidden: set[Run] = set()
    only_next: defaultdict[Run, set[int]] = defaultdict(set)
    unplaced = 0
    for restriction in restrictions:
        runs = tracer.runs(restriction)
        unplaced += not runs
        if restriction.rule.name.startswith("no_"):
            forbidden.update(runs)
            continue
        for run in runs:
            for step in range(1, len(run)):
                only_next[run[:step]].add(run[step])
    for run, allowed in only_next.items():
        forbidden.update((*run, edge) for edge in tracer.exits(run[-1]) if edge not in allowed)
    return sorted(forbidden), unplaced


def place_restrictions(
    network: Network, restrictions: Sequence[Restriction]
) -> tuple[list[Run], list[TimedRule], int]:
    """The runs that are always forbidden, the timed rules, and how many relations found no such roads."""
    tracer = _Tracer(network)
    groups: defaultdict[tuple[int, float], list[Restriction]] = defaultdict(list)
    for restriction in restrictions:
        groups[restriction.rule[1:]].append(restriction)
    forbidden, n_unplaced = _forbidden_runs(tracer, groups.pop((ALWAYS, 0.0), []))
    timed = []
    for (minutes, over_kg), group in groups.items():
        runs, n_more = _forbidden_runs(tracer, group)
        n_unplaced += n_more
        # A timed rule holds one turn, so a longer run is barred at its last.
        timed += [TimedRule(run[-2:], quarter_hours(minutes), over_kg) for run in runs]
    return forbidden, timed, n_unplaced
