"""The bridge to Numba: cached kernels, and methods on named tuples that kernels can call."""

import contextlib
import functools
import hashlib
import inspect
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba._dispatcher import compute_fingerprint
from numba.core import caching, types
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.extending import intrinsic, overload_method

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

_SOURCE_ROOT = Path(__file__).parents[2]
_OWN_IMPORT = re.compile(rb"^from (waylore[\w.]*) import ", re.MULTILINE)
# Division by zero gives infinity, as in NumPy, which spares a branch on every division.
_OPTIONS = {"error_model": "numpy"}
_compiled_classes: set[type] = set()
_bridged_names: set[str] = set()


@functools.cache
def _source(module: str) -> bytes:
    base = _SOURCE_ROOT.joinpath(*module.split("."))
    path = base / "__init__.py" if base.is_dir() else base.with_suffix(".py")
    return path.read_bytes() if path.exists() else b""


def _digest(label: str, modules: Iterable[str]) -> str:
    """A hash of `label`, the modules, and all of our modules that they import from."""
    seen: set[str] = set()
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module not in seen:
            seen.add(module)
            waiting += [name.decode() for name in _OWN_IMPORT.findall(_source(module))]
    return hashlib.sha256(label.encode() + b"".join(map(_source, sorted(seen)))).hexdigest()[:16]


def _tuple_modules(argument_types: Iterable[Any]) -> Iterator[str]:
    for argument_type in argument_types:
        if isinstance(argument_type, types.BaseNamedTuple):
            yield argument_type.instance_class.__module__
        if isinstance(argument_type, types.BaseTuple):
            yield from _tuple_modules(argument_type)


class _DigestCache(caching.FunctionCache):  # type: ignore[misc]
    """A cache with one index file per signature and state of the source.

    Numba watches only the kernel's own file, and so misses a change to a callee. Separate index files
    also keep two processes that compile different signatures from overwriting each other's code.
    """

    def __init__(self, function: Callable[..., Any], role: str) -> None:
        super().__init__(function)
        self._role = role

    def _select(self, signature: Any) -> None:
        modules = [self._py_func.__module__, *_tuple_modules(getattr(signature, "args", signature))]
        name = f"{self._impl.filename_base}-{_digest(self._role + str(signature), modules)}"
        self._cache_file = caching.IndexDataCacheFile(self._cache_path, name, source_stamp=None)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        self._select(sig)
        # Numba would first import its whole compiler, and SciPy, though finished code needs only the runtime.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        self._select(sig)
        with contextlib.suppress(OSError):  # A full disk costs only the next start's time.
            super().save_overload(sig, data)


class _Callee(CPUDispatcher):  # type: ignore[misc]
    """A kernel as other kernels call it: without a Python wrapper, which can take longer to compile."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Numba would compile it again for each constant that it is given.
        plain = [types.unliteral(arg) if isinstance(arg, types.IntegerLiteral) else arg for arg in args]
        return super().get_call_template(plain, kws)


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """A kernel as Python calls it."""

    callee: _Callee

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self.callee)

    def __reduce__(self) -> str:
        return str(self.__qualname__)


def _compile(function: Function, **options: Any) -> Function:
    def dispatcher(kind: Any, has_wrapper: bool) -> Any:
        wrappers = {"no_cpython_wrapper": not has_wrapper, "no_cfunc_wrapper": True}
        made = kind(function, targetoptions={"nopython": True, **_OPTIONS, **wrappers, **options})
        with contextlib.suppress(RuntimeError):  # No writable cache folder: compile at each start.
            made._cache = _DigestCache(function, kind.__name__)
        return made

    compiled = dispatcher(_Kernel, has_wrapper=True)
    compiled.callee = dispatcher(_Callee, has_wrapper=False)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a function, and cache it on disk.

    Callees in other modules must be imported as `from waylore.x import name`: the cache follows those lines.
    """
    return _compile(function, _nrt=True)


