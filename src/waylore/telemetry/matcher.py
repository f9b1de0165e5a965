"""Map matching: from positions to the edges that were driven."""

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Bools, Floats, Ints
from waylore.checks import numbers
from waylore.errors import InputError
from waylore.kernels.compiled import kernel, lean_kernel
from waylore.roads.geometry import distance_m
from waylore.roads.network import Network
from waylore.roads.segment_index import index_segments
from waylore.telemetry.fixes import fresh_fixes, spaced, steps_m
from waylore.telemetry.match import Match, StepParts, driven_steps_m
from waylore.telemetry.road_search import labels_for, match_graph
from waylore.telemetry.trip import Cause, TripRejected
from waylore.telemetry.viterbi import CANDIDATES, RADIUS_M, Trellis, decode, trace_back

SHORTEST_TRIP_M = 30.0
MAX_JUMPS = 200
JUMP_M = 5000.0

_CHANCE_MATCH_M = 300.0


@kernel
def _legs(
    trellis: Trellis, last: int, links: Ints, edge_m: Floats, straight_m: Floats
) -> tuple[Ints, Ints, Floats, Floats, Bools, Floats, Floats]:
    """The likeliest way, less the fixes that are still near a road when the track leaves the roads.

    It returns the columns of `StepParts`, and then `on_road`, `road_m` and `driven_m` of `Match`.
    """
    states, step, edge = trace_back(trellis, last, links)
    from_m, to_m = np.zeros(len(step)), edge_m[edge]
    road_m, has_legs = np.zeros(len(straight_m)), np.zeros(len(straight_m), dtype=np.bool_)
    for leg, fix in enumerate(step):
        if not has_legs[fix]:
            fix_edge, from_m[leg] = trellis.edge[fix, states[fix]], trellis.place_m[fix, states[fix]]
            if edge[leg] != fix_edge:  # It has turned round there.
                from_m[leg] = (1 - from_m[leg] / edge_m[fix_edge]) * edge_m[edge[leg]]
        if leg + 1 == len(step) or step[leg + 1] != fix:
            to_m[leg] = trellis.place_m[fix + 1, states[fix + 1]]
        to_m[leg], has_legs[fix] = max(to_m[leg], from_m[leg]), True
        road_m[fix] += to_m[leg] - from_m[leg]
    lags = road_m < 0.6 * straight_m
    for fix in range(1, len(lags)):
        has_legs[fix] &= has_legs[fix - 1] or not lags[fix]
    for fix in range(len(lags) - 2, -1, -1):
        has_legs[fix] &= has_legs[fix + 1] or not lags[fix]
    count = 0
    for leg, fix in enumerate(step):
        if has_legs[fix]:
            step[count], edge[count], from_m[count], to_m[count] = fix, edge[leg], from_m[leg], to_m[leg]
            count += 1
        else:
            road_m[fix] = 0.0
    driven_m = driven_steps_m(straight_m, road_m, has_legs)
    return step[:count], edge[:count], from_m[:count], to_m[:count], has_legs, road_m, driven_m


@kernel
def _used_fixes(lat: Floats, lon: Floats, rows: Ints) -> tuple[Ints, Floats, Floats, Floats, float, int]:
    """Their rows and positions, the steps between them, the sum of those, and how many are jumps."""
    rows = rows[spaced(lat[rows], lon[rows])] if len(rows) > 1 else rows
    lat, lon = lat[rows], lon[rows]
    straight_m, track_m, jumps = steps_m(lat, lon), 0.0, 0
    for step_m in straight_m:
        track_m, jumps = track_m + step_m, jumps + (step_m > JUMP_M)
    return rows, lat, lon, straight_m, track_m, jumps


@lean_kernel
def _is_on_earth(lat: Floats, lon: Floats) -> bool:
    is_on_earth = True
    for row in range(len(lat)):
        is_on_earth &= not (abs(lat[row]) > 90 or abs(lon[row]) > 180)
    return is_on_earth


class Matcher:
    """Lays tracks onto one network. It is not safe to share between threads without a lock."""

    def __init__(self, network: Network) -> None:
        if not network.has_positions:
            raise InputError("This network has no positions on Earth, so no track can be matched to it.")
        self.network = network
        self.index = index_segments(network)
        self.graph = match_graph(network)
        self.labels = labels_for(self.graph, 2 * CANDIDATES)

    def match(self, lat: ArrayLike, lon: ArrayLike) -> Match:
        """The likeliest way through these positions, given in the order of time; NaN where there is none.

        It obeys one-way streets, and leaves the roads where the map has none that fit.
        """
        lats, lons = numbers(lat, "lat"), numbers(lon, "lon")
        if lats.ndim != 1 or lats.shape != lons.shape:
            raise InputError(f"lat and lon must be lists of one length, not {lats.shape} and {lons.shape}.")
        if not _is_on_earth(lats, lons):
            raise InputError("lat must lie within 90 degrees of 0, and lon within 180.")
        rows, lats, lons, straight_m, track_m, jumps = _used_fixes(lats, lons, fresh_fixes(lats, lons))
        if track_m < SHORTEST_TRIP_M:
            raise TripRejected(f"It moves less than {SHORTEST_TRIP_M:g} m.", Cause.NO_MOVEMENT)
        if jumps > MAX_JUMPS:
            raise TripRejected(f"Its position jumps by over {JUMP_M / 1000:g} km {jumps:,} times.")
        decoded = decode(self.index, self.graph, self.labels, lats, lons, straight_m, track_m)
        found = _legs(*decoded, self.network.length_m, straight_m)
        match = Match(self.network, rows, StepParts(*found[:4]), straight_m, *found[4:])
        if (matched_m := match.road_m.sum()) < _CHANCE_MATCH_M and matched_m < match.length_m / 4:
            raise self.why_unmatched(lats, lons)
        return match

    def why_unmatched(self, lat: Floats, lon: Floats) -> TripRejected:
        south, west, north, east = self.index.boxes[1]

        def outside_m(lat: Floats, lon: Floats) -> float:
            return float(distance_m(lat, lon, np.clip(lat, south, north), np.clip(lon, west, east)).min())

        if (away_m := outside_m(lat, lon)) <= RADIUS_M:
            reason = "It does not follow the map's roads: it runs off them, or against one-way streets."
            return TripRejected(reason, Cause.OFF_ROAD)
        hint = "Are lat and lon swapped?" if outside_m(lon, lat) <= RADIUS_M else "Use a map that covers it."
        return TripRejected(f"It lies {away_m / 1000:,.1f} km outside the map. {hint}", Cause.OUTSIDE_MAP)
