"""Linear algebra on short vectors, whose length is a multiple of `BLOCK`.

At these sizes a call into BLAS, or a loop that the compiler vectorises by itself, costs more than the sums.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from waylore.kernels.branchless import fuse
from waylore.kernels.compiled import primitive
from waylore.kernels.vectorised import Vectors, rolled_loop

BLOCK = 8
_DOUBLES = ir.VectorType(ir.DoubleType(), BLOCK)


def padded(width: int) -> int:
    return -(-width // BLOCK) * BLOCK


def _convert(builder: Any, value: Any, wanted: Any) -> Any:
    if value.type == wanted:
        return value
    return (builder.fpext if wanted == _DOUBLES else builder.fptrunc)(value, wanted)


@primitive
def dot(_: Any, left: Any, right: Any) -> Any:
    """The inner product over the length of `left`, in the precision of `right`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b = (
            Vectors(context, builder, left, args[0], BLOCK),
            Vectors(context, builder, right, args[1], BLOCK),
        )
        total = cgutils.alloca_once_value(builder, b.type(None))
        with rolled_loop(builder, a.count) as block:
            x = _convert(builder, a.load(block), b.type)
            builder.store(fuse(builder, x, b.load(block), builder.load(total)), total)
        lanes, order_type = builder.load(total), ir.VectorType(cgutils.int32_t, BLOCK)
        for step in (4, 2, 1):
            order = order_type([lane ^ step for lane in range(BLOCK)])
            lanes = builder.fadd(lanes, builder.shuffle_vector(lanes, lanes, order))
        return builder.extract_element(lanes, cgutils.int32_t(0))

    return right.dtype(left, right), generate


def _scaling(adds: bool) -> Any:
    def scale(_: Any, target: Any, factor: Any, source: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            a = Vectors(context, builder, target, args[0], BLOCK)
            b, factors = Vectors(context, builder, source, args[2], BLOCK), a.repeat(args[1])
            with rolled_loop(builder, a.count) as block:
                x = _convert(builder, a.load(block), _DOUBLES) if adds else _DOUBLES(None)
                result = fuse(builder, factors, _convert(builder, b.load(block), _DOUBLES), x)
                a.store(block, _convert(builder, result, a.type))

        return types.none(target, types.float64, source), generate

    return primitive(scale)


add_scaled = _scaling(adds=True)
"""`target += factor * source`, over the length of `target`."""
set_scaled = _scaling(adds=False)
"""`target[:] = factor * source`"""


@primitive
def add_gram(_: Any, gram: Any, samples: Any) -> Any:
    """`gram += samples.T @ samples`, in the tiles on and above the diagonal. Sums stay in registers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        out, rows = (Vectors(context, builder, gram, array, BLOCK) for array in args)
        number, add, mul = cgutils.intp_t, builder.add, builder.mul
        n_samples, width = rows.shape
        n_blocks = builder.udiv(width, number(BLOCK))
        with rolled_loop(builder, n_blocks) as high, rolled_loop(builder, add(high, number(1))) as low:
            columns = [add(mul(low, number(BLOCK)), number(step)) for step in range(BLOCK)]
            places = [add(mul(column, n_blocks), high) for column in columns]
            sums = [cgutils.alloca_once_value(builder, out.load(place)) for place in places]
            with rolled_loop(builder, n_samples) as sample:
                block = rows.load(add(mul(sample, n_blocks), high))
                for column, total in zip(columns, sums, strict=True):
                    factor = rows.repeat(rows.element(add(mul(sample, width), column)))
                    builder.store(fuse(builder, factor, block, builder.load(total)), total)
            for place, total in zip(places, sums, strict=True):
                out.store(place, builder.load(total))

    return (types.none(gram, samples), generate) if gram == samples else None
