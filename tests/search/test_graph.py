import networkx as nx
import numpy as np
import pytest

from waylore.search.graph import depth_first_numbers, neighbours, plain_graph, reachable, strong_parts


@pytest.mark.parametrize("seed", range(30))
def test_walks_agree_with_networkx(seed):
    rng = np.random.default_rng(seed)
    n_nodes = int(rng.integers(1, 50))
    tail, head = rng.integers(n_nodes, size=(2, int(rng.integers(3 * n_nodes))))
    network = nx.DiGraph(zip(tail.tolist(), head.tolist(), strict=True))
    network.add_nodes_from(range(n_nodes))

    part = strong_parts(n_nodes, tail, head)
    found = {frozenset(np.flatnonzero(part == root).tolist()) for root in part}
    assert found == set(map(frozenset, nx.strongly_connected_components(network)))
    assert set(np.flatnonzero(reachable(n_nodes, tail, head, 0))) == nx.descendants(network, 0) | {0}

    links = neighbours(plain_graph(n_nodes, tail, head))
    joined = {(a, b) for edge in network.edges for a, b in (edge, edge[::-1]) if a != b}
    assert list(zip(links.owners, links.others, strict=True)) == sorted(joined)
    assert sorted(depth_first_numbers(links)) == list(range(n_nodes))
