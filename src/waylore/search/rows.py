"""Min-plus arithmetic on rows of costs: 16 lanes of float32, or a single float64.

The operations use LLVM's generic vectors, which become one AVX-512 instruction, two of AVX or four of NEON.
Their arrays are flat, and they index them by row.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numpy.typing import DTypeLike

from waylore.arrays import Array
from waylore.compiled import primitive
from waylore.draws import LANES

_CACHE_LINE = 64


def lanes_of(dtype: DTypeLike) -> int:
    return LANES if np.dtype(dtype).itemsize == 4 else 1


def make_rows(n_rows: int, dtype: DTypeLike, value: float) -> Array:
    """Rows that do not straddle cache lines."""
    n_bytes = n_rows * lanes_of(dtype) * np.dtype(dtype).itemsize
    memory = np.empty(n_bytes + _CACHE_LINE, dtype=np.uint8)
    rows = memory[-memory.ctypes.data % _CACHE_LINE :][:n_bytes].view(dtype)
    rows[:] = value
    return rows


class _Row:
    """One row, while code is generated."""

    def __init__(self, context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> None:
        self._builder = builder
        self._type = ir.VectorType(context.get_data_type(array_type.dtype), lanes_of(array_type.dtype.name))
        if isinstance(array_type, types.Array):
            array = context.make_array(array_type)(context, builder, array).data
        self._address = builder.gep(builder.bitcast(array, self._type.as_pointer()), [index])

    def load(self) -> Any:
        return self._builder.load(self._address, align=4)

    def store(self, vector: Any) -> None:
        self._builder.store(vector, self._address, align=4)

    def repeat(self, scalar: Any) -> Any:
        single = self._builder.insert_element(self._type(None), scalar, cgutils.int32_t(0))
        zeros = ir.VectorType(cgutils.int32_t, self._type.count)(None)
        return self._builder.shuffle_vector(single, single, zeros)

    def store_where(self, condition: Any, vector: Any) -> None:
        self.store(self._builder.select(condition, vector, self.load()))


def _rows(context: Any, builder: Any, signature: Any, args: Any) -> list[_Row]:
    """The arguments, read as pairs of an array and an index."""
    return [
        _Row(context, builder, signature.args[at], *args[at : at + 2]) for at in range(0, len(args) - 1, 2)
    ]


def _lower_to_sum(builder: Any, target: _Row, first: _Row, second: _Row) -> Any:
    total = builder.fadd(first.load(), second.load())
    better = builder.fcmp_ordered("<", total, target.load())
    target.store_where(better, total)
    return better


@primitive
def width(_: Any, rows: Any) -> Any:
    count = lanes_of(rows.dtype.name)
    return types.int64(rows), lambda context, *_: context.get_constant(types.int64, count)


@primitive
def fill_row(_: Any, rows: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        [target] = _rows(context, builder, signature, args)
        target.store(target.repeat(args[-1]))

    return types.none(rows, types.int64, rows.dtype), generate


@primitive
def copy_row(_: Any, out: Any, row: Any, a: Any, i: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target, source = _rows(context, builder, signature, args)
        target.store(source.load())

    return types.none(out, types.int64, a, types.int64), generate


@primitive
def min_plus(_: Any, out: Any, row: Any, a: Any, i: Any, b: Any, j: Any) -> Any:
    """`out[row] = min(out[row], a[i] + b[j])`"""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _lower_to_sum(builder, *_rows(context, builder, signature, args))

    return types.none(out, types.int64, a, types.int64, b, types.int64), generate


@primitive
def min_plus_tagged(
    _: Any, out: Any, row: Any, a: Any, i: Any, b: Any, j: Any, tags: Any, tag_row: Any, tag: Any
) -> Any:
    """`min_plus`, which also puts `tag` into `tags[tag_row]` in the lanes where the sum won."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        *costs, marks = _rows(context, builder, signature, args)
        marks.store_where(_lower_to_sum(builder, *costs), marks.repeat(args[-1]))

    index = types.int64
    return types.none(out, index, a, index, b, index, tags, index, tags.dtype), generate
