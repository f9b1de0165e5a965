"""What OpenStreetMap's tags say about a node on a road: who may pass it, and whether it has signals."""

import math

from waylore.roads.readers.osm_access import RULE_KEYS, Permission, Rules, Tags, read_rules, word

NODE_RULE_KEYS = frozenset(("barrier", *RULE_KEYS, *(f"{key}:conditional" for key in RULE_KEYS)))
_PASSABLE_BARRIERS = frozenset(
    """no toll_booth border_control cattle_grid entrance arch sally_port height_restrictor kerb speed_bump
    gate lift_gate swing_gate sliding_gate bump_gate""".split()  # noqa: SIM905
)


def _rules(tags: Tags) -> Rules:
    barrier = word(tags, "barrier")
    is_shut = word(tags, "locked") == "yes" or word(tags, "kerb") == "raised"
    is_blocked = barrier != "" and (is_shut or barrier not in _PASSABLE_BARRIERS)
    if not barrier and ("highway" in tags or "crossing" in tags):  # Its width is that of the footpath.
        tags = {key: value for key, value in tags.items() if key != "width"}
    rules = read_rules(tags, default=Permission.CLOSED if is_blocked else Permission.OPEN)
    if barrier == "height_restrictor" and rules.max_height_m == math.inf:
        return rules._replace(hgv=Permission.CLOSED)
    return rules


class Marks:
    """The ids of the nodes that have rules, and of those with signals that face each way."""

    def __init__(self) -> None:
        self.rules: dict[int, Rules] = {}
        self.signals: dict[str, list[int]] = {"forward": [], "backward": []}

    def add(self, node: int, tags: Tags) -> None:
        if not NODE_RULE_KEYS.isdisjoint(tags) and (rules := _rules(tags)) != Rules():
            self.rules[node] = rules
        if "traffic_signals" in (tags.get("highway"), tags.get("crossing")):
            facing = tags.get("traffic_signals:direction") or tags.get("direction", "")
            for side in [facing] if facing in self.signals else self.signals:
                self.signals[side].append(node)

    def shut(self) -> list[int]:
        return [node for node, rules in self.rules.items() if rules.car == Permission.CLOSED]
