"""Arithmetic for kernels without a branch, a call or a table, so that loops around it can be vectorised."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from waylore.kernels.compiled import inlined, primitive

Number = TypeVar("Number", float, np.float32)

unsigned = cast(Callable[[Any], int], np.uint32)
"""An index that needs no test for being negative."""
signed = cast(Callable[[Any], int], np.int64)

# A minimax fit of log2(m) - (m - 1) - 127, for m from 1 to 2.
_LOG2_SERIES = (-128.512866958, 3.07011924, -2.12069824, 0.645150004, -0.0816166256)
_EXP_SERIES = tuple(1 / np.cumprod([1.0, *range(1, 12)]))
_LN2 = float(np.log(2))


@primitive
def pick(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true if condition else if_false`, where the processor could not guess the condition."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return if_false(types.boolean, if_false, if_false), generate


def fuse(builder: Any, *args: Any) -> Any:
    """The instruction for `a * b + c`, on numbers or vectors."""
    kind = args[0].type
    name = (
        f"v{kind.count}{kind.element.intrinsic_name}"
        if isinstance(kind, ir.VectorType)
        else kind.intrinsic_name
    )
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(kind, [kind] * 3), f"llvm.fmuladd.{name}"
    )
    return builder.call(function, args)


@primitive
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` in one step, which rounds alike in scalar and vector code."""
    return a(a, a, a), lambda context, builder, signature, args: fuse(builder, *args)


@primitive
def polynomial(_: Any, x: Any, coefficients: Any) -> Any:
    """The sum of `coefficients[k] * x**k`, in the precision of x.

    Estrin's scheme keeps the chain of dependent steps short.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        power = args[0]
        terms = [
            context.cast(builder, term, coefficients.dtype, x)
            for term in cgutils.unpack_tuple(builder, args[1])
        ]
        while len(terms) > 1:
            pairs = zip(terms[::2], terms[1::2], strict=False)
            odd_one = terms[-1:] if len(terms) % 2 else []
            terms = [fuse(builder, high, power, low) for low, high in pairs] + odd_one
            power = builder.fmul(power, power)
        return terms[0]

    return x(x, coefficients), generate


@inlined
def at_least(x: Number, lowest: Number) -> Number:
    """`max(x, lowest)` in one instruction. NaN stays NaN."""
    return pick(x < lowest, lowest, x)  # type: ignore[no-any-return]


@inlined
def log2(x: np.float32) -> np.float32:
    """The logarithm, within 2e-4. A positive float's bits, read as an integer, are nearly that."""
    bits = np.float32(x).view(np.int32)
    mantissa = np.int32((bits & 0x7FFFFF) | 0x3F800000).view(np.float32)
    return np.float32(multiply_add(np.float32(bits), 2.0**-23, polynomial(mantissa, _LOG2_SERIES)))


@inlined
def exp(x: float) -> float:
    """The exponential, to 1e-13 of its value. Arguments beyond 700 either way count as 700."""
    x = pick(x > 700.0, 700.0, pick(x < -700.0, -700.0, x))
    whole = np.floor(x * (1 / _LN2) + 0.5)
    scale = np.int64((np.int32(whole) + 1023) << 52).view(np.float64)
    return float(scale * polynomial(x - whole * _LN2, _EXP_SERIES))
