import numpy as np

from waylore.draws import AT_MEAN, FixedCosts
from waylore.search.bottleneck import bottleneck_path
from waylore.search.finder import PathFinder
from waylore.search.graph import plain_graph


def test_places_inside_items_agree_with_trying_every_level():
    rng = np.random.default_rng(0)
    twin = np.array([1, 0, 3, 2, 5, 4, *[-1] * 6])
    for _ in range(400):
        tail, head = rng.integers(0, 6, (2, 12))
        tail[1:6:2], head[1:6:2] = head[0:6:2], tail[0:6:2]
        finder = PathFinder(plain_graph(6, tail, head, twin))
        costs, ties = rng.normal(size=12), rng.uniform(1, 2, 12)
        costs[rng.integers(12)] = np.inf
        origin, destination = ((int(t), rng.uniform() if t >= 6 else 0.0) for t in rng.integers(0, 18, 2))
        expected = [], np.inf
        for level in [*np.sort(costs)[-2::-1], -np.inf]:
            table = FixedCosts(np.where(costs <= level, ties, np.inf))
            items, _, _, total = finder.path(table, AT_MEAN, origin, destination)
            if total < np.inf:
                expected = list(items), level
        items, _, _, level = bottleneck_path(finder, costs, ties, origin, destination)
        assert (list(items), level) == expected
