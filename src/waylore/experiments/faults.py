"""Errors that know their place in an experiment file."""

import contextlib
import copy
import inspect
import tomllib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, TypeAlias, TypeVar

from pydantic import TypeAdapter, ValidationError

from waylore.checks import unknown_name
from waylore.errors import InputError, WayloreError
from waylore.experiments.user_code import blaming_user_code

Key: TypeAlias = tuple[str | int, ...]
Result = TypeVar("Result")

_LINES_SEARCHED, _CHARACTERS_SEARCHED = 500, 50_000
_STARRED = inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD


class SpecError(InputError):
    """Something is wrong with the value at `key`, such as `("policy", 1, "name")`."""

    def __init__(self, key: Key, reason: str) -> None:
        super().__init__(key, reason)
        self.key, self.reason = key, reason

    def __str__(self) -> str:
        return f"{dotted(self.key)}: {self.reason}" if self.key else self.reason


def dotted(key: Key) -> str:
    """The key as users write it in a sweep, with lists counted from 1."""
    return ".".join(str(part + 1) if isinstance(part, int) else part for part in key)


@contextlib.contextmanager
def at(*key: str | int) -> Iterator[None]:
    """Put any error of ours down to this key, unless it has a place already."""
    try:
        with blaming_user_code():
            yield
    except SpecError:
        raise
    except WayloreError as error:
        raise SpecError(key, str(error)) from None


def check_keywords(function: Callable[..., Any], given: Mapping[str, Any], key: Key) -> None:
    """Refuse unknown, missing and mistyped keywords of `function`."""
    declared = inspect.signature(function).parameters.values()
    parameters = {each.name: each for each in declared if each.kind not in _STARRED}
    takes_any = any(each.kind == each.VAR_KEYWORD for each in declared)
    for name, value in given.items():
        if name not in parameters:
            if takes_any:
                continue
            reason = unknown_name("key", name, parameters) if parameters else "Unknown key; this takes none."
            raise SpecError((*key, name), str(reason))
        if (kind := parameters[name].annotation) in (bool, int, float, str, int | None, float | None):
            try:
                TypeAdapter(kind).validate_python(value, strict=True)
            except ValidationError as error:
                raise SpecError((*key, name), f"{error.errors()[0]['msg']}, not {value!r}.") from None
    for name, parameter in parameters.items():
        if parameter.default is parameter.empty and name not in given:
            raise SpecError(key, f"The key {name!r} is missing.")


def checked_call(
    function: Callable[..., Result],
    given: Mapping[str, Any],
    key: Key,
    offered: Mapping[str, Any] | None = None,
) -> Result:
    """Call it with the file's keywords, and with those of `offered` that it names and the file leaves out."""
    names = inspect.signature(function).parameters
    filled = {name: value for name, value in (offered or {}).items() if name in names and name not in given}
    check_keywords(partial(function, **filled), given, key)
    with at(*key):
        try:
            with blaming_user_code():
                return function(**filled, **copy.deepcopy(dict(given)))
        except TypeError as error:
            raise InputError(f"A value here is of the wrong type: {error}.") from None


def of_kind(made: Any, kind: type[Result], reference: str, key: Key) -> Result:
    """What a user's class or function made, once it is known to be a `kind`."""
    if not isinstance(made, kind):
        raise SpecError(
            key, f"{reference} gives a {type(made).__name__}; make it a subclass of waylore.{kind.__name__}."
        )
    return made


def line_of(text: str, key: Key) -> int | None:
    """The line that sets `key`, or else the table nearest to it: where parsing the file first meets it."""
    lines = text[:_CHARACTERS_SEARCHED].split("\n")[:_LINES_SEARCHED]
    found, deepest, statement_start = None, 0, 1
    for number in range(1, len(lines) + 1):
        try:
            value: Any = tomllib.loads("\n".join(lines[:number]))
        except tomllib.TOMLDecodeError:  # In the middle of a value that spans lines.
            continue
        depth = 0
        with contextlib.suppress(LookupError, TypeError):
            for part in key:
                value = value[part]
                depth += 1
        if depth > deepest:
            found, deepest = statement_start, depth
        statement_start = number + 1
    return found
