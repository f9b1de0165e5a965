import math
from itertools import product

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

import waylore as wl
from waylore.problems.bottleneck_path import BottleneckPath
from waylore.problems.expected_bottleneck_path import ExpectedBottleneckPath, SearchLimitWarning
from waylore.problems.gaussian_maximum import bottleneck_probabilities, expected_maximum

TARGET = 6


def random_graph(rng, n_edges=16):
    """Cycles, loops and parallel edges, with one path planted from node 0 to the target."""
    tail, head = rng.integers(0, TARGET + 1, (2, n_edges))
    tail[:3], head[:3] = [0, 2, 4], [2, 4, TARGET]
    return tail, head


def steps(tail, head, directed, node):
    yield from ((edge, head[edge]) for edge in np.flatnonzero(tail == node))
    yield from ((edge, tail[edge]) for edge in np.flatnonzero((head == node) & (not directed)))


def simple_paths(tail, head, directed, start=0, end=TARGET, seen=()):
    if start == end:
        return [[]]
    return [
        [edge, *rest]
        for edge, there in steps(tail, head, directed, start)
        if there not in (*seen, start)
        for rest in simple_paths(tail, head, directed, there, end, (*seen, start))
    ]


def walks_over(tail, head, directed, edge):
    ends = tail[edge], head[edge]
    return [
        [*before, edge, *after]
        for enter, leave in ([ends] if directed else [ends, ends[::-1]])
        for before, after in product(
            simple_paths(tail, head, directed, 0, enter), simple_paths(tail, head, directed, leave)
        )
    ]


def grid(side):
    nodes = np.arange(side * side).reshape(side, side)
    return (
        np.concatenate([nodes[:, :-1].ravel(), nodes[:-1].ravel()]),
        np.concatenate([nodes[:, 1:].ravel(), nodes[1:].ravel()]),
    )


@pytest.mark.parametrize("directed", [True, False])
def test_bottleneck_is_the_shortest_of_the_best_paths(directed):
    rng = np.random.default_rng(0)
    for _ in range(100):
        tail, head = random_graph(rng)
        costs = rng.integers(-4, 4, len(tail)).astype(float)
        paths = simple_paths(tail, head, directed)
        problem = BottleneckPath(tail, head, 0, TARGET, directed)
        found = problem.solve(costs)
        assert list(found) in paths
        assert (problem.value(found, costs), len(found)) == min((costs[p].max(), len(p)) for p in paths)
        assert costs[problem.widest(costs)].min() == max(costs[p].min() for p in paths)


def test_undirected_bottleneck_is_that_of_the_minimum_spanning_tree():
    tail, head = grid(20)
    costs = np.random.default_rng(1).uniform(1, 2, len(tail))
    weights = np.zeros((400, 400))
    weights[tail, head] = costs
    tree = minimum_spanning_tree(weights).toarray()
    parents = breadth_first_order(tree, 399, directed=False)[1]
    node, largest = 0, 0
    while node != 399:
        node, largest = parents[node], max(largest, (tree + tree.T)[node, parents[node]])
    assert costs[BottleneckPath(tail, head, 0, 399, directed=False).solve(costs)].max() == largest


def test_lengths_break_ties():
    problem = BottleneckPath([0, 1, 1, 3], [1, 2, 3, 2], 0, 2, lengths=[1, 9, 2, 2])
    assert list(problem.solve([5, 1, 1, 1])) == [0, 2, 3]


@pytest.mark.parametrize("make", [BottleneckPath, lambda *graph: ExpectedBottleneckPath(*graph, 1.0)])
def test_no_route_and_no_distance(make):
    with pytest.raises(wl.NoRoute):
        make([0, 2], [1, 1], 0, 2).solve([1, 1])
    assert len(make([0, 1], [1, 0], 0, 0).solve([1, 1])) == 0


@pytest.mark.parametrize("scales", [[1.0], [1e-3, 0.1, 1, 30]])
def test_expected_maximum_matches_scipy(scales):
    rng = np.random.default_rng(2)
    for size in (1, 2, 5, 60):
        mean, sd = rng.normal(size=size), rng.choice(scales, size)
        low, high = (mean - 9 * sd).max(), (mean + 9 * sd).max()
        breaks = low + (high - low) * np.logspace(-6, 0, 12)[:-1]
        area = integrate.quad(
            lambda x, mean=mean, sd=sd: 1 - stats.norm.cdf(x, mean, sd).prod(), low, high, points=breaks
        )
        assert expected_maximum(mean, sd) == pytest.approx(low + area[0], abs=1e-7)


def test_maximum_in_closed_form():
    assert expected_maximum([3, 3], 2) == pytest.approx(3 + 2 / math.sqrt(math.pi), abs=1e-10)
    assert expected_maximum([0, 0], [0, 1]) == pytest.approx(stats.norm.pdf(0), abs=1e-10)
    assert expected_maximum([-2, -1], 0) == -1
    assert bottleneck_probabilities([1, 0], [3, 4])[0] == pytest.approx(stats.norm.cdf(0.2), abs=1e-9)
    assert bottleneck_probabilities([0, 0, 0], [0, 0, 1]) == pytest.approx([0.25, 0.25, 0.5], abs=1e-6)
    assert list(bottleneck_probabilities([2, 1, 2], 0)) == [0.5, 0, 0.5]


