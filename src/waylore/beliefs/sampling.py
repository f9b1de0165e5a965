"""Keyed draws from the distributions of conjugate posteriors."""

import math

from waylore.kernels.compiled import lean_kernel
from waylore.kernels.keyed_random import normal, uniform

# Each variate takes its keyed numbers from a block of its own, clear of the plain (key, item) ones.
_FIRST_BLOCK, _BLOCK = 1 << 40, 64
_TINY = 1e-150


@lean_kernel
def gamma(key: int, stream: int, shape: float) -> float:
    """Gamma(shape, 1), by the rejection method of Marsaglia and Tsang (2000)."""
    first = _FIRST_BLOCK + stream * _BLOCK
    centre = (shape + 1 if shape < 1 else shape) - 1 / 3
    step = 1 / math.sqrt(9 * centre)
    cube = 1.0
    for attempt in range(first + 2, first + _BLOCK, 2):
        score, chance = normal(key, attempt), uniform(key, attempt + 1)
        cube = (1 + step * score) ** 3
        if cube > 0 and (
            chance < 1 - 0.0331 * score**4
            or math.log(chance) < score**2 / 2 + centre * (1 - cube + math.log(cube))
        ):
            break
    boost = uniform(key, first) ** (1 / shape) if shape < 1 else 1.0
    return float(max(centre * cube * boost, _TINY))


@lean_kernel
def student(key: int, item: int, freedom: float) -> float:
    return normal(key, item) * math.sqrt(freedom / 2 / gamma(key, item, freedom / 2))
