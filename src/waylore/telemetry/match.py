"""A track, laid onto the roads."""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Bools, Floats, Ints
from waylore.kernels.compiled import kernel
from waylore.roads.geometry import point_at
from waylore.roads.network import Network

_WINDOW_M = 300.0
_DENSE_STEP_M, _SPARSE_STEP_M = 50.0, 350.0


class MatchedParts(NamedTuple):
    """Edges in driving order, each with the share of it that was driven."""

    edges: Ints
    starts: Floats
    fractions: Floats
    begin_m: Floats
    """Where each begins, measured as `Match.along_m` is."""
    length_m: Floats
    first_step: Ints
    piece: Ints
    """Parts with the same number follow each other without a gap."""

    def heights_m(self, network: Network) -> tuple[Floats, Floats]:
        """The height at which each part begins, and that at which it ends."""
        begin_m, end_m = (network.elevation_m[nodes[self.edges]] for nodes in (network.tail, network.head))
        for part in np.flatnonzero(self.fractions < 1) if network.has_heights else ():
            begin_m[part] = point_at(network, self.edges[part], self.starts[part])[2]
            end_m[part] = point_at(network, self.edges[part], self.starts[part] + self.fractions[part])[2]
        return begin_m, end_m


class StepParts(NamedTuple):
    """The bits of edges that the steps cover, in order."""

    step: Ints
    edge: Ints
    from_m: Floats
    to_m: Floats


@kernel
def _joined(
    legs: StepParts, groups: Ints, edge_m: Floats
) -> tuple[Ints, Floats, Floats, Floats, Floats, Ints, Ints]:
    """The columns of `MatchedParts`. A kernel returns a plain tuple several times as fast."""
    edges, first_step, piece = np.empty((3, len(legs.step)), dtype=np.int64)
    from_m, to_m, begin_m = np.empty((3, len(legs.step)))
    run = np.zeros(len(groups), dtype=np.int64)
    for step in range(1, len(groups)):
        run[step] = run[step - 1] + (groups[step] != groups[step - 1])
    count, along_m, last_run, number = 0, 0.0, -1, -1
    for leg in range(len(legs.step)):
        step, leg_m = legs.step[leg], legs.to_m[leg] - legs.from_m[leg]
        if groups[step] and leg_m > 1e-6:
            is_new = run[step] != last_run
            number, last_run = number + is_new, run[step]
            if is_new or edges[count - 1] != legs.edge[leg] or abs(legs.from_m[leg] - to_m[count - 1]) > 1e-3:
                edges[count], first_step[count], piece[count] = legs.edge[leg], step, number
                from_m[count], begin_m[count] = legs.from_m[leg], along_m
                count += 1
            to_m[count - 1] = legs.to_m[leg]
        along_m += leg_m
    whole_m = edge_m[edges[:count]]
    starts = from_m[:count] / whole_m
    shares = np.minimum(to_m[:count] / whole_m, 1.0) - starts
    return (
        edges[:count],
        starts,
        shares,
        begin_m[:count],
        shares * whole_m,
        first_step[:count],
        piece[:count],
    )


@kernel
def driven_steps_m(straight_m: Floats, road_m: Floats, on_road: Bools) -> Floats:
    """Per step, the best guess of the distance driven.

    Where the map lacks a link, the match takes a detour that the vehicle did not. So the roads' length
    is held to the track's, with more slack the further apart the fixes are.
    """
    driven_m = np.empty(len(straight_m))
    first, allowed_m, track_m = 0, 10.0, 0.0
    for step in range(len(straight_m)):
        sparseness = min(max((straight_m[step] - _DENSE_STEP_M) / (_SPARSE_STEP_M - _DENSE_STEP_M), 0.0), 1.0)
        allowed_m += straight_m[step] * (1.03 + 0.5 * sparseness) * on_road[step]
        driven_m[step], track_m = straight_m[step] * (1.03 + 0.2 * sparseness), track_m + straight_m[step]
        is_last = step + 1 == len(straight_m)
        if is_last or (track_m + straight_m[step + 1]) // _WINDOW_M > track_m // _WINDOW_M:
            held = min(allowed_m / max(road_m[first : step + 1].sum(), 1e-9), 1.0)
            for each in range(first, step + 1):
                if on_road[each]:
                    driven_m[each] = road_m[each] * held
            first, allowed_m = step + 1, 10.0
    return driven_m


class Match(NamedTuple):
    """A *step* leads from one used fix to the next."""

    network: Network
    rows: Ints
    """The rows of the track that were used."""
    legs: StepParts
    straight_m: Floats
    """Per step, the distance as the crow flies."""
    on_road: Bools
    road_m: Floats
    """Per step, the length of its legs."""
    driven_m: Floats
    """Per step, the best guess of the distance driven."""
    is_path_known: bool = True

    @property
    def along_m(self) -> Floats:
        """Per used fix, the length of all legs before it."""
        return np.concatenate([[0.0], self.road_m.cumsum()])

    @property
    def length_m(self) -> float:
        """The distance driven, on and off the map's roads."""
        return float(self.driven_m.sum())

    @property
    def matched_share(self) -> float:
        """How much of that follows the map's roads."""
        return float(self.driven_m[self.on_road].sum() / max(self.length_m, 1e-9))

    @property
    def edges(self) -> Ints:
        """The edges in driving order. `parts` tells how much of each, and where the gaps are."""
        return self.parts().edges

    def parts(self, groups: Ints | None = None) -> MatchedParts:
        """The legs, joined where they continue along one edge.

        `groups` gives each step a number. Steps with 0 are left out, and a new number begins a new piece.
        """
        groups = self.on_road.astype(np.int64) if groups is None else groups
        return MatchedParts(*_joined(self.legs, groups, self.network.length_m))
