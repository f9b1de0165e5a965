"""The classes and functions that an experiment file names as `module:name`."""

import ast
import builtins
import contextlib
import functools
import hashlib
import importlib
import operator
import sys
import traceback
import uuid
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from waylore.errors import InputError, WayloreError

_PREFIX = "_experiment_"


class Source(NamedTuple):
    path: Path
    text: bytes
    is_package: bool


def is_reference(name: str | None) -> bool:
    return name is not None and ":" in name


class UserCode:
    """Holds the text of the modules beside the file, so that it travels to workers without a shared disk.

    They are imported into a package of their own, so an edited module never meets its older self.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._package = folder.absolute(), f"{_PREFIX}{uuid.uuid4().hex}"
        self._sources: dict[str, Source] = {}
        self.digests: dict[str, str] = {}
        """For each reference, a hash of its module and of the modules beside it that this imports."""

    def resolve(self, reference: str) -> Any:
        module_name, _, name = reference.partition(":")
        if not all(part.isidentifier() for part in (*module_name.split("."), *name.split("."))):
            raise InputError(f"Write {reference!r} as module:name, such as mine:Always for mine.py.")
        with blaming_user_code():
            if reference not in self.digests:
                self.digests[reference] = self._gather(module_name)
            module = self._import(module_name)
        try:
            found = operator.attrgetter(name)(module)
        except AttributeError:
            raise InputError(f"The module {module_name} has no {name}; check the spelling.") from None
        if not callable(found):
            raise InputError(f"{reference} is a {type(found).__name__}; name a class or a function.")
        return found

    def _gather(self, module_name: str) -> str:
        used: dict[str, bytes] = {}
        waiting = [module_name]
        while waiting:
            name = waiting.pop()
            if name and name not in used and (source := self._sources.get(name) or self._read(name)):
                self._sources[name], used[name] = source, source.text
                waiting += [name.rpartition(".")[0], *_imported(name, source)]
        if module_name in used:
            return hashlib.sha256(repr(sorted(used.items())).encode()).hexdigest()
        self._import(module_name)
        return _installed_digest(sys.modules[module_name.partition(".")[0]])

    def _read(self, name: str) -> Source | None:
        base = self._folder.joinpath(*name.split("."))
        for path in base / "__init__.py", base.with_suffix(".py"):
            if path.is_file():
                return Source(path, path.read_bytes(), path.parent == base)
        return None

    def _import(self, name: str) -> ModuleType:
        if name in self._sources:
            if self._package not in sys.modules:
                sys.meta_path.append(self)
            return importlib.import_module(f"{self._package}.{name}")
        try:
            return importlib.import_module(name)
        except ModuleNotFoundError as error:
            if not f"{name}.".startswith(f"{error.name}."):
                raise
            raise InputError(
                f"There is no {name.replace('.', '/')}.py beside the file, and no installed module {name}."
            ) from None

    # The rest is Python's protocol for finding and loading modules.

    def find_spec(self, full_name: str, *_: Any) -> ModuleSpec | None:
        package, _dot, name = full_name.partition(".")
        if package != self._package or not (name == "" or self._holds(name)):
            return None
        source, loader = self._sources.get(name), self
        return ModuleSpec(full_name, loader, is_package=not source or source.is_package)  # type: ignore[arg-type]

    def _holds(self, name: str) -> bool:
        return any(f"{each}.".startswith(f"{name}.") for each in self._sources)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if source := self._sources.get(module.__name__.partition(".")[2]):
            own_builtins = {**vars(builtins), "__import__": self._import_statement}
            vars(module).update(__file__=str(source.path), __builtins__=own_builtins)
            exec(compile(source.text, source.path, "exec"), vars(module))

    def _import_statement(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        if level or not self._holds(top := name.partition(".")[0]):
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{self._package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self._package}.{top}"]


def _imported(name: str, source: Source) -> Iterator[str]:
    """All that an import statement of the module could mean as a module."""
    package = name if source.is_package else name.rpartition(".")[0]
    try:
        tree = ast.parse(source.text, source.path)
    except SyntaxError as error:
        raise InputError(f"{source.path}, line {error.lineno}: {error.msg}.") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), f"top.{package}".rstrip("."))
            base = base.partition(".")[2] if node.level else base
            yield from (base, *(f"{base}.{alias.name}".lstrip(".") for alias in node.names))


@functools.cache
def _installed_digest(top: ModuleType) -> str:
    """Of a whole package. It is taken once, since the process keeps the code that it first imported."""
    files = [file for folder in getattr(top, "__path__", ()) for file in sorted(Path(folder).rglob("*.py"))]
    if not files and (file_name := getattr(top, "__file__", None)):
        files = [Path(file_name)]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


@contextlib.contextmanager
def blaming_user_code() -> Iterator[None]:
    """Report an exception that passed through a module beside the file at that module's line."""
    try:
        yield
    except WayloreError:
        raise
    except Exception as error:
        for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
            if frame.f_globals.get("__name__", "").startswith(_PREFIX):
                place = f"{frame.f_code.co_filename}, line {line}"
                raise InputError(f"{place}: {type(error).__name__}: {error}") from error
        raise
