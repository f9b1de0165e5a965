"""Rows of single-precision costs that kernels hold in one vector register, and their min-plus arithmetic.

An array's type says what its rows mean, so one kernel serves both kinds.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import models, register_model

from waylore.arrays import Array
from waylore.kernels.compiled import primitive
from waylore.kernels.vectorised import aligned_zeros

BOUNDS = np.dtype([("costs", np.float32, 4)])
"""Four metrics at once. Each has cheapest paths of its own."""
TOTALS = np.dtype([("cost", np.float32), ("sums", np.float32, 3)])
"""A cost, and the sums of three other quantities along the path that has it."""
_VECTOR = ir.VectorType(ir.FloatType(), 4)


def make_rows(count: int, kind: np.dtype[Any], value: float | None = None) -> Array:
    rows = aligned_zeros((count,), kind)
    if value is not None:
        columns(rows)[:] = value
    return rows


def columns(rows: Array) -> Array:
    """The same memory as a table of numbers."""
    return rows.view(np.float32).reshape(len(rows), _VECTOR.count)


def as_rows(values: Array, kind: np.dtype[Any]) -> Array:
    """Columns that `values` lacks are zero."""
    rows = make_rows(len(values), kind)
    columns(rows)[:, : values.shape[1]] = values
    return rows


class _RowType(types.Type):  # type: ignore[misc]
    def __init__(self, record: Any) -> None:
        self.has_sums = "sums" in record.fields
        super().__init__("Totals" if self.has_sums else "Bounds")


@register_model(_RowType)
class _RowModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, row: _RowType) -> None:
        super().__init__(manager, row, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [args[1]])


def _repeat_first(builder: Any, vector: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(cgutils.int32_t, vector.type.count)(None))


@primitive
def load(_: Any, rows: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return _RowType(rows.dtype)(rows, types.int64), generate


@primitive
def store(_: Any, rows: Any, index: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.none(rows, types.int64, _RowType(rows.dtype)), generate


@primitive
def unreachable(_: Any, rows: Any) -> Any:
    """An infinite row of the kind that `rows` holds."""
    row = _RowType(rows.dtype)
    return row(rows), lambda *_: _VECTOR([np.inf] * _VECTOR.count)


@primitive
def plus(_: Any, a: Any, b: Any) -> Any:
    return a(a, a), lambda context, builder, signature, args: builder.fadd(*args)


@primitive
def better(_: Any, known: Any, offer: Any) -> Any:
    """Of bounds, the lower in each column. Of totals, the whole row with the lower cost."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        old, new = (_repeat_first(builder, row) if known.has_sums else row for row in args)
        return builder.select(builder.fcmp_ordered("<", new, old), args[1], args[0])

    return known(known, known), generate


@primitive
def column(_: Any, row: Any, index: Any) -> Any:
    return types.float32(row, types.int32), lambda context, builder, _, args: builder.extract_element(*args)
