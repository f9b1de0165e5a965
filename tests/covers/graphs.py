"""Graphs whose covers are known, each as a problem and its means."""

import numpy as np

from waylore.problems.shortest_path import ShortestPath


def from_arcs(arcs, source, target):
    tails, heads, means = zip(*arcs, strict=True)
    number = {node: index for index, node in enumerate(dict.fromkeys(tails + heads))}
    ends = [[number[node] for node in nodes] for nodes in (tails, heads)]
    return ShortestPath(*ends, number[source], number[target]), np.array(means, dtype=float)


def example_1(k):
    arcs = [((i, i), (i + 1, i + 1), 0.03) for i in range(k)]
    for i in range(k):
        for j in range(i, k):
            arcs += [((i, j), (i, j + 1), 0.1), ((i, j + 1), (i + 1, j + 1), 0.1)]
    return from_arcs(arcs, (0, 0), (k, k))


def example_2(k=20, c=0.1, e=0.01, m=0.4):
    arcs = [("s", "t", c), ("s", "a", (c + e) / 2), ("b", "t", (c + e) / 2), ("a", "b", e)]
    for detour in range(k):
        arcs += [("a", detour, m), (detour, "b", m)]
    return from_arcs(arcs, "s", "t")


def twin_layers(count):
    layers = [["s"], *([(layer, 0), (layer, 1)] for layer in range(count)), ["t"]]
    arcs = [(u, v, 0.2 / (count + 1)) for i in range(count + 1) for u in layers[i] for v in layers[i + 1]]
    return from_arcs([("s", "t", 0.1), *arcs], "s", "t")


def loop_trap():
    """A flow would try s-a and b-t by the walk s-a-s-t-b-t, which is no path."""
    arcs = [
        ("s", "t", 1),
        ("s", "a", 0.6),
        ("a", "b", 5),
        ("b", "t", 0.6),
        ("a", "s", 0.01),
        ("t", "b", 0.01),
    ]
    return from_arcs(arcs, "s", "t")


def side_loops():
    """The same trap with loops that touch neither end, so that no edge can be ruled out beforehand."""
    arcs = [("s", "t", 1), ("s", "a", 0.6), ("a", "b", 5), ("b", "t", 0.6)]
    arcs = [("start", "s", 0), *arcs, ("a", "s", 0.01), ("t", "b", 0.01), ("t", "end", 0)]
    return from_arcs(arcs, "start", "end")
