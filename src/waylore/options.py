"""Options that are declared once, for Python, the command line and HTTP alike.

The command line reads them to print its help, so nothing here may load NumPy at import.
"""

import functools
import importlib
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from datetime import datetime
from types import NoneType
from typing import Any, NamedTuple, Self, get_args

from waylore.errors import InputError

MAX_NAME_CHARACTERS = 200


class Option(NamedTuple):
    help: str
    metavar: str = "N"
    between: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    most: int | None = None
    """The longest that a list may be."""
    form: str = ""
    """Follows the name in an error, where the form is easy to mistake."""
    flag: str | None = None
    """Its name on the command line, where that is not the field's."""


def option(default: Any, help: str, **details: Any) -> Any:
    """A field of an `Options` class. The details are those of `Option`."""
    return field(default=default, metadata={"option": Option(help, **details)})


def required(help: str, **details: Any) -> Any:
    return option(MISSING, help, **details)


def same_as(kind: Any, name: str) -> Any:
    """A field that another class has declared."""
    return field(default=getattr(kind, name), metadata={"option": options_of(kind)[name]})


@functools.cache
def options_of(kind: Any) -> dict[str, Option]:
    return {each.name: each.metadata["option"] for each in fields(kind)}


@functools.cache
def _checks_of(kind: Any) -> list[tuple[str, Any, bool, Option]]:
    """Each field that has a range, choices or a length: its default, and whether it may be None."""
    return [
        (each.name, each.default, NoneType in get_args(each.type), declared)
        for each, declared in zip(fields(kind), options_of(kind).values(), strict=True)
        if declared.between or declared.choices or declared.most is not None
    ]


def checked_name(name: str, what: str) -> str:
    """Text that both databases can store, and a terminal can show."""
    is_text = isinstance(name, str) and not any(c < " " or "\ud800" <= c <= "\udfff" for c in name)
    if not is_text or not 0 < len(name) <= MAX_NAME_CHARACTERS:
        raise InputError(f"{what} must be 1 to {MAX_NAME_CHARACTERS} characters, with no control codes.")
    return name


def check_time(time: datetime, what: str) -> None:
    if not isinstance(time, datetime) or not 1970 <= time.year <= 2200:
        raise InputError(f"{what} must be a date and time between the years 1970 and 2200.")


@functools.cache
def _checks() -> Any:
    return importlib.import_module("waylore.checks")


def checked_option(name: str, value: Any, option: Option) -> Any:
    """The value within its range or among its choices. A list comes back as a tuple."""
    checks = _checks()
    if option.between:
        return checks.number_between(value, name + option.form, *option.between)
    if option.most is None:
        if option.choices and value not in option.choices:
            raise checks.unknown_name(name, value, option.choices)
        return value
    if isinstance(value, str | Mapping) or not hasattr(value, "__len__"):
        raise InputError(f"{name} must be a list, not {value!r}.")
    if len(value) > option.most:
        raise InputError(f"{name} has {len(value)} entries, but may have at most {option.most}.")
    return tuple(checked_option(name, each, option._replace(most=None)) for each in value)


@dataclass(frozen=True)
class Options:
    """A request whose fields are made by `option`, and checked as it is made."""

    def __post_init__(self) -> None:
        kind: Any = type(self)
        values = vars(self)
        for name, default, may_be_none, declared in _checks_of(kind):
            if (value := values[name]) is not default and not (value is None and may_be_none):
                values[name] = checked_option(name, value, declared)

    @classmethod
    def of(cls, *ends: Any, **given: Any) -> Self:
        """As calling the class, but a misspelt option is an `InputError` that names the right one."""
        kind: Any = cls
        for name in given.keys() - options_of(kind).keys():
            raise _checks().unknown_name("option", name, (each.name for each in fields(cls) if each.kw_only))
        return cls(*ends, **given)
