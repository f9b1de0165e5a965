"""JSON bodies from the fields of a request. They check keys and types; the request checks the values."""

from collections.abc import Sequence
from dataclasses import MISSING, fields
from datetime import date, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, create_model

from waylore.options import Options, options_of
from waylore.rounds.request import Moment
from waylore.routing.request import Point, Visit

EXACT = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


def _iso_time(text: object) -> datetime:
    try:
        return datetime.fromisoformat(text if isinstance(text, str) else "")
    except ValueError:
        raise ValueError("must be ISO 8601, such as 2025-01-31T07:30 or 2025-01-31T07:30+01:00") from None


IsoTime = Annotated[datetime, BeforeValidator(_iso_time)]


class Body(BaseModel):
    model_config = ConfigDict(**EXACT, use_attribute_docstrings=True)

    def keywords(self) -> dict[str, Any]:
        """The fields that were given, as Python's interface takes them."""
        return {name: _plain(getattr(self, name)) for name in self.model_fields_set}


class PointBody(Body):
    lat: float
    lon: float


class VisitBody(PointBody):
    stop_s: float = Field(Visit.stop_s, description=options_of(Visit)["stop_s"].help)
    load_change_kg: float = Field(Visit.load_change_kg, description=options_of(Visit)["load_change_kg"].help)


_ON_THE_WIRE: dict[Any, Any] = {
    Point: PointBody,
    Point | None: PointBody | None,
    Sequence[Point]: list[PointBody],
    Sequence[Point | Visit]: list[VisitBody],
    datetime | None: IsoTime | None,
    date | None: Annotated[date, Field(strict=False)] | None,
    Moment: str,
    Moment | None: str | None,
}


def _plain(value: Any) -> Any:
    if isinstance(value, VisitBody):
        return Visit(**vars(value))
    if isinstance(value, PointBody):
        return value.lat, value.lon
    return [_plain(each) for each in value] if isinstance(value, list) else value


def body_of(kind: type[Options], name: str) -> Any:
    """A `Body` class with the fields of `kind`."""
    declared: dict[str, Any] = {}
    for field in sorted(fields(kind), key=lambda each: each.kw_only is True):
        option, wire_type = field.metadata["option"], _ON_THE_WIRE.get(field.type, field.type)
        if option.choices:
            choice: Any = Literal[option.choices]
            wire_type = choice if option.most is None else list[choice]
        span = f" From {option.between[0]:g} to {option.between[1]:g}." if option.between else ""
        default: Any = ... if field.default is MISSING else field.default
        declared[field.name] = (
            wire_type,
            Field(default, description=option.help + span, max_length=option.most),
        )
    return create_model(name, __base__=Body, __doc__=kind.__doc__, **declared)
