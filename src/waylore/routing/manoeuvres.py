"""What a driver must be told at a junction, in the manoeuvre types and modifiers of OSRM's API."""

from typing import NamedTuple

from waylore.energy.turns import Turns
from waylore.roads.geometry import bearing_at, turn_deg
from waylore.roads.network import ROAD_CLASSES, Network
from waylore.routing.turn_graph import TurnGraph
from waylore.search.graph import group_by

_TRUNK, _SERVICE = ROAD_CLASSES.index("trunk"), ROAD_CLASSES.index("service")
_STRAIGHT_DEG, _SLIGHT_DEG, _SIDEWAYS_DEG, _SHARP_DEG = 20.0, 60.0, 100.0, 140.0
_BEND_DEG = 40.0
"""Up to this angle a driver takes a road as going on, and two such roads as a fork."""
_CLEARLY_STRAIGHTER_DEG = 25.0
_KEPT_PASSAGES = 2**17


class Manoeuvre(NamedTuple):
    part: int
    """The first of the driven parts that follows it."""
    type: str
    modifier: str | None
    angle_deg: float = 0.0
    exit: int | None = None


def modifier_of(angle_deg: float) -> str:
    size, side = abs(angle_deg), "right" if angle_deg > 0 else "left"
    if size < _STRAIGHT_DEG:
        return "straight"
    return f"slight {side}" if size < _SLIGHT_DEG else side if size < _SHARP_DEG else f"sharp {side}"


def _slightly(is_right: bool) -> str:
    return "slight right" if is_right else "slight left"


def is_same_road(network: Network, a: int, b: int) -> bool:
    """By name; and by number where either has no name of its own."""
    names, refs = (network.name.item(a), network.name.item(b)), (network.ref.item(a), network.ref.item(b))
    if names[0] == names[1]:
        return True
    is_unnamed = names[0] == refs[0] or names[1] == refs[1]
    return is_unnamed and not set(refs[0].split(";")).isdisjoint(filter(None, refs[1].split(";")))


class JunctionPassage(NamedTuple):
    """The way from one edge onto the next."""

    angle_deg: float
    told: tuple[str, str] | None
    """The type and the modifier, or None where a driver would go this way untold."""
    passes_an_exit: bool
    """Of a roundabout."""
    bearings_deg: tuple[int, ...]
    """Of the junction's arms, in rising order. The other fields refer to these."""
    may_enter: tuple[bool, ...]
    arm_in: int
    arm_out: int


class Junctions:
    """Judges each passage once: a fleet drives the same ones again and again."""

    def __init__(self, network: Network, turns: Turns, graph: TurnGraph) -> None:
        self.network, self.turns, self.graph = network, turns, graph
        self._arriving_first, self._arriving = group_by(network.head, network.n_nodes)
        self._passages: dict[tuple[int, int], JunctionPassage] = {}

    def passage(self, before: int, after: int) -> JunctionPassage:
        if before == after:  # Two legs that were joined in the middle of an edge.
            return JunctionPassage(0.0, None, False, (), (), 0, 0)
        if (passage := self._passages.get((before, after))) is None:
            if len(self._passages) >= _KEPT_PASSAGES:
                self._passages = {}
            passage = self._passages[before, after] = _Junction(self, before, after).passage()
        return passage

    def arriving(self, node: int) -> list[int]:
        edges: list[int] = self._arriving[
            self._arriving_first[node] : self._arriving_first[node + 1]
        ].tolist()
        return edges


