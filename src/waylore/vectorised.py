"""Loops that run 16 steps at once where their body allows it, on any processor's vector registers."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types

from waylore.compiled import inlined, primitive

WIDTH = 16


class _DistinctNode(ir.MDValue):  # type: ignore[misc]
    """Metadata with an identity, which LLVM asks of loops and llvmlite does not offer."""

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, module: Any) -> None:
        super().__init__(module, (), name=str(len(module.metadata)))

    def descr(self, buffer: list[str]) -> None:
        buffer.append("distinct ")
        super().descr(buffer)


def _loop_hints(module: Any, accesses: _DistinctNode) -> _DistinctNode:
    hints = {
        "vectorize.width": [ir.IntType(32)(WIDTH)],
        "vectorize.predicate.enable": [ir.IntType(1)(1)],
        "interleave.count": [ir.IntType(32)(1)],
        "unroll.disable": [],
        "parallel_accesses": [accesses],
    }
    loop = _DistinctNode(module)
    loop.operands = (loop, *(module.add_metadata([f"llvm.loop.{name}", *hints[name]]) for name in hints))
    return loop


def wide_loop(step: Callable[..., None]) -> Callable[[int, tuple[Any, ...]], None]:
    """Turn `step(index, *args)` into `loop(count, args)`, for kernels. No step may read what another writes.

    A step that holds a loop or calls a library still gives the same results, one index at a time.
    """
    compiled_step = inlined(step)

    @primitive
    def loop(typing_context: Any, count: Any, args: Any) -> Any:
        step_type = numba.typeof(compiled_step)
        step_signature = step_type.get_call_type(typing_context, (types.int64, *args), {})

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            accesses = _DistinctNode(builder.module)
            call_step = context.get_function(step_type, step_signature)
            with cgutils.for_range(builder, values[0]) as counter:
                first_block = builder.block
                call_step(builder, [counter.index, *cgutils.unpack_tuple(builder, values[1])])
                last_block = builder.block
            for instruction in first_block.instructions:
                if isinstance(instruction, ir.CallInstr):
                    instruction.set_metadata("llvm.access.group", accesses)
            last_block.terminator.set_metadata("llvm.loop", _loop_hints(builder.module, accesses))

        return types.none(types.int64, args), generate

    return loop


@primitive
def raw(_: Any, array: Any) -> Any:
    """The elements of a contiguous array, indexed without the test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return (types.CPointer(array.dtype)(array), generate) if array.layout == "C" else None


@primitive
def scratch(_: Any, dtype: Any) -> Any:
    """`4 * WIDTH` elements on the stack. LLVM knows that no array overlaps them, and so hoists more."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(dtype.dtype), size=4 * WIDTH)

    return types.CPointer(dtype.dtype)(dtype), generate
