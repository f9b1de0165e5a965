"""Map matching: from positions to the edges that were driven."""

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Array, Bools, Floats, Ints
from waylore.checks import numbers
from waylore.errors import InputError
from waylore.roads.geometry import distance_m
from waylore.roads.network import Network
from waylore.roads.segment_index import index_segments
from waylore.telemetry.fixes import fresh_fixes, spaced, steps_m
from waylore.telemetry.match import Match
from waylore.telemetry.road_search import labels_for, match_graph
from waylore.telemetry.trip import TripRejected
from waylore.telemetry.viterbi import CANDIDATES, RADIUS_M, decode, trace_back, trellis_for

SHORTEST_TRIP_M = 30.0
MAX_JUMPS = 200
JUMP_M = 5000.0

_CHANCE_MATCH_M = 300.0


def _is_off_road(road_m: Array, straight_m: Floats, steps_with_legs: Ints) -> Bools:
    """Where a track leaves the roads, its first fixes are still near one. They count as off them too."""
    has_no_legs = np.bincount(steps_with_legs, minlength=len(road_m)) == 0
    lags = has_no_legs | (road_m < 0.6 * straight_m)
    run = np.cumsum(~lags)
    is_off: Bools = lags & np.isin(run, run[has_no_legs])
    return is_off


class Matcher:
    """Lays tracks onto one network. It is not safe to share between threads without a lock."""

    def __init__(self, network: Network) -> None:
        if not network.has_positions:
            raise InputError("This network has no positions on Earth, so no track can be matched to it.")
        self.network = network
        self._index = index_segments(network)
        self._graph = match_graph(network)
        self._work = labels_for(self._graph, 2 * CANDIDATES)

    def match(self, lat: ArrayLike, lon: ArrayLike) -> Match:
        """The likeliest way through these positions, given in the order of time; NaN where there is none.

        It obeys one-way streets, and leaves the roads where the map has none that fit.
        """
        lats, lons = numbers(lat, "lat"), numbers(lon, "lon")
        if lats.ndim != 1 or lats.shape != lons.shape:
            raise InputError(f"lat and lon must be lists of one length, not {lats.shape} and {lons.shape}.")
        if (np.abs(lats) > 90).any() or (np.abs(lons) > 180).any():
            raise InputError("lat must lie within 90 degrees of 0, and lon within 180.")
        rows = fresh_fixes(lats, lons)
        if len(rows) > 1:
            rows = rows[spaced(lats[rows], lons[rows])]
        lats, lons = lats[rows], lons[rows]
        straight_m = steps_m(lats, lons)
        if straight_m.sum() < SHORTEST_TRIP_M:
            raise TripRejected(f"It moves less than {SHORTEST_TRIP_M:g} m.")
        if (jumps := (straight_m > JUMP_M).sum()) > MAX_JUMPS:
            raise TripRejected(f"Its position jumps by over {JUMP_M / 1000:g} km {jumps:,} times.")
        match = self._decoded(rows, lats, lons, straight_m)
        matched_m = match.road_m.sum()
        if matched_m < min(_CHANCE_MATCH_M, match.length_m / 4):
            raise TripRejected(self._why_unmatched(lats, lons))
        return match

    def _decoded(self, rows: Ints, lat: Floats, lon: Floats, straight_m: Floats) -> Match:
        trellis, length_m = trellis_for(len(rows)), self.network.length_m
        last, links = decode(self._index, self._graph, self._work, trellis, lat, lon, straight_m)
        states, step, edge = trace_back(trellis, last, links)
        chosen = np.arange(len(rows)), states
        fix_edge, fix_m = trellis.edge[chosen], trellis.place_m[chosen]
        # A step that starts on another edge than its fix has turned round there.
        turned_m = (1 - fix_m[step] / length_m[fix_edge[step]]) * length_m[edge]
        from_m = np.where(edge == fix_edge[step], fix_m[step], turned_m) * (np.diff(step, prepend=-1) > 0)
        to_m = np.where(np.diff(step, append=len(rows)) > 0, fix_m[step + 1], length_m[edge])
        to_m = np.maximum(to_m, from_m)
        kept = ~_is_off_road(np.bincount(step, to_m - from_m, len(straight_m)), straight_m, step)[step]
        return Match(self.network, rows, straight_m, step[kept], edge[kept], from_m[kept], to_m[kept])

    def _why_unmatched(self, lat: Floats, lon: Floats) -> str:
        south, west, north, east = self._index.boxes[1]

        def outside_m(lat: Floats, lon: Floats) -> float:
            return float(distance_m(lat, lon, np.clip(lat, south, north), np.clip(lon, west, east)).min())

        if (away_m := outside_m(lat, lon)) <= RADIUS_M:
            return "It does not follow the map's roads: it runs off them, or against one-way streets."
        hint = "Are lat and lon swapped?" if outside_m(lon, lat) <= RADIUS_M else "Use a map that covers it."
        return f"It lies {away_m / 1000:,.1f} km outside the map. {hint}"
