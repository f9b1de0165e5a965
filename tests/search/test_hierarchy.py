import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from tests.search.cases import grid_graph, random_graph
from waylore.errors import InputError
from waylore.search import hierarchy as hierarchy_module
from waylore.search import table
from waylore.search.dissection import dissection_order
from waylore.search.graph import group_by
from waylore.search.hierarchy import contract
from waylore.search.metric import customise_bounds, customise_totals
from waylore.search.potentials import aim, make_potentials, potential
from waylore.search.rows import TOTALS, as_rows


def turns_of(graph, rng, share=0.9):
    """The line graph, with some turns forbidden."""
    meet = graph.arc_head[:, None] == graph.arc_tail
    before, onto = np.nonzero(meet & (rng.random(meet.shape) < share))
    return group_by(before, len(meet))[0], onto


def order_of(graph):
    return dissection_order(graph.n_states, graph.arc_tail, graph.arc_head)


def random_hierarchy(rng):
    graph = grid_graph(9) if rng.random() < 0.2 else random_graph(rng, int(rng.integers(2, 90)))
    first, onto = turns_of(graph, rng)
    order = order_of(graph) if rng.random() < 0.8 else rng.permutation(len(first) - 1)
    assert sorted(order) == list(range(len(first) - 1))
    return first, onto, contract(first, onto, order)


def random_weights(rng, count):
    weights = rng.lognormal(rng.uniform(-9, 9), rng.uniform(0, 2), count)
    if rng.random() < 0.3:
        weights = rng.integers(3, size=count).astype(float)
    for special in (0.0, np.inf):
        weights[rng.random(count) < rng.choice([0, 0.1])] = special
    return weights


def all_distances(first, onto, weights, **options):
    return dijkstra(csr_array((weights, onto, first), shape=(len(first) - 1,) * 2), **options)


@pytest.mark.parametrize("seed", range(25))
def test_potentials_are_just_below_the_distances_that_scipy_finds(seed):
    rng = np.random.default_rng(seed)
    first, onto, hierarchy = random_hierarchy(rng)
    size, width, potentials = len(first) - 1, 1 + seed % 4, make_potentials(hierarchy)
    for _ in range(2):
        weights = np.column_stack([random_weights(rng, len(onto)) for _ in range(width)])
        metric = customise_bounds(hierarchy, weights)
        distances = np.stack([all_distances(first, onto, column.copy()) for column in weights.T], axis=-1)
        for n_targets in (1, 3, 0, 2):
            targets = rng.integers(size, size=n_targets)
            initial = rng.choice([0.0, 0.3, 7.0, np.inf], (n_targets, width))
            aim(metric, potentials, targets, initial)
            asked = rng.integers(size, size=30)
            found = np.array([potential(metric, potentials, vertex)[:width] for vertex in asked])
            exact = (distances[asked][:, targets] + initial).min(axis=1, initial=np.inf)
            assert np.all(found <= exact)
            assert np.all(found >= exact * (1 - 1e-4))


def random_places(rng, size, count):
    first = np.cumsum([0, *rng.integers(4, size=count)])
    return first, rng.integers(size, size=first[-1]), rng.random((first[-1], 3))


@pytest.mark.parametrize("seed", range(15))
def test_a_table_holds_what_the_cheapest_paths_add_up_to(seed, monkeypatch):
    monkeypatch.setattr(table, "_CELLS_PER_BLOCK", 20)
    rng = np.random.default_rng(seed)
    first, onto, hierarchy = random_hierarchy(rng)
    values = np.column_stack([rng.lognormal(size=len(onto)), rng.normal(size=(len(onto), 2))])
    values[rng.random(len(onto)) < 0.05] = np.inf
    distance, previous = all_distances(first, onto, values[:, 0].copy(), return_predecessors=True)

    def along(start, end):
        if start == end or distance[start, end] == np.inf:
            return np.full(3, distance[start, end])
        before = previous[start, end]
        return along(start, before) + values[first[before] + onto[first[before] :].tolist().index(end)]

    places = [random_places(rng, len(first) - 1, count) for count in (7, 9)]
    seeds = [table.SeedSets(*place[:2], as_rows(place[2], TOTALS)) for place in places]
    found = np.full((7, 9, 4), np.nan)
    for rows, block in table.table_blocks(customise_totals(hierarchy, as_rows(values, TOTALS)), *seeds):
        found[rows] = block
    (leave, starts, before), (arrive, ends, after) = places
    for row, column in np.ndindex(7, 9):
        ways = [
            before[start] + along(starts[start], ends[end]) + after[end]
            for start in range(leave[row], leave[row + 1])
            for end in range(arrive[column], arrive[column + 1])
        ]
        best = min(ways, key=lambda way: way[0], default=np.full(3, np.inf))
        assert found[row, column, :3] == pytest.approx(best, abs=1e-4)


def test_the_order_cuts_a_grid_about_as_well_as_straight_lines_do():
    side = 32
    graph = grid_graph(side)
    first, onto = turns_of(graph, np.random.default_rng(0), share=1)
    # Halving along rows and columns in turn: the cut between k - 1 and k is as high as k's last set bit.
    far_end = np.maximum(graph.arc_tail, graph.arc_head)
    upright = abs(graph.arc_tail - graph.arc_head) == side
    line = np.where(upright, far_end // side, far_end % side)
    by_hand = np.lexsort([graph.arc_tail < graph.arc_head, upright, line & -line])
    assert (
        contract(first, onto, order_of(graph)).n_triangles < 1.3 * contract(first, onto, by_hand).n_triangles
    )


def test_a_graph_without_arcs():
    none = np.empty(0, dtype=np.int64)
    hierarchy = contract(np.zeros(1, dtype=np.int64), none, dissection_order(3, none, none))
    assert len(customise_bounds(hierarchy, np.empty((0, 2))).up_rows) == 0


def test_a_graph_that_needs_too_many_shortcuts_is_refused(monkeypatch):
    monkeypatch.setattr(hierarchy_module, "MAX_ARCS", 1000)
    graph = grid_graph(12)
    with pytest.raises(InputError, match="too tangled"):
        contract(*turns_of(graph, np.random.default_rng(0)), order_of(graph))
