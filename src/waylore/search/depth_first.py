"""Tarjan's depth-first walk. It spares a router the import of SciPy, which outlasts its whole set-up."""

import numpy as np

from waylore.arrays import Ints
from waylore.kernels.compiled import lean_kernel


def walk(first: Ints, others: Ints, roots: Ints) -> tuple[Ints, Ints]:
    """Per node, its place in the order of visits and the root of its strong part; -1 if never reached."""
    number, part, *spare = (np.full(len(first) - 1, -1) for _ in range(5))
    _tarjan(first, others, first.copy(), roots, number, part, *spare)
    return number, part


@lean_kernel
def _tarjan(
    first: Ints,
    others: Ints,
    cursor: Ints,
    roots: Ints,
    number: Ints,
    part: Ints,
    low: Ints,
    parent: Ints,
    stack: Ints,
) -> None:
    count = height = 0
    for root in roots:
        node = root if number[root] < 0 else -1
        while node >= 0:
            if number[node] < 0:
                number[node] = low[node] = count
                stack[height] = node
                count, height = count + 1, height + 1
            if cursor[node] < first[node + 1]:
                other = others[cursor[node]]
                if number[other] < 0:
                    parent[other], node = node, other  # This link is read again on the way back.
                    continue
                if part[other] < 0:
                    low[node] = min(low[node], low[other])
                cursor[node] += 1
                continue
            while low[node] == number[node] and part[node] < 0:
                height -= 1
                part[stack[height]] = node
            node = parent[node]
