"""Finding places by a street's name, its number, or the two streets of a junction."""

import difflib
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import get_args

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from waylore.arrays import Floats, Ints
from waylore.roads.geometry import METRES_PER_DEGREE, distance_m, point_at, road_edges
from waylore.roads.network import Network
from waylore.service.street_names import Match, match_of, starts_word, words_of

MOST_PLACES = 20
_MOST_NAMES = 8
_SAME_STREET_M = 300.0
"""Roads of one name are one street across a gap this wide, such as a square or a roundabout."""
_AND = re.compile(r"\s*&\s*|\s+(?:and|at|x)\s+", re.IGNORECASE)
_RANKS = {match: rank for rank, match in enumerate(get_args(Match))}


@dataclass(frozen=True)
class StreetPlace:
    """The middle of a street, or a junction."""

    name: str
    lat: float
    lon: float
    crossing: str
    """The biggest road that meets it, which tells streets of one name apart."""
    match: Match


class StreetIndex:
    def __init__(self, network: Network) -> None:
        self._network, self._roads = network, road_edges(network)
        self._edges: dict[str, list[int]] = defaultdict(list)
        labels = (network.name[self._roads].tolist(), network.ref[self._roads].tolist())
        for edge, name, refs in zip(self._roads.tolist(), *labels, strict=True):
            for label in {name, *map(str.strip, refs.split(";"))} - {""}:
                self._edges[label].append(edge)
        self._words = {name: words_of(name) for name in self._edges}
        self._names_with: dict[str, list[str]] = defaultdict(list)
        self._names_spelt: dict[str, list[str]] = defaultdict(list)
        for name, words in self._words.items():
            self._names_spelt["".join(words)].append(name)
            for word in set(words):
                self._names_with[word].append(name)

    def search(self, text: str, near: tuple[float, float] | None = None) -> list[StreetPlace]:
        """The best matches first and, among the places of equally good ones, the nearest to `near`."""
        matches = self._matches(text)
        places = [] if matches else self._junctions(text)
        for name, match in [] if places else (matches or self._similar(text))[:_MOST_NAMES]:
            places += [self._middle(name, part, match) for part in self._parts(np.array(self._edges[name]))]

        def order(place: StreetPlace) -> tuple[int, float]:
            return _RANKS[place.match], float(distance_m(*near, place.lat, place.lon)) if near else 0.0

        return sorted(places, key=order)[:MOST_PLACES]

    def _matches(self, text: str) -> list[tuple[str, Match]]:
        if not (typed := words_of(text)):
            return []
        longest = max(typed, key=len)
        names = {
            name for word, names in self._names_with.items() if starts_word(longest, word) for name in names
        }
        found = {name: match_of(typed, self._words[name]) for name in names}
        if not any(map(str.isdigit, typed)):  # "Dorfstra" runs on past the end of the word "dorf".
            start = "".join(typed)
            for spelt in filter(lambda each: each.startswith(start), self._names_spelt):
                for name in self._names_spelt[spelt]:
                    found[name] = match_of(typed, self._words[name]) or "start"
        matches = [(name, match) for name, match in found.items() if match]
        return sorted(matches, key=lambda pair: (_RANKS[pair[1]], -len(self._edges[pair[0]]), pair[0]))

    def _similar(self, text: str) -> list[tuple[str, Match]]:
        """Another number is another street, however alike the two look."""
        typed = words_of(text)
        close = difflib.get_close_matches("".join(typed), self._names_spelt, _MOST_NAMES, cutoff=0.8)
        names = (name for spelt in close for name in self._names_spelt[spelt])
        return [(name, "similar") for name in names if {*filter(str.isdigit, self._words[name])} <= {*typed}]

    def _junctions(self, text: str) -> list[StreetPlace]:
        if len(halves := _AND.split(text)) != 2:
            return []
        network, places = self._network, []
        ones, others = (
            [
                (name, match, self._ends(self._edges[name]))
                for name, match in self._matches(half)[:MOST_PLACES]
            ]
            for half in halves
        )
        for one, one_match, one_nodes in ones:
            for other, other_match, other_nodes in others:
                if one == other or not len(nodes := np.intersect1d(one_nodes, other_nodes)):
                    continue
                match = max(one_match, other_match, key=_RANKS.__getitem__)
                for node in nodes[np.unique(self._groups(nodes, []), return_index=True)[1]]:
                    lat, lon = network.lat.item(node), network.lon.item(node)
                    places.append(StreetPlace(f"{one} & {other}", round(lat, 6), round(lon, 6), "", match))
        return places

    def _ends(self, edges: Ints | list[int]) -> Ints:
        return np.concatenate([self._network.tail[edges], self._network.head[edges]])

    def _metres(self, nodes: Ints) -> Floats:
        lat, lon = self._network.lat[nodes], self._network.lon[nodes]
        return METRES_PER_DEGREE * np.column_stack([lat, lon * np.cos(np.radians(lat.mean()))])

    def _groups(self, nodes: Ints, joined: list[Ints]) -> Ints:
        """A label for each node, shared with those near it and with those that `joined` pairs it with."""
        pairs = np.vstack(
            [KDTree(self._metres(nodes)).query_pairs(_SAME_STREET_M, output_type="ndarray"), *joined]
        )
        links = coo_array((np.ones(len(pairs), dtype=bool), pairs.T), shape=(len(nodes), len(nodes)))
        labels: Ints = connected_components(links, directed=False)[1]
        return labels

    def _parts(self, edges: Ints) -> list[Ints]:
        """The roads of one name, as separate streets."""
        ends = self._ends(edges)
        labels = self._groups(ends, [np.arange(len(ends)).reshape(2, -1).T])[: len(edges)]
        return [edges[labels == label] for label in np.unique(labels)]

    def _middle(self, name: str, edges: Ints, match: Match) -> StreetPlace:
        network = self._network
        ends = self._ends(edges)
        middles_m = self._metres(ends).reshape(2, -1, 2).mean(axis=0)
        edge = edges.item(np.argmin(np.hypot(*(middles_m - middles_m.mean(axis=0)).T)))
        lat, lon = point_at(network, edge, 0.5)[:2].tolist()
        is_end = np.zeros(network.n_nodes, dtype=bool)
        is_end[ends] = True
        meeting = np.flatnonzero(is_end[network.tail] | is_end[network.head])
        meeting = meeting[~np.isin(network.name[meeting], ["", name, network.name[edge]])]
        away_m = distance_m(lat, lon, network.lat[network.tail[meeting]], network.lon[network.tail[meeting]])
        biggest = meeting[np.lexsort((away_m, network.road_class[meeting]))[:1]]
        return StreetPlace(name, round(lat, 6), round(lon, 6), "".join(network.name[biggest]), match)