def test_bottleneck_probabilities_match_sampling():
    rng = np.random.default_rng(3)
    mean, sd = rng.normal(size=8), rng.uniform(0, 2, 8)
    wins = np.bincount(rng.normal(mean, sd, (200_000, 8)).argmax(axis=1), minlength=8) / 200_000
    problem = ExpectedBottleneckPath(np.arange(8), np.arange(1, 9), 0, 8, sd)
    assert problem.bottleneck_probabilities(np.arange(8), mean) == pytest.approx(wins, abs=0.004)


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("scales", [[1.0], [0.3, 1, 3], [0, 1e-4, 0.5, 5]])
def test_expected_bottleneck_matches_enumeration_and_obeys_the_bound(directed, scales):
    rng = np.random.default_rng(4)
    improved = 0
    for _ in range(40):
        tail, head = random_graph(rng)
        means, sd = rng.normal(size=len(tail)), rng.choice(scales, len(tail))
        problem = ExpectedBottleneckPath(tail, head, 0, TARGET, sd, directed)
        paths = simple_paths(tail, head, directed)
        values = [expected_maximum(means[p], sd[p]) for p in paths]
        found = problem.search(means)
        assert list(found.items) in paths
        assert (found.value, found.gap) == (pytest.approx(min(values), abs=1e-7), 0)
        for path, value in zip(paths, values, strict=True):
            assert -1e-9 <= value - means[path].max() <= problem.approximation_bound(len(path)) + 1e-9
        rough = BottleneckPath(tail, head, 0, TARGET, directed).solve(means)
        loss = problem.value(rough, means) - found.value
        assert loss <= problem.approximation_bound(len(rough)) + 1e-9 <= problem.approximation_bound() + 1e-9
        improved += loss > 1e-6
    assert improved


def test_work_limit_reports_a_true_gap():
    tail, head = grid(8)
    rng = np.random.default_rng(5)
    beaten = 0
    for _ in range(30):
        sd = rng.uniform(0.2, 2, len(tail))
        means = rng.normal(-1.5 * sd, 0.3)
        exact = ExpectedBottleneckPath(tail, head, 0, 63, sd, directed=False).search(means)
        hasty = ExpectedBottleneckPath(tail, head, 0, 63, sd, directed=False, work_limit=1)
        found = hasty.search(means)
        assert exact.gap == 0
        assert found.lower_bound - 1e-9 <= exact.value <= found.value + 1e-9
        assert hasty.largest_gap == found.gap
        beaten += exact.value < found.value - 1e-6
        if found.gap:
            with pytest.warns(SearchLimitWarning, match="work_limit"):
                hasty.solve(means)
    assert beaten


@pytest.mark.parametrize("directed", [True, False])
def test_best_walk_over_an_edge(directed):
    rng = np.random.default_rng(6)
    for _ in range(8):
        tail, head = random_graph(rng, 10)
        means = rng.normal(size=10)
        for problem in (
            BottleneckPath(tail, head, 0, TARGET, directed),
            ExpectedBottleneckPath(tail, head, 0, TARGET, rng.uniform(0, 2, 10), directed),
        ):
            usable = problem.usable_items()
            assert set(np.concatenate(simple_paths(tail, head, directed))) <= set(usable)
            for edge in usable:
                walks, found = walks_over(tail, head, directed, edge), problem.solve_containing(edge, means)
                assert list(found) in walks
                best = min(problem.value(np.array(walk), means) for walk in walks)
                assert problem.value(found, means) == pytest.approx(best, abs=1e-7)


@pytest.mark.parametrize("policy", ["greedy", "epsilon-greedy", "thompson", "bayes-ucb"])
@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("exact", [True, False])
def test_thesis_policies_learn_bottlenecks(policy, directed, exact):
    graph = [0, 1, 0, 2, 1, 2], [1, 3, 2, 3, 2, 1], 0, 3
    problem = ExpectedBottleneckPath(*graph, 0.3, directed) if exact else BottleneckPath(*graph, directed)
    means, rng = np.array([-1.0, 2, -2, -2, 3, 3]), np.random.default_rng(7)
    learner = wl.Learner(problem, wl.Gaussian(np.full(6, -3), 3, 0.3), policy, seed=0)
    right = 0
    for _ in range(100):
        decision = learner.ask()
        learner.tell(decision, rng.normal(means[decision.items], 0.3))
        right += list(decision.items) == [2, 3]
    assert right >= 80


@pytest.mark.parametrize(
    "make", [BottleneckPath, lambda *graph, **more: ExpectedBottleneckPath(*graph, 1, **more)]
)
def test_steering_is_checked_and_never_goes_past_the_target(make):
    ring = [0, 1, 2], [1, 2, 0]
    assert not len(make(*ring, 0, 0).usable_items())
    problem = make([0, 1, 2], [1, 2, 3], 0, 2, directed=False)
    assert problem.usable_items().tolist() == [0, 1]
    assert problem.solve_containing(1, [1, 2, 3]).tolist() == [0, 1]
    assert problem.value([0], [1, 2, 3]) == pytest.approx(1)
    for item, costs in (-1, [1, 2, 3]), (3, [1, 2, 3]), (0, [1]):
        with pytest.raises(wl.InputError):
            problem.solve_containing(item, costs)
