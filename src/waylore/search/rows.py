"""Min-plus arithmetic on rows of costs: 16 lanes of float32, or a single float64.

Their arrays are flat, and the operations index them by row.
"""

from typing import Any

import numpy as np
from numba.core import types
from numpy.typing import DTypeLike

from waylore.arrays import Array
from waylore.draws import LANES
from waylore.kernels.compiled import primitive
from waylore.kernels.vectorised import Vectors, aligned_zeros


def lanes_of(dtype: DTypeLike) -> int:
    return LANES if np.dtype(dtype).itemsize == 4 else 1


def make_rows(n_rows: int, dtype: DTypeLike, value: float) -> Array:
    rows = aligned_zeros((n_rows * lanes_of(dtype),), dtype)
    rows[:] = value
    return rows


def _rows(context: Any, builder: Any, signature: Any, args: Any) -> list[tuple[Vectors, Any]]:
    """The arguments, read as pairs of an array and a row's index."""
    length = lanes_of(signature.args[0].dtype.name)
    arrays = zip(signature.args[::2], args[::2], args[1::2], strict=False)
    return [(Vectors(context, builder, kind, array, length), index) for kind, array, index in arrays]


def _lower_to_sum(builder: Any, rows: list[tuple[Vectors, Any]]) -> Any:
    known, first, second = (array.load(index) for array, index in rows)
    total = builder.fadd(first, second)
    better = builder.fcmp_ordered("<", total, known)
    rows[0][0].store(rows[0][1], builder.select(better, total, known))
    return better


@primitive
def width(_: Any, rows: Any) -> Any:
    count = lanes_of(rows.dtype.name)
    return types.int64(rows), lambda context, *_: context.get_constant(types.int64, count)


@primitive
def fill_row(_: Any, rows: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        [(target, index)] = _rows(context, builder, signature, args)
        target.store(index, target.repeat(args[-1]))

    return types.none(rows, types.int64, rows.dtype), generate


@primitive
def copy_row(_: Any, out: Any, row: Any, a: Any, i: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        (target, index), (source, source_index) = _rows(context, builder, signature, args)
        target.store(index, source.load(source_index))

    return types.none(out, types.int64, a, types.int64), generate


@primitive
def min_plus(_: Any, out: Any, row: Any, a: Any, i: Any, b: Any, j: Any) -> Any:
    """`out[row] = min(out[row], a[i] + b[j])`"""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _lower_to_sum(builder, _rows(context, builder, signature, args))

    return types.none(out, types.int64, a, types.int64, b, types.int64), generate


@primitive
def min_plus_tagged(
    _: Any, out: Any, row: Any, a: Any, i: Any, b: Any, j: Any, tags: Any, tag_row: Any, tag: Any
) -> Any:
    """`min_plus`, which also puts `tag` into `tags[tag_row]` in the lanes where the sum won."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        *costs, (marks, at) = _rows(context, builder, signature, args)
        marks.store(at, builder.select(_lower_to_sum(builder, costs), marks.repeat(args[-1]), marks.load(at)))

    index = types.int64
    return types.none(out, index, a, index, b, index, tags, index, tags.dtype), generate
