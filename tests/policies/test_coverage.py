import numpy as np

from waylore.policies.coverage import Coverage


def test_kept_counts_equal_fresh_ones():
    rng = np.random.default_rng(0)
    solutions = [rng.integers(0, 12, rng.integers(0, 6)) for _ in range(9)]
    coverage = Coverage(solutions, 14)
    assert set(np.flatnonzero(coverage.held)) == set(np.concatenate(solutions))
    for _ in range(100):
        wanted = rng.random(14) < rng.random() ** 2
        counts = [wanted[np.unique(items)].sum() for items in solutions]
        assert list(coverage.fullest(wanted)) == [i for i, n in enumerate(counts) if n == max(counts) > 0]
