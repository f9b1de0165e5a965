"""A log's times, in whatever spelling, as SQL for Unix seconds."""

from datetime import UTC, datetime

from waylore.errors import InputError
from waylore.files.tables import Table
from waylore.telemetry.mapping import SECONDS_PER, TimeColumn, zone_named

EARLIEST_S = datetime(1990, 1, 1, tzinfo=UTC).timestamp()
LATEST_S = datetime(2100, 1, 1, tzinfo=UTC).timestamp()
TIME_REMEDY = (
    "Write times from 1990 on as ISO 8601 (2025-01-31T07:30:00) or Unix time, "
    "or describe them under [time] in a mapping file"
)

_CLOCK = r"\d{1,2}:\d\d"
_DAY_AND_MONTH = r"^(\d{1,2})[/-](\d{1,2})[/-]\d{4}"
_PLAIN_DATES = [
    "%Y-%m-%d", "%Y/%m/%d", "%d.%m.%y", "%d.%m.%Y", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%d-%b-%y",
    "%d-%b-%Y", "%b %d %Y", "%B %d %Y", "%a %d %b %Y",
]  # fmt: skip
_COMPACT = ["%Y%m%dT%H%M%S", "%Y%m%dT%H%M%S%z", "%Y%m%d%H%M%S"]
_TWELVE_HOURS = ["%I:%M:%S %p", "%I:%M:%S.%f %p", "%I:%M %p"]


def _slashed_dates(table: Table, text: str, name: str) -> list[str]:
    """The patterns for dates like 01/02/2025, in the order of day and month that the column proves."""
    parts = [f"try_cast(regexp_extract(text, '{_DAY_AND_MONTH}', {group}) AS INT)" for group in (1, 2)]
    query = f"""SELECT max({parts[0]}), max({parts[1]}), min(text) FILTER ({parts[0]} <> {parts[1]})
        FROM (SELECT {text} AS text FROM source {{}})"""
    if table.connection.execute(query.replace("{}", "LIMIT 1000")).fetchall()[0][0] is None:
        return []
    first, second, example = table.connection.execute(query.replace("{}", "")).fetchall()[0]
    if example is not None and (first > 12) == (second > 12):
        raise InputError(
            f"{table.label}: {name} is {example[:40]!r}, and the column leaves open whether day or month "
            'comes first. Write ISO 8601, or set format = "%d/%m/%Y %H:%M:%S" or the like under [time] in a '
            "mapping file."
        )
    return ["%d/%m/%Y", "%d-%m-%Y"] if first > 12 else ["%m/%d/%Y", "%m-%d-%Y"]


def _from_text(table: Table, text: str, time: TimeColumn) -> str:
    if time.format is not None:
        table.connection.execute("SET VARIABLE time_format = ?", [time.format])
        return f"epoch(try_strptime({text}, getvariable('time_format'))::TIMESTAMPTZ)"
    patterns = _slashed_dates(table, text, time.date_column or time.column) + _PLAIN_DATES
    day = f"replace(regexp_extract({text}, '^(.*?)[ T,_]+{_CLOCK}', 1), ',', '')"
    clock = f"replace(regexp_extract({text}, '[ T_]({_CLOCK}.*)', 1), ',', '.')"
    clock = f"regexp_replace({clock}, ' +([-+])', '\\1')"
    clock = f"coalesce(try_strptime({clock}, {_TWELVE_HOURS})::TIME::VARCHAR, {clock})"
    # A cast alone would take 01/02/25 for a day of the year 1, and a bare date for midnight.
    iso = f"CASE WHEN regexp_matches({text}, '^\\d{{4}}-\\d\\d-\\d\\d.{_CLOCK}') THEN {text} END"
    respelled = f"try_strptime({day}, {patterns})::DATE || ' ' || {clock}"
    if time.offset_column is not None:
        respelled = f"coalesce({respelled}, try_strptime({text}, {patterns})::VARCHAR)"
    compact = " ".join(f", try_strptime({text}, '{pattern}')::TIMESTAMPTZ" for pattern in _COMPACT)
    return f"epoch(coalesce(try_cast({iso} AS TIMESTAMPTZ), try_cast({respelled} AS TIMESTAMPTZ) {compact}))"


def _from_unix(number: str) -> str:
    """The years that we accept span less than a factor of 1000, so a number's size tells its unit."""
    cases = (
        f"WHEN {number} BETWEEN {EARLIEST_S * per} AND {LATEST_S * per} THEN {number} / {per}"
        for per in (1.0, 1e3, 1e6, 1e9)
    )
    return f"CASE {' '.join(cases)} END"


def _start_sql(table: Table, time: TimeColumn) -> str:
    if time.unit is not None:
        origin = time.origin or datetime(1970, 1, 1, tzinfo=UTC)
        seconds = f"{table.number_sql(time.column)} * {SECONDS_PER[time.unit]}"
        if origin.tzinfo is not None:
            return f"{seconds} + {origin.timestamp()}"
        # Counted on the local clock, as a spreadsheet counts its days.
        microseconds = f"try_cast(({seconds} + {origin.replace(tzinfo=UTC).timestamp()}) * 1e6 AS BIGINT)"
        return f"epoch(make_timestamp({microseconds})::TIMESTAMPTZ)"
    kind = table.type_of(time.column)
    if kind.startswith("TIMESTAMP"):
        local = "" if "ZONE" in kind else "::TIMESTAMP::TIMESTAMPTZ"
        return f"epoch({table.raw_sql(time.column)}{local})"
    text = table.text_sql(time.column)
    if time.date_column is not None:
        return _from_text(table, f"({table.text_sql(time.date_column)} || ' ' || {text})", time)
    if time.format is not None:
        return _from_text(table, text, time)
    unix = f"CASE WHEN NOT contains({text}, ':') THEN {_from_unix(table.number_sql(time.column))} END"
    return f"coalesce({unix}, {_from_text(table, text, time)})"


def time_sql(table: Table, time: TimeColumn, store_zone: str) -> str:
    """SQL for each row's Unix time in whole milliseconds; NULL where it cannot be read."""
    table.connection.execute("SET TimeZone = ?", [zone_named(time.zone or store_zone).key])
    seconds = _start_sql(table, time)
    if time.offset_column is not None:
        seconds = f"{seconds} + {table.number_sql(time.offset_column)} * {SECONDS_PER[time.offset_unit]}"
    return f"round(({seconds}) * 1000) / 1000"
