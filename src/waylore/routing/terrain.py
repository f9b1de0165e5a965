"""Hills that a map without heights hides, found from what the roads cost.

A climb makes one direction dearer and the other cheaper, and nearby roads share it. So the offsets of the
driven edges are fitted by differences of a smooth height field, which then speaks for the undriven ones.
"""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.beliefs.pooled.posterior import EVIDENCE, LAST_MISS, N_OFFSET_SHAPES, OFFSET, SHIFT, Posterior
from waylore.roads.geometry import METRES_PER_DEGREE
from waylore.roads.network import Network

if TYPE_CHECKING:
    from scipy.sparse import csr_array

GRIDS = ((300.0, 3.5), (1200.0, 7.0))
"""Each grid's spacing in metres, and its heights' prior deviation in the model's units: about 8 and 16 m."""
LEAST_TWO_WAY_EDGES = 40
LEAST_SCORE = 2.0


class Terrain:
    def __init__(self, network: Network) -> None:
        self._network = network

    def survey(self, posterior: Posterior, hills: Floats) -> Floats:
        """Fit the hills anew, given each edge's share of the former ones, and move the offsets' priors."""
        tails = posterior.rows[:, posterior.effects.shape[1] :]
        unlearned = 1 / (1 + np.maximum(tails[:, EVIDENCE], 0.0, dtype=np.float64))
        # A total over many edges moves them all alike, and would draw hills that are not there.
        seen = np.flatnonzero((unlearned < 0.98) & (posterior.items[:, LAST_MISS] != 0))
        evidence, variance = hills.copy(), np.full(len(hills), np.inf)
        evidence[seen] += posterior.items[seen, SHIFT] / (1 - unlearned[seen])
        prior = tails[seen, :N_OFFSET_SHAPES] @ posterior.state[:N_OFFSET_SHAPES]
        variance[seen] = prior / (1 - unlearned[seen])
        fitted = self._offsets(evidence, variance)
        # An edge follows as far as its samples have not overruled the prior.
        posterior.rows[:, OFFSET] += unlearned * (fitted - hills)
        posterior.items[:, SHIFT] -= (1 - unlearned) * (fitted - hills)
        return fitted

    def _offsets(self, evidence: Floats, variance: Floats) -> Floats:
        """Each edge's share of a height field, given noisy offsets. Unseen edges have infinite variance."""
        seen = np.flatnonzero(variance < np.inf)
        scores = evidence / np.sqrt(variance)
        hilliness = self._hilliness(scores, seen, variance)
        if not hilliness:
            return np.zeros(len(evidence))
        from scipy.sparse import diags_array
        from scipy.sparse.linalg import lsqr

        scale = min(4 * hilliness, 1) ** 0.5
        weighted = diags_array(scale * variance[seen] ** -0.5) @ self._rises[seen]
        heights = lsqr(weighted, scores[seen], damp=1.0, atol=1e-4, btol=1e-4)[0]
        offsets: Floats = self._rises @ (scale * heights)
        return offsets

    def _hilliness(self, scores: Floats, seen: Ints, variance: Floats) -> float:
        """Only hills set the two directions of a road against each other. Zero where chance could have."""
        reverse = self._network.reverse[seen]
        two_way = (reverse >= 0) & (variance[reverse] < np.inf)
        there, back = scores[seen[two_way]], scores[reverse[two_way]]
        if len(there) < LEAST_TWO_WAY_EDGES:
            return 0.0
        opposed = -there * back
        by_chance = np.sqrt(2 * opposed @ opposed)  # Each road is in the sum twice.
        return float(opposed.sum() / (there @ there)) if opposed.sum() > LEAST_SCORE * by_chance else 0.0

    @cached_property
    def _rises(self) -> "csr_array":
        """How much each edge rises with each grid point's height, in units of that height's deviation."""
        from scipy.sparse import csr_array, hstack

        network = self._network
        place_m = METRES_PER_DEGREE * np.stack(
            [network.lat, network.lon * np.cos(np.radians(network.lat[0]))]
        )
        corners = np.array([[0, 0, 1, 1], [0, 1, 0, 1]])[:, :, None]
        grids = []
        for spacing_m, sd in GRIDS:
            cell, inside = np.divmod(place_m[:, None] / spacing_m, 1)
            weights = np.abs(1 - corners - inside).prod(axis=0) * sd
            north, east = cell + corners
            points = np.unique(north.ravel() * 2**20 + east.ravel(), return_inverse=True)[1]
            heights = csr_array((weights.ravel(), (np.tile(np.arange(network.n_nodes), 4), points)))
            grids.append(heights[network.head] - heights[network.tail])
        return hstack(grids, format="csr")
