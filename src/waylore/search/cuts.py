"""Small, balanced cuts by inertial flow (Schild and Sommer): line the nodes up, and separate the two ends.

The lines are differences of hop distances to far-flung nodes, so a graph needs no coordinates.
"""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Ints
from waylore.kernels.branchless import signed
from waylore.kernels.compiled import inlined, lean_kernel, threaded_kernel
from waylore.search.graph import group_by

_FREE, _SOURCE, _SINK = range(3)
_LANDMARKS = 4
_AXES = ((0, 1), (2, 3), (0, 2), (1, 3), (0, 3), (1, 2))
_END_SHARES = (0.15, 0.3, 0.42)
_NODES_PER_AXIS = 12


class FlowNetwork(NamedTuple):
    """Node v has the links `first[v]:first[v + 1]`. Each also stands at its other end, as `back`."""

    first: Array
    other: Array
    back: Array
    capacity: Array
    spare: Array
    role: Array
    via: Array
    """Per node, the link by which the last search reached it, or -1."""
    queue: Array
    lined_up: Array
    hops: Array
    counts: Array


def bisect_parts(n_nodes: int, one: Ints, other: Ints, capacity: Ints) -> tuple[Ints, Array]:
    """Cut each connected part in two. Per node: a new number, close to its neighbours', and its side."""
    first, order = group_by(np.concatenate([one, other]), n_nodes)
    position = np.empty_like(order)
    position[order] = np.arange(len(order))
    network = FlowNetwork(
        first=first.astype(np.uint32),
        other=np.concatenate([other, one])[order].astype(np.uint32),
        back=np.roll(position, len(one))[order].astype(np.uint32),
        capacity=np.tile(capacity, 2)[order].astype(np.int32),
        spare=np.empty(len(order), np.int32),
        role=np.zeros(n_nodes, np.uint8),
        via=np.full(n_nodes, -1, np.int32),
        queue=np.empty(n_nodes, np.uint32),
        lined_up=np.empty(n_nodes, np.uint32),
        hops=np.full((_LANDMARKS + 1, n_nodes), -1, np.int32),
        counts=np.empty(2 * n_nodes + 2, np.int32),
    )
    number, side = np.zeros((2, n_nodes), np.int64)
    _bisect_parts(network, np.empty(n_nodes, np.uint32), number, side)
    return number, side


@threaded_kernel
def _bisect_parts(network: FlowNetwork, room: Array, number: Ints, side: Array) -> None:
    done, seen = 0, network.hops[_LANDMARKS]
    for root in range(len(number)):
        if seen[root] < 0 and network.first[root] < network.first[root + 1]:
            part = room[: _count_hops(network, root, seen, room)]
            for node in part:
                number[node], done = done, done + 1
            _bisect(network, part, side)


@lean_kernel
def _count_hops(network: FlowNetwork, root: int, hops: Array, queue: Array) -> int:
    hops[root], queue[0] = 0, root
    done, size = 0, 1
    while done < size:
        node, done = queue[done], done + 1
        for link in range(network.first[node], network.first[node + 1]):
            other = network.other[link]
            if hops[other] < 0:
                hops[other], queue[size], size = hops[node] + 1, other, size + 1
    return size


@lean_kernel
def _bisect(network: FlowNetwork, part: Array, side: Array) -> None:
    """Keep the cut with the least capacity per node of its smaller side."""
    size, hops, landmark = len(part), network.hops, signed(part[-1])
    for index in range(_LANDMARKS):
        _count_hops(network, landmark, hops[index], network.queue)
        farthest = 0
        for node in part:
            nearest = size
            for earlier in range(index + 1):
                nearest = min(nearest, hops[earlier, node])
            if nearest > farthest:
                landmark, farthest = signed(node), nearest
    best = np.inf
    for axis in range(min(len(_AXES), 1 + size // _NODES_PER_AXIS)):
        _line_up(network, part, hops[_AXES[axis][0]], hops[_AXES[axis][1]])
        for node in part:
            network.role[node] = _FREE
            for link in range(network.first[node], network.first[node + 1]):
                network.spare[link] = network.capacity[link]
        flow = 0
        for share in _END_SHARES:  # The ends only grow, so the flow so far stays valid.
            n_sources = max(int(share * size), 1)
            for index in range(n_sources):
                network.role[network.lined_up[index]] = _SOURCE
                network.role[network.lined_up[size - 1 - index]] = _SINK
            added, n_reached = 1, 0
            while added and flow < best * (size // 2):
                added, n_reached = _augment(network, part, n_sources)
                flow += added
            if added:
                break
            if flow < best * min(n_reached, size - n_reached):
                best = flow / min(n_reached, size - n_reached)
                for node in part:
                    side[node] = network.via[node] >= 0


@lean_kernel
def _line_up(network: FlowNetwork, part: Array, from_one: Array, from_other: Array) -> None:
    """A counting sort by the difference of two hop distances."""
    counts, size = network.counts, len(part)
    for key in range(2 * size + 1):
        counts[key] = 0
    for node in part:
        counts[size + from_one[node] - from_other[node] + 1] += 1
    for key in range(2 * size):
        counts[key + 1] += counts[key]
    for node in part:
        key = size + from_one[node] - from_other[node]
        network.lined_up[counts[key]] = node
        counts[key] += 1


@lean_kernel
def _augment(network: FlowNetwork, part: Array, n_sources: int) -> tuple[int, int]:
    """Grow one forest from all sources, and send flow down each branch that meets a sink.

    Returns the flow that was added, and the size of the forest.
    """
    via, queue = network.via, network.queue
    for node in part:
        via[node] = -1
    for index in range(n_sources):
        queue[index], via[network.lined_up[index]] = network.lined_up[index], 0
    added, done, size = 0, 0, n_sources
    while done < size:
        node, done = queue[done], done + 1
        for link in range(network.first[node], network.first[node + 1]):
            other = network.other[link]
            if via[other] < 0 and network.spare[link] > 0:
                if network.role[other] == _SINK:
                    added += _send(network, signed(link))
                else:
                    via[other], queue[size], size = link, other, size + 1
    return added, size


@inlined
def _link_before(network: FlowNetwork, link: int) -> int:
    node = network.other[network.back[link]]
    return -1 if network.role[node] == _SOURCE else int(network.via[node])


@inlined
def _send(network: FlowNetwork, last: int) -> int:
    amount, link = int(network.spare[last]), last
    while link >= 0 and amount > 0:
        amount, link = min(amount, network.spare[link]), _link_before(network, link)
    link = last
    while link >= 0 and amount > 0:
        network.spare[link] -= amount
        network.spare[network.back[link]] += amount
        link = _link_before(network, link)
    return amount
