"""OpenStreetMap files, as PBF or XML."""

from array import array
from pathlib import Path
from typing import Any

import numpy as np
import osmium

from waylore.arrays import Floats, Ints
from waylore.roads.account import counted
from waylore.roads.build import Charger, with_restrictions
from waylore.roads.classes import CLASS_OF_HIGHWAY
from waylore.roads.files import damaged
from waylore.roads.network import OSM_CREDIT, Network
from waylore.roads.ragged import owners
from waylore.roads.readers.lines import Points, TaggedLines, join_lines
from waylore.roads.readers.osm_access import has_unread_condition
from waylore.roads.readers.osm_chargers import CHARGER_TAG, map_charger
from waylore.roads.readers.osm_nodes import NODE_RULE_KEYS, Marks
from waylore.roads.readers.osm_restrictions import RELATION_TYPES, Restriction, place_restrictions, turn_rules
from waylore.roads.readers.osm_tags import CROSSING_KPH, is_road

_UNITS_PER_DEGREE = 1e7


class _Lines:
    """The nodes of ways, in flat arrays."""

    def __init__(self) -> None:
        self.start, self._rows = array("q", [0]), array("q")

    def add(self, way: Any) -> None:
        for node in way.nodes:
            place = node.location
            self._rows.extend((node.ref, place.y, place.x))
        self.start.append(len(self._rows) // 3)

    def located(self, drafts: dict[int, tuple[int, int]]) -> tuple[Ints, Ints, Floats, Floats]:
        """Each point's way, node id, latitude and longitude; NaN where the file lacks the node."""
        rows = np.array(self._rows).reshape(-1, 3)
        for point in np.flatnonzero(rows[:, 0] < 0):
            rows[point, 1:] = drafts.get(rows[point, 0], rows[point, 1:])
        lat, lon = rows[:, 1] / _UNITS_PER_DEGREE, rows[:, 2] / _UNITS_PER_DEGREE
        lat[(np.abs(lat) > 90) | (np.abs(lon) > 180)] = np.nan
        return owners(np.array(self.start)), rows[:, 0], lat, lon

    def has_drafts(self) -> bool:
        return bool((np.array(self._rows)[::3] < 0).any())


class _Collector:
    """Osmium calls `node`, `way` and `relation` for the elements that pass its filters."""

    def __init__(self) -> None:
        self.roads, self.tagged, self.way_ids = _Lines(), TaggedLines(), array("q")
        self.marks = Marks()
        self.restrictions: list[Restriction] = []
        self.chargers: dict[str, Charger] = {}
        self.charger_outlines = _Lines()
        self.outlined_chargers: list[str] = []
        self.n_closed = self.n_unbinding = self.n_unread = 0
        self._seen_ways: set[int] = set()

    def node(self, node: Any) -> None:
        if node.deleted or not node.location.valid():
            return
        tags = dict(node.tags)
        self.marks.add(node.id, tags)
        if charger := map_charger(f"node/{node.id}", tags, node.lat, node.lon):
            self.chargers[charger.id] = charger

    def way(self, way: Any) -> None:
        if way.deleted or way.id in self._seen_ways:  # Merged extracts repeat the ways on their border.
            return
        self._seen_ways.add(way.id)
        tags = dict(way.tags)
        if charger := map_charger(f"way/{way.id}", tags):
            self.chargers[charger.id] = charger
            self.outlined_chargers.append(charger.id)
            self.charger_outlines.add(way)
        if not is_road(tags):
            return
        self.n_unread += has_unread_condition(tags)
        if self.tagged.add(tags):
            self.way_ids.append(way.id)
            self.roads.add(way)
        else:
            self.n_closed += 1

    def relation(self, relation: Any) -> None:
        rules = [] if relation.deleted else turn_rules(dict(relation.tags))
        self.n_unbinding += not rules
        members = [(member.role, member.type, member.ref) for member in relation.members]
        roles = (("from", "w"), ("via", "n"), ("via", "w"), ("to", "w"))
        ids = [[member[2] for member in members if member[:2] == role] for role in roles]
        self.restrictions += [Restriction(rule, *ids) for rule in rules]

    def placed_chargers(self, drafts: dict[int, tuple[int, int]]) -> list[Charger]:
        """A station that is drawn as an area stands in the middle of its bounds."""
        outline, _, lat, lon = self.charger_outlines.located(drafts)
        for number, key in enumerate(self.outlined_chargers):
            points = np.arange(*outline.searchsorted([number, number + 1]))
            if len(points := points[~np.isnan(lat[points])]):
                middle = [(values[points].min() + values[points].max()) / 2 for values in (lat, lon)]
                self.chargers[key] = self.chargers[key]._replace(lat=middle[0], lon=middle[1])
        return [charger for charger in self.chargers.values() if not np.isnan(charger.lat)]


def _scan(file: Any, collector: _Collector) -> None:
    """Nodes are read in a pass of their own, because query results may list them after the ways."""
    kinds, filters = osmium.osm, osmium.filter
    locations = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
    locations.ignore_errors()
    marked = filters.KeyFilter("highway", "crossing", "amenity", *NODE_RULE_KEYS)
    with osmium.io.Reader(file, kinds.NODE) as reader:
        osmium.apply(reader, locations, marked, collector)
    highways, routes = (("highway", name) for name in CLASS_OF_HIGHWAY), (("route", r) for r in CROSSING_KPH)
    roads = filters.TagFilter(CHARGER_TAG, *highways, *routes)
    rules = filters.TagFilter(*(("type", name) for name in RELATION_TYPES))
    roads.enable_for(kinds.WAY)
    rules.enable_for(kinds.RELATION)
    with osmium.io.Reader(file, kinds.WAY | kinds.RELATION) as reader:
        osmium.apply(reader, roads, rules, locations, collector)


def _draft_nodes(file: Any) -> dict[int, tuple[int, int]]:
    """Nodes with the negative ids that editors give, which Osmium's own index drops."""
    nodes: Any = osmium.FileProcessor(file, osmium.osm.NODE)
    return {node.id: (node.location.y, node.location.x) for node in nodes if node.id < 0}


def read_osm(path: Path, encoding: str) -> Network:
    """The roads for cars in an uncompressed file. `encoding` is "pbf" or "osm"."""
    file, found = osmium.io.File(str(path.absolute()), encoding), _Collector()
    try:
        _scan(file, found)
        drafts = _draft_nodes(file) if found.roads.has_drafts() or found.charger_outlines.has_drafts() else {}
    except (RuntimeError, ValueError, IndexError, osmium.InvalidLocationError) as error:
        raise damaged(error) from None
    points = Points(*found.roads.located(drafts))
    chargers = found.placed_chargers(drafts)
    network = join_lines(points, found.tagged, np.array(found.way_ids), found.marks, chargers)
    forbidden, timed, n_unplaced = place_restrictions(network, found.restrictions)
    account = counted(
        ("Kept {}.", len(found.restrictions) - n_unplaced, "turn restriction"),
        ("Kept {}.", len(chargers), "charging station"),
        ("Cut roads at {}.", int(np.isin(found.marks.shut(), network.node_id).sum()), "barrier"),
        ("Cut roads at {} that the file lacks.", len(np.unique(points.id[np.isnan(points.lat)])), "node"),
        ("Dropped {} closed to cars.", found.n_closed, "way"),
        ("Dropped {} whose roads are absent, closed or apart.", n_unplaced, "turn restriction"),
        ("Dropped {} for other vehicles, or for certain dates.", found.n_unbinding, "turn restriction"),
        ("Ignored conditions such as dates or weather on {}.", found.n_unread, "way"),
    )
    return with_restrictions(network, forbidden, timed, [OSM_CREDIT, *account])
