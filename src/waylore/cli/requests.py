"""Command-line options from the fields of a request."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import MISSING, Field, fields
from datetime import date, datetime
from typing import Annotated, Any

import typer

from waylore.cli.options import parse_point, parse_time
from waylore.errors import InputError
from waylore.options import Options
from waylore.routing.request import Point, Visit

Command = Callable[..., None]


def _parse_visit(text: str, option: str) -> Visit:
    try:
        lat, lon, *more = map(float, text.strip("()[] ").split(","))
        return Visit(lat, lon, *more)
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError(
            f"{option} is {text!r}. Write LAT,LON in degrees, and perhaps the seconds there and the "
            "change of load in kg, such as 43.731,7.419,300,-20."
        ) from None


def _parse_date(text: str, option: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise InputError(f"{option} is {text!r}. Write a date such as 2025-01-31.") from None


# The types that are typed as text: the placeholder for each, and what reads it.
_PARSERS: dict[Any, tuple[str, Callable[[str, str], Any]]] = {
    Point: ("LAT,LON", parse_point),
    Point | None: ("LAT,LON", parse_point),
    Sequence[Point]: ("LAT,LON", parse_point),
    Sequence[Point | Visit]: ("LAT,LON[,STOP_S[,LOAD_CHANGE_KG]]", _parse_visit),
    datetime | None: ("TIME", parse_time),
    date | None: ("DATE", _parse_date),
}


def takes(kind: type[Options]) -> Callable[[Command], Command]:
    """Offer each field of `kind` as an option, and hand the command its `request` argument."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_request(**arguments: Any) -> None:
            given = {each.name: _value(each, arguments.pop(each.name)) for each in fields(kind)}
            command(request=kind(**given), **arguments)

        parameters: list[inspect.Parameter] = []
        for name, own in inspect.signature(command).parameters.items():
            ordered = sorted(fields(kind), key=lambda each: each.kw_only is True)
            parameters += (
                map(_parameter, ordered) if name == "request" else [own.replace(kind=own.KEYWORD_ONLY)]
            )
        with_request.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_request.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_request

    return decorate


def _flag(field: Field[Any]) -> str:
    return str(field.metadata["option"].flag or f"--{field.name.replace('_', '-')}")


def _parameter(field: Field[Any]) -> inspect.Parameter:
    option, flag = field.metadata["option"], _flag(field)
    kind, default, metavar, help = field.type, field.default, option.metavar, option.help
    if kind in _PARSERS:
        kind, metavar = str | None, _PARSERS[kind][0]
    if option.choices:
        help += f" One of: {', '.join(option.choices)}."
    if option.most is not None:
        kind, default, help = list[str] | None, None, f"{help} Repeat for more."
    if kind is bool:
        flag, metavar = f"{flag}/--no-{flag[2:]}" if default else flag, None
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if default is MISSING else default,
        annotation=Annotated[kind, typer.Option(flag, metavar=metavar, help=help)],
    )


def _value(field: Field[Any], typed: Any) -> Any:
    if typed is None:
        return field.default
    if field.type not in _PARSERS:
        return typed
    parse, flag = _PARSERS[field.type][1], _flag(field)
    return [parse(text, flag) for text in typed] if isinstance(typed, list) else parse(typed, flag)