def threaded_kernel(function: Function) -> Function:
    """A kernel that lets other Python threads run meanwhile."""
    return _compile(function, _nrt=True, nogil=True)


def lean_kernel(function: Function) -> Function:
    """A kernel without reference counting. It may neither allocate nor return arrays."""
    return _compile(function, _nrt=False)


def lean_threaded_kernel(function: Function) -> Function:
    """Both lean and threaded. Python hands it arrays several times as fast as to a `threaded_kernel`."""
    return _compile(function, _nrt=False, nogil=True)


def inlined(function: Function) -> Function:
    """A small lean kernel that is merged into its callers."""
    return _compile(function, _nrt=False, forceinline=True)


def primitive(definition: Callable[..., Any]) -> Callable[..., Any]:
    """An operation for kernels that is written as LLVM instructions: `numba.extending.intrinsic`."""
    return cast(Callable[..., Any], intrinsic(definition))


class Direct(functools.partial[Any]):
    """A kernel with its first arguments fixed, called without Numba's dispatch, which can take microseconds.

    Nothing checks the later arguments: their arrays must have the type and layout of those in `examples`.
    """

    _recipe: tuple[Any, ...]

    def __new__(cls, function: Any, fixed: tuple[Any, ...], examples: tuple[Any, ...]) -> "Direct":
        entry = function.compile(tuple(map(numba.typeof, (*fixed, *examples))))
        direct = super().__new__(cls, entry, *fixed)
        direct._recipe = function, fixed, examples
        return direct

    def __reduce__(self) -> tuple[Any, ...]:
        return Direct, self._recipe


class EntryPoints:
    """`Direct` calls of a kernel, one for each type of the argument that follows the fixed ones."""

    def __init__(
        self, function: Callable[..., Any], fixed: tuple[Any, ...], examples: tuple[Any, ...]
    ) -> None:
        self._function, self._fixed, self._examples = function, fixed, examples
        self._entries: dict[bytes, Direct] = {}

    def taking(self, argument: Any) -> Direct:
        fingerprint = compute_fingerprint(argument)
        if fingerprint not in self._entries:
            self._entries[fingerprint] = Direct(self._function, self._fixed, (argument, *self._examples))
        return self._entries[fingerprint]


class ByKind:
    """Calls a kernel without Numba's dispatch. Calls of one `kind` must have arguments of the same types."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self._entries: dict[Hashable, Callable[..., Any]] = {}

    def __call__(self, kind: Hashable, *arguments: Any) -> Any:
        if (entry := self._entries.get(kind)) is None:
            entry = self._entries[kind] = self._function.compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)


def _bridge(name: str, example: Callable[..., Any], default: Callable[..., Any] | None = None) -> None:
    def find_method(self: Any, *args: Any) -> Any:
        return (
            getattr(self.instance_class, name, default) if self.instance_class in _compiled_classes else None
        )

    _bridged_names.add(name)
    find_method.__signature__ = inspect.signature(example)  # type: ignore[attr-defined]
    options = {**_OPTIONS, "_nrt": False, "forceinline": True, "no_cfunc_wrapper": True}
    overload_method(types.BaseNamedTuple, name, strict=False, jit_options=options)(find_method)


def default_method(function: Function) -> Function:
    """Give this method to all `compiled_methods` classes that have none of that name."""
    _bridge(function.__name__, function, function)
    return function


def compiled_methods(cls: Class) -> Class:
    """Let kernels call the methods of a `NamedTuple`. They compile as `inlined` functions do.

    Numba tells named tuples apart by class name, so each such class needs a name of its own.
    Methods that share a name must share their parameters, and no tuple may have a field of that name.
    """
    _compiled_classes.add(cls)
    for name, member in vars(cls).items():
        if inspect.isfunction(member) and not name.startswith("_") and name not in _bridged_names:
            _bridge(name, member)
    return cls
