"""Which of a log's columns stands for which standard one: by the user's mapping, its logger, or its name."""

import functools
import tomllib
from dataclasses import dataclass, replace
from importlib import resources

from pydantic import BaseModel

from waylore.errors import InputError
from waylore.files.cells import Table, literal_sql
from waylore.files.csv_layout import column_key
from waylore.telemetry.mapping import TEXT_COLUMNS, UNITS, Column, LogMapping, Signals, TimeColumn
from waylore.telemetry.usual_names import telling_names, usual_columns

MAX_SIGNALS = 10_000
BATTERY_COLUMNS = ("power_kw", "energy_kwh", "soc_percent", "current_a", "voltage_v")
SUMMARY_COLUMNS = ("start_time", "end_time", "start_lat", "start_lon", "end_lat", "end_lon", "distance_km")

_OF_SUMMARIES = (*SUMMARY_COLUMNS, "start_soc_percent", "end_soc_percent")
_OF_BOTH = ("vehicle", "trip", "energy_kwh", "temperature_c", "payload_kg")
_USUAL_SIGNALS = [
    Signals(name_column=name, value_column="value") for name in ("signal", "signal_name", "pid")
]


class Logger(BaseModel):
    """A mapping that ships with the product. `header` are the columns by which its logs are known."""

    name: str
    header: list[str]
    mapping: LogMapping


@functools.cache
def loggers() -> list[Logger]:
    files = sorted((resources.files("waylore.telemetry") / "loggers").iterdir(), key=lambda file: file.name)
    return [Logger.model_validate(tomllib.loads(file.read_text(encoding="utf-8"))) for file in files]


@dataclass(frozen=True)
class Layout:
    table: Table
    time: TimeColumn
    columns: dict[str, Column]
    """The standard columns that the log has."""
    guessed: frozenset[str]
    """Those that the user neither mapped nor gave their standard name. A fault there costs only them."""
    logger: str | None
    signals: Signals | None

    @property
    def is_summary(self) -> bool:
        return "start_lat" in self.columns

    @property
    def has_positions(self) -> bool:
        return self.is_summary or "lat" in self.columns

    @property
    def has_battery(self) -> bool:
        return any(name in self.columns for name in (*BATTERY_COLUMNS, "start_soc_percent"))

    def name(self, column: str) -> str:
        """What the log calls a standard column."""
        return self.time.column if column == "time" else self.columns.get(column, Column()).column or column

    def unused(self) -> list[str]:
        times = () if self.is_summary else (self.time.column, self.time.date_column, self.time.offset_column)
        signals = (self.signals.name_column, self.signals.value_column) if self.signals else ()
        named = (source.column for source in self.columns.values())
        return self.table.unused(filter(None, (*times, *signals, *named)))


def expected_names(mapping: LogMapping) -> list[str]:
    """The names that the log's header may hold."""
    signals = [
        name for each in filter(None, [mapping.signals]) for name in (each.name_column, each.value_column)
    ]
    known = (name for logger in loggers() for name in logger.header)
    return [mapping.time.column, *map(mapping.column, mapping.columns), *signals, *telling_names(), *known]


def _spread(table: Table, signals: Signals, mapping: LogMapping) -> Table:
    """The table with a column for each signal, which is empty in the rows of the others."""
    name, value = table.text_sql(signals.name_column), table.raw_sql(signals.value_column)
    query = (
        f"SELECT DISTINCT left({name}, 200) AS name FROM source WHERE name NOT NULL LIMIT {MAX_SIGNALS + 1}"
    )
    spellings: dict[str, list[str]] = {}
    for (spelling,) in sorted(found := table.connection.execute(query).fetchall()):
        if spelling not in table:
            spellings.setdefault(column_key(spelling), []).append(spelling)
    if len(found) > MAX_SIGNALS:
        raise InputError(
            f"{table.label} has over {MAX_SIGNALS:,} signals. Is {signals.name_column!r} their name?"
        )
    names = [each[0] for each in spellings.values()]
    usual = (source.column or "" for source in usual_columns(names).values())
    wanted = set(map(column_key, (*usual, *UNITS, *map(mapping.column, mapping.columns))))
    cells = [
        f", CASE WHEN {name} IN ({', '.join(map(literal_sql, each))}) THEN {value} END AS c{place}"
        for place, (key, each) in enumerate(spellings.items(), len(table.header))
        if key in wanted
    ]
    query = "SELECT count(*) FROM duckdb_views() WHERE view_name = 'source'"
    kind = "VIEW" if table.connection.execute(query).fetchall()[0][0] else "TABLE"
    table.connection.execute(
        f"ALTER {kind} source RENAME TO signals; CREATE VIEW source AS SELECT *{''.join(cells)} FROM signals"
    )
    types = (table.type_of(signals.value_column),) * len(names)
    return replace(table, header=(*table.header, *names), types=table.types + types)