class _Junction:
    """The node between two edges of a route, as the driver sees it."""

    def __init__(self, junctions: Junctions, before: int, after: int) -> None:
        network, turns, graph = junctions.network, junctions.turns, junctions.graph
        self._network, self._before, self._after = network, before, after
        listed, back = slice(turns.first[before], turns.first[before + 1]), network.reverse.item(before)
        angles: dict[int, float] = dict(
            zip(turns.after[listed].tolist(), turns.angle_deg[listed].tolist(), strict=True)
        )
        self.angle_deg: float = angles.setdefault(after, 180.0)
        vertex = graph.start_vertex[before]
        self._legal = {after, *graph.edge[graph.onto[graph.first[vertex] : graph.first[vertex + 1]]].tolist()}
        self._exits = {e: angle for e, angle in angles.items() if e in self._legal and e not in (after, back)}

        # Each road once, by its edge that leaves, or else by the one that arrives.
        self._heading_deg = bearing_at(network, before, 1)
        self._way_back = back if back >= 0 else ~before
        self._arms_deg = angles | {self._way_back: 180.0}
        for edge in junctions.arriving(network.head.item(before)):
            if network.reverse[edge] < 0 and edge != before:
                self._arms_deg[~edge] = turn_deg(self._heading_deg, bearing_at(network, edge, 1) + 180)

    def passage(self) -> JunctionPassage:
        bearings = {arm: round(self._heading_deg + angle) % 360 for arm, angle in self._arms_deg.items()}
        order = sorted(bearings, key=bearings.__getitem__)
        return JunctionPassage(
            self.angle_deg,
            self._manoeuvre(),
            self._has_roundabout_exit(),
            tuple(bearings[arm] for arm in order),
            tuple(arm in self._legal for arm in order),
            order.index(self._way_back),
            order.index(self._after),
        )

    def _has_roundabout_exit(self) -> bool:
        """Drivers do not count driveways, nor the way back along the arm by which they enter."""
        network, least = self._network, max(self._rank(self._after), _SERVICE - 1)
        most_deg = 180.0 if network.roundabout[self._before] else _SIDEWAYS_DEG
        return any(
            not network.roundabout[edge] and self._rank(edge) <= least and abs(angle) <= most_deg
            for edge, angle in self._exits.items()
        )

    def _manoeuvre(self) -> tuple[str, str] | None:
        network, before, after = self._network, self._before, self._after
        modifier, rivals = modifier_of(self.angle_deg), self._rivals()
        if after == network.reverse[before]:
            return "continue", "uturn"
        if network.ferry[before] != network.ferry[after]:
            return "notification", modifier
        if ramp := self._on_or_off_ramp(rivals):
            return ramp
        is_same = is_same_road(network, before, after)
        if self._is_obvious(rivals, is_same):
            return None if is_same else ("new name", modifier)
        if (other_deg := self._other_prong(rivals)) is not None:
            return "fork", _slightly(self.angle_deg > other_deg)
        if is_same and network.name.item(after):
            return "continue", modifier
        return "end of road" if self._ends_the_road() else "turn", modifier

    def _rank(self, edge: int) -> int:
        """Lower for a road that looks bigger."""
        network = self._network
        return int(
            network.road_class.item(edge) + 2 * (network.is_link.item(edge) + network.access_only.item(edge))
        )

    def _rivals(self) -> dict[int, float]:
        """The other exits that a driver might take for the way. From a street, an alley is none."""
        least = max(self._rank(self._before), self._rank(self._after), _SERVICE - 1)
        return {edge: angle for edge, angle in self._exits.items() if self._rank(edge) <= least}

    def _on_or_off_ramp(self, rivals: dict[int, float]) -> tuple[str, str] | None:
        network, before, after = self._network, self._before, self._after
        was_link, is_link = network.is_link[before], network.is_link[after]
        was_fast, is_fast = network.road_class[before] <= _TRUNK, network.road_class[after] <= _TRUNK
        is_gentle = abs(self.angle_deg) < _SLIGHT_DEG
        if was_link and not is_link and is_fast and is_gentle and not rivals:
            main_deg = [angle for arm, angle in self._arms_deg.items() if arm < 0 and arm != self._way_back]
            return "merge", _slightly(main_deg[0] > 0 if main_deg else network.drives_left)
        if is_link and not was_link and rivals:
            if was_fast and is_gentle:
                return "off ramp", _slightly(self.angle_deg > min(rivals.values(), key=abs))
            if is_fast and not was_fast:
                is_right = self.angle_deg > min(rivals.values(), key=abs)
                return "on ramp", _slightly(is_right) if is_gentle else modifier_of(self.angle_deg)
        return None

    def _is_obvious(self, rivals: dict[int, float], is_same: bool) -> bool:
        network, before, after, size = self._network, self._before, self._after, abs(self.angle_deg)
        is_named = is_same and bool(network.name.item(after))
        if not rivals:
            passes_an_exit = any(abs(angle) < _STRAIGHT_DEG for angle in self._exits.values())
            is_bend = is_same and len(self._arms_deg) == 2
            return size < _SLIGHT_DEG or is_bend or (is_named and not passes_an_exit)
        for edge, angle in rivals.items():
            is_lesser = self._rank(edge) > max(self._rank(after), self._rank(before))
            is_other_road = is_named and size < _BEND_DEG and not is_same_road(network, before, edge)
            margin_deg = _CLEARLY_STRAIGHTER_DEG * (1 - is_lesser - is_other_road)
            if abs(angle) < size + margin_deg and (size > _STRAIGHT_DEG or not is_lesser):
                return False
        return size < (_SLIGHT_DEG if is_named else _BEND_DEG)

    def _other_prong(self, rivals: dict[int, float]) -> float | None:
        """The angle of the other road, if this is one of the two of a fork."""
        prongs = [angle for angle in rivals.values() if abs(angle) < _BEND_DEG]
        return prongs[0] if len(prongs) == 1 and abs(self.angle_deg) < _BEND_DEG else None

    def _ends_the_road(self) -> bool:
        angles: list[float] = [angle for arm, angle in self._arms_deg.items() if arm != self._way_back]
        return min(abs(angle) for angle in angles) >= _SLIGHT_DEG and min(angles) * max(angles) < 0
