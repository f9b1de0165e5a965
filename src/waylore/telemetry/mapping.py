"""How a log's own columns, units and signs become the standard ones."""

from datetime import datetime
from os import PathLike
from typing import Annotated, Any, Literal, Self, TypeAlias
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BaseModel, BeforeValidator, ConfigDict, field_validator, model_validator

from waylore.checks import unknown_name
from waylore.errors import InputError
from waylore.files.toml_files import read_toml

# Per standard column and unit: standard value = factor * value + offset.
_DEGREES = {"deg": (1.0, 0.0), "deg min": (1.0, 0.0), "semicircles": (180 / 2**31, 0.0)}
_PERCENT = {"%": (1.0, 0.0), "fraction": (100.0, 0.0)}
UNITS: dict[str, dict[str, tuple[float, float]]] = {
    "lat": _DEGREES,
    "lon": _DEGREES,
    "speed_kph": {"km/h": (1.0, 0.0), "m/s": (3.6, 0.0), "mph": (1.609344, 0.0), "kn": (1.852, 0.0)},
    "temperature_c": {"C": (1.0, 0.0), "F": (5 / 9, -160 / 9), "K": (1.0, -273.15)},
    "payload_kg": {"kg": (1.0, 0.0), "t": (1000.0, 0.0), "lb": (0.45359237, 0.0)},
    "power_kw": {"kW": (1.0, 0.0), "W": (0.001, 0.0)},
    "energy_kwh": {"kWh": (1.0, 0.0), "Wh": (0.001, 0.0), "MJ": (1 / 3.6, 0.0), "J": (1 / 3.6e6, 0.0)},
    "current_a": {"A": (1.0, 0.0), "mA": (0.001, 0.0)},
    "voltage_v": {"V": (1.0, 0.0), "mV": (0.001, 0.0)},
    "altitude_m": {"m": (1.0, 0.0), "ft": (0.3048, 0.0)},
    "soc_percent": _PERCENT,
    # Those of a trip summary.
    "start_lat": _DEGREES,
    "start_lon": _DEGREES,
    "end_lat": _DEGREES,
    "end_lon": _DEGREES,
    "start_soc_percent": _PERCENT,
    "end_soc_percent": _PERCENT,
    "distance_km": {"km": (1.0, 0.0), "m": (0.001, 0.0), "mi": (1.609344, 0.0)},
}
AUTO = "auto"
"""The unit of a column whose values must tell it."""
for _name in ("speed_kph", "altitude_m", "temperature_c"):
    UNITS[_name][AUTO] = (1.0, 0.0)
TEXT_COLUMNS = ("vehicle", "trip", "start_time", "end_time")
TimeUnit: TypeAlias = Literal["ns", "us", "ms", "s", "min", "h", "d"]
SECONDS_PER = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}


def zone_named(name: str) -> ZoneInfo:
    """The time zone with this IANA name."""
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"Unknown time zone {name!r}. Give a name such as Europe/Lisbon or UTC.") from None


def _name_alone(value: Any) -> Any:
    return {"column": value} if isinstance(value, str) else value


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Column(_Strict):
    """Where one standard column comes from: a column of the log, or one value for all rows."""

    column: str | None = None
    value: str | float | None = None
    unit: str | None = None
    scale: float = 1.0
    """Multiplies the log's numbers before the unit is converted; -1 turns the sign."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.column is not None and self.value is not None:
            raise ValueError("give column or value, not both")
        if self.scale == 0:
            raise ValueError("scale must not be 0")
        return self


class TimeColumn(_Strict):
    """Where the time comes from, and how it is spelled."""

    column: str = "time"
    date_column: str | None = None
    """Holds the date, where `column` holds only the time of day."""
    format: str | None = None
    """A `strptime` pattern, for dates that could be read in two ways."""
    unit: TimeUnit | None = None
    origin: datetime | None = None
    """The moment at which a numeric time is 0; by default the start of 1970, in UTC."""
    offset_column: str | None = None
    offset_unit: TimeUnit = "s"
    zone: str | None = None
    """The zone of times written without one, where that is not the store's."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.origin is not None and self.unit is None:
            raise ValueError('origin needs a unit, such as unit = "s"')
        if self.unit is not None and (self.format or self.date_column):
            raise ValueError("unit is for numbers, format and date_column are for text; give one kind")
        if self.zone is not None:
            zone_named(self.zone)
        return self


class Signals(_Strict):
    """For a log with one signal per row. The signals' names then count as columns."""

    name_column: str
    value_column: str


class LogMapping(_Strict):
    """The contents of a mapping file. Columns that it does not name keep their standard or usual names."""

    time: Annotated[TimeColumn, BeforeValidator(_name_alone)] = TimeColumn()
    columns: dict[str, Annotated[Column, BeforeValidator(_name_alone)]] = {}
    signals: Signals | None = None

    @field_validator("columns")
    @classmethod
    def _names_standard_columns(cls, columns: dict[str, Column]) -> dict[str, Column]:
        for name, source in columns.items():
            if name == "time":
                raise ValueError('the time has a table of its own: [time] with column = "..."')
            if name in TEXT_COLUMNS:
                if source.unit is not None or source.scale != 1:
                    raise ValueError(f"{name} is text, and takes neither unit nor scale")
            elif name not in UNITS:
                raise ValueError(str(unknown_name("column", name, [*TEXT_COLUMNS, *UNITS])).rstrip("."))
            elif source.unit is not None and source.unit not in UNITS[name]:
                raise ValueError(str(unknown_name(f"unit of {name}", source.unit, UNITS[name])).rstrip("."))
            elif isinstance(source.value, str):
                raise ValueError(f"the value of {name} must be a number")
        return columns

    def source(self, name: str) -> Column:
        """The rule for one standard column."""
        return self.columns.get(name, Column())

    def column(self, name: str) -> str:
        """What the log calls one standard column."""
        return self.source(name).column or name


def load_mapping(mapping: LogMapping | str | PathLike[str] | None) -> LogMapping:
    """The mapping in a TOML file; for None, the standard columns."""
    if mapping is None:
        return LogMapping()
    return mapping if isinstance(mapping, LogMapping) else read_toml(mapping, LogMapping)
