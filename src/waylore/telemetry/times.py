"""A log's times, in whatever spelling, as SQL for Unix seconds."""

import itertools
from datetime import UTC, datetime, timedelta, timezone

from waylore.errors import InputError
from waylore.files.tables import Table
from waylore.telemetry.mapping import SECONDS_PER, TimeColumn, zone_named

EARLIEST_S = datetime(1990, 1, 1, tzinfo=UTC).timestamp()
LATEST_S = datetime(2100, 1, 1, tzinfo=UTC).timestamp()
TIME_REMEDY = (
    "Write times from 1990 on as ISO 8601 (2025-01-31T07:30:00) or Unix time, "
    "or describe them under [time] in a mapping file. Zone letters such as BST must be the store's, or the "
    "mapping's zone's"
)

_CLOCK = r"\d{1,2}:\d\d"
_DAY_AND_MONTH = r"^(\d{1,2})[/-](\d{1,2})[/-]\d{4}"
_PLAIN_DATES = [
    "%Y-%m-%d", "%Y/%m/%d", "%d.%m.%y", "%d.%m.%Y", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%d-%b-%y",
    "%d-%b-%Y", "%b %d %Y", "%B %d %Y", "%a %d %b %Y",
]  # fmt: skip
_COMPACT = ["%Y%m%dT%H%M%S", "%Y%m%dT%H%M%S%z", "%Y%m%d%H%M%S", "%Y%m%dT%H%M%S.%f", "%Y%m%dT%H%M%S.%f%z"]
_LETTERS = r" *\(?([A-Z]{3,5}|\b[a-z]{3,4})\)?$"
_SURE_LETTERS = {
    "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3,
    "EST": -5, "EDT": -4, "MDT": -6, "PDT": -7, "JST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}  # fmt: skip
_AMERICAN_LETTERS = {"CST": -6, "CDT": -5, "MST": -7, "PST": -8}
_TWELVE_HOURS = ["%I:%M:%S %p", "%I:%M:%S.%f %p", "%I:%M %p"]


def _slashed_dates(table: Table, text: str, name: str) -> list[str]:
    """The patterns for dates like 01/02/2025, in the order of day and month that the column proves."""
    parts = [f"try_cast(regexp_extract(text, '{_DAY_AND_MONTH}', {group}) AS INT)" for group in (1, 2)]
    query = f"""SELECT count(a) * 2 > count(text),
            count(*) FILTER (a BETWEEN 13 AND 31 AND b BETWEEN 1 AND 12),
            count(*) FILTER (b BETWEEN 13 AND 31 AND a BETWEEN 1 AND 12),
            min(text) FILTER (a <> b AND least(a, b) > 0 AND greatest(a, b) <= 31)
        FROM (SELECT {text} AS text, {parts[0]} AS a, {parts[1]} AS b FROM source {{}})"""
    if not table.connection.execute(query.replace("{}", "LIMIT 1000")).fetchall()[0][0]:
        return []
    _, days_first, months_first, example = table.connection.execute(query.replace("{}", "")).fetchall()[0]
    # A few corrupt cells may speak for the wrong order.
    if example is not None and max(days_first, months_first) <= 20 * min(days_first, months_first):
        raise InputError(
            f"{table.label}: {name} is {example[:40]!r}, and the column leaves open whether day or month "
            'comes first. Write ISO 8601, or set format = "%d/%m/%Y %H:%M:%S" or the like under [time] in a '
            "mapping file."
        )
    return ["%d/%m/%Y", "%d-%m-%Y"] if days_first > months_first else ["%m/%d/%Y", "%m-%d-%Y"]


def _zone_letters(zone_name: str) -> dict[str, timedelta]:
    """What letters such as BST stand for: the zone's own, and those that mean one thing everywhere."""
    hours = _SURE_LETTERS | (
        _AMERICAN_LETTERS if zone_name.startswith(("America/", "US/", "Canada/")) else {}
    )
    letters = {name: timedelta(hours=offset) for name, offset in hours.items()}
    for year, month in itertools.product((1995, 2005, 2015, 2025), (1, 7)):
        moment = datetime(year, month, 15, tzinfo=zone_named(zone_name))
        if (name := moment.tzname() or "").isalpha():
            letters[name.upper()] = moment.utcoffset() or timedelta()
    return letters


def _has_zone_letters(table: Table, text: str) -> bool:
    first_rows = f"SELECT {text} AS text FROM source LIMIT 1000"
    query = f"SELECT bool_or(regexp_matches(text, '{_LETTERS}')) FROM ({first_rows})"
    return bool(table.connection.execute(query).fetchall()[0][0])


def _with_offsets(text: str, zone_name: str) -> str:
    """Zone letters as offsets, or NULL. DuckDB would take BST for Bangladesh's time."""
    cases = " ".join(
        f"WHEN '{name}' THEN '{datetime(2000, 1, 1, tzinfo=timezone(offset)):%z}'"
        for name, offset in _zone_letters(zone_name).items()
    )
    letters = f"upper(regexp_extract({text}, '{_LETTERS}', 1))"
    offset = f"CASE {letters} {cases} END"
    return f"""CASE WHEN right({text}, 1) < 'A' OR suffix({text}, 'Z') OR {letters} = '' THEN {text}
        ELSE regexp_replace({text}, '{_LETTERS}', '') || {offset} END"""


def _from_text(table: Table, text: str, time: TimeColumn, zone_name: str) -> str:
    if time.format is not None:
        pattern = time.format
        if pattern.endswith("%Z") and _has_zone_letters(table, text):
            pattern, text = pattern.removesuffix("%Z").rstrip() + "%z", _with_offsets(text, zone_name)
        table.connection.execute("SET VARIABLE time_format = ?", [pattern])
        return f"epoch(try_strptime({text}, getvariable('time_format'))::TIMESTAMPTZ)"
    if _has_zone_letters(table, text):
        text = _with_offsets(text, zone_name)
    patterns = _slashed_dates(table, text, time.date_column or time.column) + _PLAIN_DATES
    day = f"replace(regexp_extract({text}, '^(.*?)[ T,_]+{_CLOCK}', 1), ',', '')"
    clock = f"replace(regexp_extract({text}, '[ T_]({_CLOCK}.*)', 1), ',', '.')"
    clock = f"regexp_replace({clock}, ' +([-+])', '\\1')"
    hours, offset = (f"regexp_extract({clock}, '^([^-+]*)(.*)', {group})" for group in (1, 2))
    clock = f"coalesce(try_strptime({hours}, {_TWELVE_HOURS})::TIME::VARCHAR || {offset}, {clock})"
    # A cast alone would take 01/02/25 for a day of the year 1, and a bare date for midnight.
    iso = f"CASE WHEN regexp_matches({text}, '^\\d{{4}}-\\d\\d-\\d\\d.{_CLOCK}') THEN {text} END"
    respelled = f"try_strptime({day}, {patterns})::DATE || ' ' || {clock}"
    if time.offset_column is not None:
        respelled = f"coalesce({respelled}, try_strptime({text}, {patterns})::VARCHAR)"
    zulu = f"regexp_replace({text}, 'Z$', '+00')"
    compact = " ".join(f", try_strptime({zulu}, '{pattern}')::TIMESTAMPTZ" for pattern in _COMPACT)
    return f"epoch(coalesce(try_cast({iso} AS TIMESTAMPTZ), try_cast({respelled} AS TIMESTAMPTZ) {compact}))"


def _from_unix(number: str) -> str:
    """The years that we accept span less than a factor of 1000, so a number's size tells its unit."""
    cases = (
        f"WHEN {number} BETWEEN {EARLIEST_S * per} AND {LATEST_S * per} THEN {number} / {per}"
        for per in (1.0, 1e3, 1e6, 1e9)
    )
    return f"CASE {' '.join(cases)} END"


def _start_sql(table: Table, time: TimeColumn, zone_name: str) -> str:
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
        return _from_text(table, f"({table.text_sql(time.date_column)} || ' ' || {text})", time, zone_name)
    if time.format is not None:
        return _from_text(table, text, time, zone_name)
    unix = f"CASE WHEN NOT contains({text}, ':') THEN {_from_unix(table.number_sql(time.column))} END"
    return f"coalesce({unix}, {_from_text(table, text, time, zone_name)})"


def time_sql(table: Table, time: TimeColumn, store_zone: str) -> str:
    """SQL for each row's Unix time in whole milliseconds; NULL where it cannot be read."""
    zone_name = zone_named(time.zone or store_zone).key
    table.connection.execute("SET TimeZone = ?", [zone_name])
    seconds = _start_sql(table, time, zone_name)
    if time.offset_column is not None:
        seconds = f"{seconds} + {table.number_sql(time.offset_column)} * {SECONDS_PER[time.offset_unit]}"
    return f"round(({seconds}) * 1000) / 1000"


def first_release_shifts_s(table: Table, time: TimeColumn, seconds: str) -> list[float]:
    """By how much release 0.1 misread this column's zone letters. Its stores hold those trips so shifted."""
    text = table.text_sql(time.column)
    if table.type_of(time.column) != "VARCHAR" or not _has_zone_letters(table, text):
        return []
    shift = f"round(epoch(try_cast({text} AS TIMESTAMPTZ)) - {seconds})"
    query = f"SELECT DISTINCT {shift} AS shift FROM source WHERE shift <> 0 LIMIT 4"
    return [shift_s for (shift_s,) in table.connection.execute(query).fetchall()]
