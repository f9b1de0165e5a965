"""A track, laid onto the roads."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from waylore.arrays import Bools, Floats, Ints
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
    """MatchedParts with the same number follow each other without a gap."""

    def heights_m(self, network: Network) -> tuple[Floats, Floats]:
        """The height at which each part begins, and that at which it ends."""
        begin_m, end_m = (network.elevation_m[nodes[self.edges]] for nodes in (network.tail, network.head))
        for part in np.flatnonzero(self.fractions < 1) if network.has_heights else ():
            begin_m[part] = point_at(network, self.edges[part], self.starts[part])[2]
            end_m[part] = point_at(network, self.edges[part], self.starts[part] + self.fractions[part])[2]
        return begin_m, end_m


@dataclass(frozen=True, eq=False)
class Match:
    """A *step* leads from one used fix to the next. Its *legs* are the bits of edges that it covers."""

    network: Network
    rows: Ints
    """The rows of the track that were used."""
    straight_m: Floats
    """Per step, the distance as the crow flies."""
    leg_step: Ints
    leg_edge: Ints
    leg_from_m: Floats
    leg_to_m: Floats

    @cached_property
    def on_road(self) -> Bools:
        """Per step, whether it follows the map's roads."""
        return np.bincount(self.leg_step, minlength=len(self.straight_m)) > 0

    @cached_property
    def road_m(self) -> Floats:
        """Per step, the length of its legs."""
        legs_m = self.leg_to_m - self.leg_from_m
        return np.bincount(self.leg_step, legs_m, len(self.straight_m)).astype(np.float64)

    @cached_property
    def along_m(self) -> Floats:
        """Per used fix, the length of all legs before it."""
        return np.concatenate([[0.0], np.cumsum(self.road_m)])

    @cached_property
    def driven_m(self) -> Floats:
        """Per step, the best guess of the distance driven.

        Where the map lacks a link, the match takes a detour that the vehicle did not. So the roads' length
        is held to the track's, with more slack the further apart the fixes are.
        """
        sparseness = np.interp(self.straight_m, [_DENSE_STEP_M, _SPARSE_STEP_M], [0, 1])
        allowed_m = self.straight_m * (1.03 + 0.5 * sparseness) * self.on_road
        window = (np.cumsum(self.straight_m) // _WINDOW_M).astype(np.int64)
        window = np.cumsum(np.diff(window, prepend=window[0]) > 0)
        held = (np.bincount(window, allowed_m) + 10) / np.maximum(np.bincount(window, self.road_m), 1e-9)
        off_road_m = self.straight_m * (1.03 + 0.2 * sparseness)
        return np.where(self.on_road, self.road_m * np.minimum(held, 1)[window], off_road_m)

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

    def parts(self, steps: Bools | None = None) -> MatchedParts:
        """The legs of these steps (by default all), joined where they continue along one edge."""
        steps = self.on_road if steps is None else steps & self.on_road
        legs_m = self.leg_to_m - self.leg_from_m
        legs = np.flatnonzero(steps[self.leg_step] & (legs_m > 1e-6))
        step, edge = self.leg_step[legs], self.leg_edge[legs]
        from_m, to_m, run = self.leg_from_m[legs], self.leg_to_m[legs], np.cumsum(~steps)[step]
        is_first, is_last = np.ones((2, len(legs)), dtype=np.bool_)
        is_last[:-1] = is_first[1:] = (
            (edge[1:] != edge[:-1]) | (run[1:] != run[:-1]) | (np.abs(from_m[1:] - to_m[:-1]) > 1e-3)
        )
        whole_m = self.network.length_m[edge[is_first]]
        starts, ends = from_m[is_first] / whole_m, np.minimum(to_m[is_last] / whole_m, 1.0)
        return MatchedParts(
            edges=edge[is_first],
            starts=starts,
            fractions=ends - starts,
            begin_m=(np.cumsum(legs_m) - legs_m)[legs[is_first]],
            length_m=(ends - starts) * whole_m,
            first_step=step[is_first],
            piece=np.unique(run[is_first], return_inverse=True)[1],
        )
