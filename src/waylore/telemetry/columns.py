"""A log's rows as a sorted table of standard columns, which DuckDB moves to disk when it grows."""

import itertools

from waylore.errors import InputError
from waylore.files.tables import MAX_CELL_CHARACTERS, Table
from waylore.telemetry.mapping import NAME_COLUMNS, UNITS, LogMapping
from waylore.telemetry.times import EARLIEST_S, LATEST_S, TIME_REMEDY, time_sql
from waylore.telemetry.trip import CHANNELS, DEFAULT_VEHICLE, ENERGY_CHANNELS

MEMORY_LIMIT = "256MB"


def expected_names(mapping: LogMapping) -> list[str]:
    """The names that the log's header may hold."""
    return [mapping.time.column, *map(mapping.column, (*NAME_COLUMNS, *UNITS))]


def _has(table: Table, mapping: LogMapping, name: str) -> bool:
    return mapping.source(name).value is not None or mapping.column(name) in table


def _require_columns(table: Table, mapping: LogMapping, needs_energy: bool) -> None:
    energy = (*ENERGY_CHANNELS, "current_a", "voltage_v")
    named = [
        mapping.column(name)
        for name, source in mapping.columns.items()
        if source.value is None and (needs_energy or name not in (*energy, "speed_kph"))
    ]
    try:
        table.require(*dict.fromkeys([mapping.time.column, *map(mapping.column, ("lat", "lon")), *named]))
    except InputError as error:
        raise InputError(f"{error} A mapping file (--mapping) gives columns other names.") from None


def _number_sql(table: Table, mapping: LogMapping, name: str) -> str:
    source, column = mapping.source(name), mapping.column(name)
    if source.value is not None:
        number = f"{float(source.value)}::DOUBLE"
    elif column in table:
        number = f"coalesce({table.number_sql(column)}, if({table.blank_sql(column)}, NULL, 'inf'::DOUBLE))"
    else:
        return "NULL::DOUBLE"
    factor, offset = UNITS[name][source.unit] if source.unit else (1.0, 0.0)
    return f"({number} * '{factor * source.scale}'::DOUBLE + '{offset}'::DOUBLE)"


def _name_sql(table: Table, mapping: LogMapping, name: str, default: str) -> str:
    value, column = mapping.source(name).value, mapping.column(name)
    if value is not None or column not in table:
        given = str(value).removesuffix(".0") if isinstance(value, float) else value
        table.connection.execute(f"SET VARIABLE {name} = ?", [default if given is None else given])
        text = f"getvariable('{name}')"
    else:
        text = f"coalesce({table.label_sql(column)}, '{default}')"
    return f"left({text}, {MAX_CELL_CHARACTERS})"


def _first_bad_row(table: Table, condition: str) -> int | None:
    query = (
        f"SELECT row FROM (SELECT row_number() OVER () - 1 AS row, * FROM source) WHERE {condition} LIMIT 1"
    )
    found = table.connection.execute(query).fetchall()
    return found[0][0] if found else None


def _refuse_unreadable(table: Table, mapping: LogMapping, select: dict[str, str], needs_energy: bool) -> None:
    """A column that is mostly unreadable is a fault of the file. A few such cells cost only their trips."""
    names = [name for name in CHANNELS[1:] if needs_energy or name not in ENERGY_CHANNELS]
    junk = ", ".join(f"count(*) FILTER (isinf({name})) * 2 > count({name})" for name in names)
    query = f"""SELECT count(*), count(*) FILTER (time_s IS NULL) * 2 > count(*)
        OR count(*) FILTER (time_s IS NULL AND trip = '') > 0, {junk} FROM samples"""
    n_rows, lacks_times, *is_junk = table.connection.execute(query).fetchall()[0]
    if n_rows == 0:
        raise InputError(f"{table.label} has a header but no samples.")
    if lacks_times:
        readable = f"coalesce({select['time_s']} BETWEEN {EARLIEST_S} AND {LATEST_S}, false)"
        raise table.bad_cell(mapping.time.column, _first_bad_row(table, f"NOT {readable}") or 0, TIME_REMEDY)
    for channel in itertools.compress(names, is_junk):
        for name in [channel] if _has(table, mapping, channel) else ["current_a", "voltage_v"]:
            if (row := _first_bad_row(table, f"isinf({select[name]})")) is not None:
                raise table.bad_cell(mapping.column(name), row, "Write a plain number, such as 1234.5")


def vehicles_of_opposite_sign(table: Table) -> set[str]:
    """Those whose battery fills on the move over the whole log, unless descents can be the cause.

    They cannot where it drains on slowing down. Sparse samples show that only faintly, so a hint is enough.
    """
    query = """
        SELECT vehicle FROM (
            SELECT vehicle, power_kw, lead(speed_kph) OVER () ** 2 - lag(speed_kph) OVER () ** 2 AS gain,
                time_s - lag(time_s) OVER () > 10 AS is_sparse
            FROM samples WHERE speed_kph > 5 AND speed_kph < 300 AND abs(power_kw) < 2000)
        GROUP BY vehicle
        HAVING avg(power_kw) < 0 AND isfinite(corr(power_kw, gain)) AND corr(power_kw, gain)
            < if(avg(is_sparse::INT) > 0.5 AND count(*) > 50, 0, least(-0.05, -3 / sqrt(count(*))))"""
    return {vehicle for (vehicle,) in table.connection.execute(query).fetchall()}


def load_samples(table: Table, mapping: LogMapping, time_zone: str, needs_energy: bool) -> None:
    """Make the table `samples`: vehicle, trip ('' for none) and `CHANNELS`, sorted by the first three.

    An empty cell is NULL, and a cell that is not a number is infinite.
    """
    _require_columns(table, mapping, needs_energy)
    select = {name: _number_sql(table, mapping, name) for name in UNITS}
    select["time_s"] = time_sql(table, mapping.time, time_zone)
    select["vehicle"] = _name_sql(table, mapping, "vehicle", DEFAULT_VEHICLE)
    select["trip"] = _name_sql(table, mapping, "trip", "")
    table.connection.execute(f"SET memory_limit = '{MEMORY_LIMIT}'; SET threads = 2")
    table.connection.execute(f"""
        CREATE TEMP TABLE samples AS
        SELECT vehicle, trip, if(time_s BETWEEN {EARLIEST_S} AND {LATEST_S}, time_s, NULL) AS time_s,
            lat, lon, speed_kph, temperature_c, payload_kg,
            coalesce(power_kw, current_a * voltage_v / 1000) AS power_kw, energy_kwh, soc_percent, altitude_m
        FROM (SELECT {", ".join(f"{sql} AS {name}" for name, sql in select.items())} FROM source) AS log
        WHERE log.time_s IS NOT NULL OR abs(lat) <= 90 -- A row of totals or a repeated header has neither.
        ORDER BY 1, 2, 3""")
    _refuse_unreadable(table, mapping, select, needs_energy)
