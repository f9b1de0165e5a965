"""Hills that a map without heights hides, found from what the roads cost.

A climb makes one direction dearer and the other cheaper, and nearby roads share it. So the offsets of the
driven edges are fitted by differences of a smooth height field, which then speaks for the undriven ones.
"""

import numpy as np

from waylore.arrays import Floats
from waylore.roads.geometry import METRES_PER_DEGREE
from waylore.roads.network import Network

GRIDS = ((300.0, 3.5), (1200.0, 7.0))
"""Each grid's spacing in metres, and its heights' prior deviation in the model's units: about 8 and 16 m."""
LEAST_TWO_WAY_EDGES = 40


def terrain_offsets(network: Network, evidence: Floats, variance: Floats) -> Floats:
    """Each edge's share of a height field, given noisy offsets. An infinite variance marks an unseen edge."""
    from scipy.sparse import csr_array, diags_array, hstack
    from scipy.sparse.linalg import lsqr

    seen = np.isfinite(variance)
    scores = evidence / np.sqrt(variance)
    two_way = np.flatnonzero(seen & (network.reverse >= 0) & seen[network.reverse])
    if len(two_way) < LEAST_TWO_WAY_EDGES or not scores[two_way].any():
        return np.zeros(network.n_edges)
    # Only hills set the two directions of a road against each other. A level town gets no field.
    hilliness = -(scores[two_way] @ scores[network.reverse[two_way]]) / (scores[two_way] @ scores[two_way])
    if hilliness <= 0:
        return np.zeros(network.n_edges)

    place_m = METRES_PER_DEGREE * np.stack([network.lat, network.lon * np.cos(np.radians(network.lat[0]))])
    corners = np.array([[0, 0, 1, 1], [0, 1, 0, 1]])[:, :, None]
    grids = []
    for spacing_m, sd in GRIDS:
        cell, inside = np.divmod(place_m[:, None] / spacing_m, 1)
        weights = np.abs(1 - corners - inside).prod(axis=0) * sd * min(4 * hilliness, 1) ** 0.5
        north, east = cell + corners
        points = np.unique(north.ravel() * 2**20 + east.ravel(), return_inverse=True)[1]
        heights = csr_array((weights.ravel(), (np.tile(np.arange(network.n_nodes), 4), points)))
        grids.append(heights[network.head] - heights[network.tail])
    rises = hstack(grids, format="csr")
    weighted = diags_array(variance[seen] ** -0.5) @ rises[np.flatnonzero(seen)]
    offsets: Floats = rises @ lsqr(weighted, scores[seen], damp=1.0, atol=1e-4, btol=1e-4)[0]
    return offsets
