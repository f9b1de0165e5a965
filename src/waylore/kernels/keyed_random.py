"""Random numbers that are pure functions of (key, item).

A search may then ask for them in any order, or not at all, and still see the numbers of an eager draw.
"""

import random
from typing import Any

import numpy as np
from numba import int32

from waylore.arrays import Floats
from waylore.checks import whole_number
from waylore.kernels.branchless import log2, multiply_add, polynomial
from waylore.kernels.compiled import inlined, kernel, primitive

# A minimax fit of z / (1 - t) in sqrt(1.5 - log2(t (2 - t))), where t = P(|Z| > z).
_QUANTILE_SERIES = (
    0.13887780,
    2.3646236,
    -2.6425178,
    1.7549171,
    -0.57494480,
    0.10249161,
    -0.0095592369,
    0.00036653383,
)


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


@primitive
def _stir(_: Any, bits: Any, salt: Any, multiplier: Any) -> Any:
    """`(bits ^ bits >> 15 ^ salt) * multiplier` in 32 bits, which Numba would widen to 64."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        folded = builder.xor(args[0], builder.lshr(args[0], args[0].type(15)))
        return builder.mul(builder.xor(folded, args[1]), args[2])

    return int32(int32, int32, int32), generate


@inlined
def _short_bits(key: int, item: int) -> np.int32:
    """32 bits by 32-bit arithmetic, which fills a vector register twice over. Loops hoist the 64-bit part."""
    salt = _bits(key, ~(item >> 32))
    bits = _stir(_stir(item, 0, 0x9E3779B9), salt, 0x21F0AAAD)
    return np.int32(_stir(_stir(bits, salt >> np.uint64(32), 0x735A2D97), 0, 0x85EBCA6B))


@inlined
def normal_at(bits: int) -> np.float32:
    """The normal quantile for 32 random bits, within 5e-4. Bits near 0 lie far out."""
    rank = np.float32(np.int32(bits | 1))
    inside = multiply_add(abs(rank), -(2.0**-31), 1.0)
    depth = np.sqrt(np.float32(32.5) - log2(multiply_add(abs(rank), inside, abs(rank))))
    return np.float32(np.copysign(inside, rank) * polynomial(depth, _QUANTILE_SERIES))


@inlined
def normal(key: int, item: int) -> float:
    """Standard normal, in single precision and reaching 6.2 deviations."""
    return float(np.float64(normal_at(int(_short_bits(key, item)))))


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
