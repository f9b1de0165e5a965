"""Random numbers that are pure functions of (key, item).

A search may then ask for them in any order, or not at all, and still see the numbers of an eager draw.
"""

import random
from statistics import NormalDist

import numpy as np

from waylore.arrays import Floats
from waylore.checks import whole_number
from waylore.compiled import inlined, kernel

_SEGMENT_BITS = 6
_FRACTION_BITS = 23 - _SEGMENT_BITS
_OCTAVES = 31


def _quantile_table() -> np.ndarray:
    """Rows of (value, rise) of the normal quantile, in even steps within each halving of the tail."""
    steps = np.arange((_OCTAVES << _SEGMENT_BITS) + 2)
    ranks = 2.0 ** (steps >> _SEGMENT_BITS) * (1 + (steps % (1 << _SEGMENT_BITS)) / (1 << _SEGMENT_BITS))
    values = np.array([NormalDist().inv_cdf(rank / 2**32) for rank in ranks])
    return np.column_stack([values[:-1], np.diff(values) / (1 << _FRACTION_BITS)]).astype(np.float32)


_QUANTILES = _quantile_table()


def key_source(seed: int | None) -> random.Random:
    """The stream from which a learner takes a key, `getrandbits(63)`, for each decision."""
    return random.Random(None if seed is None else whole_number(seed, "seed"))


@inlined
def _bits(key: int, item: int) -> np.uint64:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = np.uint64(key) + np.uint64(item) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def uniform(key: int, item: int) -> float:
    """Uniform strictly between 0 and 1."""
    return (float(np.int64(_bits(key, item) >> np.uint64(12))) + 0.5) / 2.0**52


@inlined
def normal(key: int, item: int) -> float:
    """Standard normal, within 3e-5 of the exact quantile and reaching 6.2 deviations.

    The exponent and leading digits of the rank, as a float, pick the table's row without a branch.
    """
    bits = _bits(key, item)
    rank = np.float32(np.int32(bits >> np.uint64(33)) | np.int32(1)).view(np.int32)
    row = np.uint32((rank >> _FRACTION_BITS) - (127 << _SEGMENT_BITS))
    value = _QUANTILES[row, 0] + _QUANTILES[row, 1] * np.float32(rank & ((1 << _FRACTION_BITS) - 1))
    return float(value) * (1.0 - 2.0 * float(np.int64(bits & np.uint64(1))))


@kernel
def normals(key: int, items: np.ndarray) -> Floats:
    values = np.empty(len(items))
    for index in range(len(items)):
        values[index] = normal(key, items[index])
    return values


@kernel
def uniforms(key: int, items: np.ndarray) -> Floats:
    values = np.empty(len(items))
    for index in range(len(items)):
        values[index] = uniform(key, items[index])
    return values