def _time_column(table: Table, given: TimeColumn, known: TimeColumn, usual: Column | None) -> TimeColumn:
    if "column" in given.model_fields_set:
        return given
    time = known if known.column in table else TimeColumn()
    if time.column not in table and usual and usual.column:
        is_utc = "utc" in usual.column.casefold()
        time = TimeColumn(column=usual.column, zone="UTC" if is_utc else None)
    time = time.model_copy(update={key: getattr(given, key) for key in given.model_fields_set})
    if time.column in table and "date" in table and not (time.date_column or time.format or time.unit):
        clock = f"regexp_matches({table.text_sql(time.column)}, '^\\d\\d?:\\d\\d')"
        query = f"SELECT avg(is_clock::INT) > 0.5 FROM (SELECT {clock} AS is_clock FROM source LIMIT 100)"
        if table.connection.execute(query).fetchall()[0][0]:
            return time.model_copy(update={"date_column": "date"})
    return time


def _require(layout: Layout, mapping: LogMapping, needs_energy: bool) -> None:
    columns, optional = layout.columns, () if needs_energy else (*BATTERY_COLUMNS, "speed_kph")
    needed = [name for name in mapping.columns if mapping.source(name).value is None and name not in optional]
    if layout.is_summary:
        needed += SUMMARY_COLUMNS
    else:
        needed += [
            "time",
            *(("lat", "lon") if {"lat", "lon"} & columns.keys() or not layout.has_battery else ()),
        ]
    names = [mapping.source(name).column or layout.name(name) for name in needed]
    try:
        layout.table.require(*dict.fromkeys(names))
    except InputError as error:
        raise InputError(f"{error} A mapping file (--mapping) gives columns other names.") from None


def find_layout(table: Table, mapping: LogMapping, needs_energy: bool, vehicle: str | None) -> Layout:
    """`vehicle` is that of all rows, whatever the log says."""
    signals = mapping.signals or next(
        (each for each in _USUAL_SIGNALS if each.name_column in table and each.value_column in table), None
    )
    if signals:
        table = _spread(table, signals, mapping)
    # A mapping that says where the positions are describes the whole log.
    known = (
        each for each in loggers() if "lon" not in mapping.columns and all(n in table for n in each.header)
    )
    logger = next(known, None)
    shipped = logger.mapping if logger else LogMapping()
    taken = {column_key(source.column or "") for source in mapping.columns.values()}
    usual = usual_columns(name for name in table.header if column_key(name) not in taken)
    time = _time_column(table, mapping.time, shipped.time, usual.pop("time", None))
    standard = {
        name: Column(column=name) for name in (*TEXT_COLUMNS, *UNITS) if name in table and name not in taken
    }
    columns = usual | {name: each for name, each in shipped.columns.items() if (each.column or "") in table}
    # "Trip" and "Lat" are standard names, but their logger knows better how to read them.
    columns |= {name: each for name, each in standard.items() if name not in shipped.columns}
    for name, source in mapping.columns.items():
        given = {key: getattr(source, key) for key in source.model_fields_set}
        is_whole = source.column is not None or source.value is not None
        columns[name] = (
            source if is_whole else columns.get(name, Column(column=name)).model_copy(update=given)
        )
    if vehicle is not None:
        columns["vehicle"] = Column(value=vehicle)
    columns = {name: each for name, each in columns.items() if each.column is None or each.column in table}
    is_summary = "start_lat" in columns and "lat" not in columns
    columns = {n: each for n, each in columns.items() if n in _OF_BOTH or (n in _OF_SUMMARIES) == is_summary}
    for pair in ({"current_a", "voltage_v"}, {"start_soc_percent", "end_soc_percent"}):
        if not pair <= columns.keys():
            columns = {name: each for name, each in columns.items() if name not in pair}
    guessed = frozenset(columns.keys() - mapping.columns.keys() - (standard.keys() - shipped.columns.keys()))
    layout = Layout(table, time, columns, guessed, logger.name if logger else None, signals)
    _require(layout, mapping, needs_energy)
    return layout
