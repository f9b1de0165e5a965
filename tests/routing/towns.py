"""Small networks for tests."""

import numpy as np

import waylore as wl

VAN = wl.Vehicle.preset("van")
BLOCK_DEGREES = 0.001


def two_way(pairs):
    tail, head = np.array(pairs).T
    return {"tail": np.concatenate([tail, head]), "head": np.concatenate([head, tail])}


def grid_town(size, seed=0, hills_m=8.0, **more):
    """Two-way streets about 110 m apart. Every third is a main road, with signals where two meet."""
    rng = np.random.default_rng(seed)
    nodes = np.arange(size * size).reshape(size, size)
    north, east = np.divmod(nodes.ravel(), size)
    pairs = [*zip(nodes[:, :-1].flat, nodes[:, 1:].flat, strict=True)]
    edges = two_way([*pairs, *zip(nodes[:-1].flat, nodes[1:].flat, strict=True)])
    main_row, main_column = north % 3 == 0, east % 3 == 0
    is_main = np.where(
        np.abs(edges["tail"] - edges["head"]) == 1, main_row[edges["tail"]], main_column[edges["tail"]]
    )
    heights_m = None if hills_m is None else hills_m * (np.sin(north / 2 + seed) + np.cos(east / 1.7) + 2)
    return wl.build_network(
        **edges,
        lat=(north + rng.uniform(-0.2, 0.2, size * size)) * BLOCK_DEGREES,
        lon=(east + rng.uniform(-0.2, 0.2, size * size)) * BLOCK_DEGREES,
        elevation_m=heights_m,
        traffic_signal=main_row & main_column,
        highway=np.where(is_main, "secondary", "residential"),
        speed_kph=np.where(is_main, 50, 30),
        **more,
    )
