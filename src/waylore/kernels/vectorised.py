"""Vector code for any processor: loops that run 16 steps at once, and the means to write it by hand."""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numpy.typing import DTypeLike

from waylore.arrays import Array
from waylore.kernels.compiled import inlined, primitive

WIDTH = 16
_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An array that starts on a cache line, so that its vectors do not straddle two."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(n_bytes + _CACHE_LINE, dtype=np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][:n_bytes].view(dtype).reshape(shape)


class Vectors:
    """A contiguous array or a pointer, seen as LLVM's generic vectors while a `primitive` generates code.

    Sixteen float32 become one AVX-512 register, two of AVX, or four of NEON.
    """

    def __init__(self, context: Any, builder: Any, array_type: Any, array: Any, length: int) -> None:
        self._builder, self.type = builder, ir.VectorType(context.get_data_type(array_type.dtype), length)
        if isinstance(array_type, types.Array):
            assert array_type.layout == "C"
            fields = context.make_array(array_type)(context, builder, array)
            self.shape = cgutils.unpack_tuple(builder, fields.shape)
            array, self.count = fields.data, builder.udiv(fields.nitems, fields.nitems.type(length))
        self._elements, self._vectors = array, builder.bitcast(array, self.type.as_pointer())

    def load(self, index: Any) -> Any:
        return self._builder.load(self._builder.gep(self._vectors, [index]), align=4)

    def store(self, index: Any, vector: Any) -> None:
        self._builder.store(vector, self._builder.gep(self._vectors, [index]), align=4)

    def element(self, index: Any) -> Any:
        return self._builder.load(self._builder.gep(self._elements, [index]))

    def repeat(self, number: Any) -> Any:
        blank, zeros = (ir.VectorType(kind, self.type.count)(None) for kind in (number.type, cgutils.int32_t))
        single = self._builder.insert_element(blank, number, cgutils.int32_t(0))
        return self._builder.shuffle_vector(single, single, zeros)


class _DistinctNode(ir.MDValue):  # type: ignore[misc]
    """Metadata with an identity, which LLVM asks of loops and llvmlite does not offer."""

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, module: Any) -> None:
        super().__init__(module, (), name=str(len(module.metadata)))

    def descr(self, buffer: list[str]) -> None:
        buffer.append("distinct ")
        super().descr(buffer)


@contextlib.contextmanager
def rolled_loop(builder: Any, count: Any, hints: dict[str, Any] | None = None) -> Iterator[Any]:
    """Generate a loop that LLVM will not unroll, and yield its index."""
    with cgutils.for_range(builder, count) as counter:
        yield counter.index
        last_block = builder.block
    loop, module = _DistinctNode(builder.module), builder.module
    nodes = [module.add_metadata([f"llvm.loop.{name}", value]) for name, value in (hints or {}).items()]
    loop.operands = (loop, module.add_metadata(["llvm.loop.unroll.disable"]), *nodes)
    last_block.terminator.set_metadata("llvm.loop", loop)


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
            hints = {
                "vectorize.width": cgutils.int32_t(WIDTH),
                "vectorize.predicate.enable": cgutils.true_bit,
                "interleave.count": cgutils.int32_t(1),
                "parallel_accesses": accesses,
            }
            with rolled_loop(builder, values[0], hints) as index:
                first_block = builder.block
                call_step(builder, [index, *cgutils.unpack_tuple(builder, values[1])])
            for instruction in first_block.instructions:
                if isinstance(instruction, ir.CallInstr):
                    instruction.set_metadata("llvm.access.group", accesses)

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


@primitive
def prefetch(_: Any, elements: Any, index: Any) -> Any:
    """Start to bring an element of a `raw` array into the cache."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        number = cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
        address = builder.bitcast(builder.gep(args[0], [args[1]]), cgutils.voidptr_t)
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(fetch, [address, number(0), number(3), number(1)])

    return types.none(elements, types.int64), generate
