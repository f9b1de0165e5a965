"""Linear algebra on short vectors, whose length is a multiple of `BLOCK`.

At these sizes a call into BLAS, or a loop that the compiler vectorises by itself, costs more than the sums.
"""

import math
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from waylore.arrays import Floats
from waylore.compiled import lean_kernel

BLOCK = 8


def _blocks(context: Any, builder: Any, array_type: Any, array: Any) -> tuple[Any, Any]:
    """A pointer to the array's blocks, and how many there are."""
    fields = context.make_array(array_type)(context, builder, array)
    block = ir.VectorType(context.get_value_type(array_type.dtype), BLOCK)
    return builder.bitcast(fields.data, block.as_pointer()), builder.udiv(
        fields.nitems, fields.nitems.type(BLOCK)
    )


def _convert(builder: Any, value: Any, wanted: Any) -> Any:
    if value.type == wanted:
        return value
    return (builder.fpext if wanted.element == ir.DoubleType() else builder.fptrunc)(value, wanted)


def _shuffle(builder: Any, value: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(value, value, ir.Constant(ir.VectorType(ir.IntType(32), BLOCK), order))


@intrinsic  # type: ignore[untyped-decorator]
def dot(_: Any, left: Any, right: Any) -> Any:
    """The inner product, in the precision of `right`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (a, count), (b, _) = (
            _blocks(context, builder, *pair) for pair in zip(signature.args, args, strict=True)
        )
        kind = b.type.pointee
        total = cgutils.alloca_once_value(builder, ir.Constant(kind, None))
        with cgutils.for_range(builder, count) as loop:
            x, y = (builder.load(builder.gep(pointer, [loop.index]), align=4) for pointer in (a, b))
            builder.store(
                builder.fadd(builder.load(total), builder.fmul(_convert(builder, x, kind), y)), total
            )
        lanes = builder.load(total)
        for step in (4, 2, 1):
            lanes = builder.fadd(lanes, _shuffle(builder, lanes, [lane ^ step for lane in range(BLOCK)]))
        return builder.extract_element(lanes, ir.IntType(32)(0))

    return (right.dtype(left, right), generate) if left.layout == right.layout == "C" else None


@intrinsic  # type: ignore[untyped-decorator]
def add_scaled(_: Any, target: Any, factor: Any, source: Any) -> Any:
    """`target += factor * source`, over the length of `target`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        a, count = _blocks(context, builder, target, args[0])
        b = _blocks(context, builder, source, args[2])[0]
        kind = ir.VectorType(ir.DoubleType(), BLOCK)
        scale = builder.insert_element(ir.Constant(kind, None), args[1], ir.IntType(32)(0))
        scale = _shuffle(builder, scale, [0] * BLOCK)
        with cgutils.for_range(builder, count) as loop:
            places = [builder.gep(pointer, [loop.index]) for pointer in (a, b)]
            x, y = (_convert(builder, builder.load(place, align=4), kind) for place in places)
            result = builder.fadd(x, builder.fmul(scale, y))
            builder.store(_convert(builder, result, a.type.pointee), places[0], align=4)

    return (
        (types.none(target, types.float64, source), generate)
        if target.layout == source.layout == "C"
        else None
    )


@lean_kernel
def factorise(matrix: Floats, lower: Floats, first: int, stop: int) -> None:
    """Cholesky's factor of `matrix[first:stop, first:stop]`. The rest of `lower` stays zero."""
    for row in range(first, stop):
        lower[row, first:stop] = 0.0
    for column in range(first, stop):
        # Rounding may eat a pivot that is tiny beside its diagonal.
        pivot = max(
            matrix[column, column] - dot(lower[column], lower[column]), 1e-13 * matrix[column, column]
        )
        root = math.sqrt(pivot)
        for row in range(column + 1, stop):
            lower[row, column] = (matrix[row, column] - dot(lower[row], lower[column])) / root
        lower[column, column] = root


@lean_kernel
def solve_lower(lower: Floats, vector: Floats, first: int, stop: int) -> None:
    """Replace `vector[first:stop]` by x, where `lower @ x = vector`."""
    for row in range(first, stop):
        value, vector[row] = vector[row], 0.0
        vector[row] = (value - dot(lower[row], vector)) / lower[row, row]


@lean_kernel
def solve_upper(lower: Floats, vector: Floats, first: int, stop: int) -> None:
    """Replace `vector[first:stop]` by x, where `lower.T @ x = vector`."""
    for row in range(stop - 1, first - 1, -1):
        value = vector[row] / lower[row, row]
        add_scaled(vector, -value, lower[row])
        vector[row] = value
