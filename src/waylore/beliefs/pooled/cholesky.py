"""Cholesky's factor L of the part `[first:stop, first:stop]` of a matrix.

It is kept as L below the diagonal, L' above it, and reciprocals on it. Every step can then add a whole row
to another, and ignore what that does to the columns that it is done with.
"""

import math

from waylore.arrays import Array, Floats
from waylore.beliefs.pooled.linear import BLOCK, add_scaled, set_scaled
from waylore.kernels.compiled import lean_kernel


@lean_kernel
def factorise(prior: Floats, evidence: Floats, factor: Floats, first: int, stop: int) -> None:
    """Of the sum of two matrices. Only their upper triangles count."""
    for row in range(first, stop):
        set_scaled(factor[row], 1.0, prior[row])
        add_scaled(factor[row], 1.0, evidence[row])
    for row in range(first, stop):
        # Rounding may eat a pivot that is tiny beside its diagonal.
        reciprocal = 1 / math.sqrt(max(factor[row, row], 1e-13 * (prior[row, row] + evidence[row, row])))
        set_scaled(factor[row], reciprocal, factor[row])
        for later in range(row + 1, stop):
            block = later & -BLOCK
            add_scaled(factor[later][block:], -factor[row, later], factor[row][block:])
        factor[row, row] = reciprocal
    for row in range(first, stop):
        for column in range(first, row):
            factor[row, column] = factor[column, row]


@lean_kernel
def solve(factor: Floats, vector: Array, out: Array, start: int, end: int, step: int) -> float:
    """Solve `L x = vector` over rising rows, or `L' x = vector` over falling ones. Overwrites the vector.

    Puts x into `out`, and returns `x . x`.
    """
    squares = 0.0
    for row in range(start, end, step):
        value = vector[row] * factor[row, row]
        add_scaled(vector, -value, factor[row])
        out[row] = value
        squares += value * value
    return squares
