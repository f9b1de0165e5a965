"""A binary min-heap in two preallocated arrays. Callers skip stale entries."""

from waylore.arrays import Array, Floats
from waylore.kernels.compiled import inlined


@inlined
def push(keys: Floats, values: Array, size: int, key: float, value: int) -> int:
    """Add an entry, and return the new size."""
    slot = size
    while slot > 0 and keys[(slot - 1) >> 1] > key:
        parent = (slot - 1) >> 1
        keys[slot], values[slot] = keys[parent], values[parent]
        slot = parent
    keys[slot], values[slot] = key, value
    return size + 1


@inlined
def pop(keys: Floats, values: Array, size: int) -> int:
    """Drop the entry at index 0, and return the new size."""
    size -= 1
    key, value = keys[size], values[size]
    slot, child = 0, 1
    while child < size:
        child += keys[child + 1] < keys[child]
        if keys[child] >= key:
            break
        keys[slot], values[slot] = keys[child], values[child]
        slot, child = child, 2 * child + 1
    keys[slot], values[slot] = key, value
    return size
