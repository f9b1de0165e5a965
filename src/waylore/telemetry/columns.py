"""A log's rows as a sorted table of standard columns, which DuckDB moves to disk when it grows."""

from collections import Counter

from waylore.errors import InputError
from waylore.files.cells import MAX_CELL_CHARACTERS, Table
from waylore.telemetry.layout import Layout
from waylore.telemetry.mapping import UNITS
from waylore.telemetry.times import EARLIEST_S, LATEST_S, TIME_REMEDY, time_sql
from waylore.telemetry.trip import DEFAULT_VEHICLE

MEMORY_LIMIT = "256MB"
DAMAGED_ROWS = "(damaged rows)"
"""Stands for a column's name in the count of bad cells."""

_DEGREES_AND_MINUTES = r"^-?(\d{1,3})°? +-?([0-5]?\d(?:[.,]\d+)?)$"
_SAME_TRIP_S = 60.0
_FEW = 0.05


def _number_sql(layout: Layout, name: str) -> str:
    """NULL for an empty cell, -inf for one that says it is, and inf for other text."""
    table, source = layout.table, layout.columns[name]
    factor, offset = UNITS[name][source.unit] if source.unit else (1.0, 0.0)
    if source.column is None:
        return f"'{float(source.value or 0) * factor * source.scale + offset}'::DOUBLE"
    number, text = table.number_sql(source.column), table.text_sql(source.column)
    if source.unit == "deg min":
        parts = (f"regexp_extract({text}, '{_DEGREES_AND_MINUTES}', {group})" for group in (1, 2))
        degrees, minutes = (f"try_cast(replace({part}, ',', '.') AS DOUBLE)" for part in parts)
        number = f"coalesce(({degrees} + {minutes} / 60) * if(contains({text}, '-'), -1, 1), {number})"
    number = f"{number} * '{factor * source.scale}'::DOUBLE + '{offset}'::DOUBLE"
    other = (
        f"CASE WHEN {text} IS NULL THEN NULL WHEN {table.blank_sql(source.column)} THEN '-inf' ELSE 'inf' END"
    )
    return f"nullif(coalesce({number}, ({other})::DOUBLE), 'nan'::DOUBLE)"


def _name_sql(layout: Layout, name: str) -> str:
    """NULL where there is none. A name that is too long stays so, and is refused with its trips."""
    table, source = layout.table, layout.columns.get(name)
    if source is None:
        return "NULL::VARCHAR"
    if source.column is None:
        given = str(source.value).removesuffix(".0") if isinstance(source.value, float) else source.value
        table.connection.execute(f"SET VARIABLE {name} = ?", [given])
        return f"nullif(getvariable('{name}'), '')"
    text = f"left({table.label_sql(source.column)}, {MAX_CELL_CHARACTERS + 1})"
    return f"CASE WHEN {table.raw_sql(source.column)}::VARCHAR NOT IN ('\\N', '#N/A') THEN {text} END"


def _first_row(table: Table, condition: str) -> int:
    query = (
        f"SELECT row FROM (SELECT row_number() OVER () - 1 AS row, * FROM source) WHERE {condition} LIMIT 1"
    )
    found = table.connection.execute(query).fetchall()
    return found[0][0] if found else 0


def _count_damage(table: Table, n_rows: int, n_damaged: int) -> int:
    """A few damaged rows cost only themselves. Many are a fault of the file."""
    if (n_undecoded := table.count_undecoded()) > _FEW * n_rows:
        raise InputError(f"Cannot read {table.label}: it is not UTF-8 text. Save it as CSV in UTF-8.")
    if n_damaged > max(2, 0.25 * n_rows) or n_damaged == n_rows > 0:
        raise InputError(
            f"{table.label}: {n_damaged:,} of its {n_rows:,} rows are out of shape, the first being data row "
            f"{_first_row(table, table.damaged_sql) + 1}. In CSV, put quotes around values that hold the "
            "separator. In JSON Lines, write one object on each line."
        )
    return n_undecoded + n_damaged


def _count_bad_cells(layout: Layout, select: dict[str, str], lenient: frozenset[str]) -> Counter[str]:
    """Those that are no time or number at all. A column that is mostly so is the wrong one."""
    table, times = layout.table, [name for name in select if name not in UNITS]
    numbers = [name for name in select if name in UNITS]
    # A row of totals, or a repeated header, has neither a time nor a position.
    is_sample = f"({times[0]} NOT NULL OR {'abs(lat) <= 90' if 'lat' in select else 'false'})"
    counts = [
        f"count(*) FILTER ({name} IS NULL), count(*) FILTER ({name} IS NULL AND {is_sample})"
        for name in times
    ]
    counts += [
        f"count(*) FILTER ({is_sample} AND {test})"
        for name in numbers
        for test in (f"isfinite({name})", f"{name} = 'inf'", f"{name} = '-inf'")
    ]
    query = f"SELECT count(*), {', '.join(counts)} FROM cells WHERE NOT is_damaged"
    n_rows, *found = table.connection.execute(query).fetchall()[0]
    n_all = table.connection.execute("SELECT count(*) FROM cells").fetchall()[0][0]
    bad, tally = Counter({DAMAGED_ROWS: _count_damage(table, n_all, n_all - n_rows)}), iter(found)
    if n_rows == 0:
        raise InputError(f"{table.label} has a header but no samples.")
    for name in times:
        n_unread, n_lost = next(tally), next(tally)
        if 2 * n_unread > n_rows:
            raise table.bad_cell(layout.name(name), _first_row(table, f"{select[name]} IS NULL"), TIME_REMEDY)
        bad[layout.name(name)] += n_lost if "lat" in select else n_unread
    for name in numbers:
        n_read, n_junk, n_marks = next(tally), next(tally), next(tally)
        if n_junk > n_read and name not in lenient:
            row = _first_row(table, f"{select[name]} = 'inf'")
            raise table.bad_cell(layout.name(name), row, "Write a plain number, such as 1234.5")
        # Where many cells say that they are empty, that is how the logger writes an empty cell.
        bad[layout.name(name)] += n_junk + n_marks * (n_marks < 2 * _FEW * n_read)
    return +bad


def _vehicle_sql(layout: Layout, bad: Counter[str]) -> str:
    """The vehicle of each row, or NULL for the odd row whose vehicle is lost."""
    query = "SELECT count(*), count(vehicle), min(vehicle) = max(vehicle) FROM cells"
    n_rows, n_named, is_one = layout.table.connection.execute(query).fetchall()[0]
    if n_named == n_rows:
        return "vehicle"
    is_odd = n_rows - n_named < _FEW * n_rows
    if is_one and (is_odd or "vehicle" in layout.guessed):
        return "(SELECT min(vehicle) FROM cells)"
    if is_odd:
        bad[layout.name("vehicle")] += n_rows - n_named
        return "vehicle"
    return f"coalesce(vehicle, '{DEFAULT_VEHICLE}')"


def _trip_sql(layout: Layout, time: str) -> str:
    """A row without a label, in the midst of a trip, belongs to it."""
    query = "SELECT count(trip) BETWEEN 1 AND count(*) - 1 FROM cells"
    if layout.is_summary or not layout.table.connection.execute(query).fetchall()[0][0]:
        return "coalesce(trip, '')"
    labelled = f"if(trip IS NULL, NULL, {{'trip': trip, 'time': {time}}}) IGNORE NULLS"
    before, after = (
        f"{pick}_value({labelled}) OVER (PARTITION BY vehicle ORDER BY {time}, trip ROWS BETWEEN {rows})"
        for pick, rows in (
            ("last", "UNBOUNDED PRECEDING AND CURRENT ROW"),
            ("first", "CURRENT ROW AND UNBOUNDED FOLLOWING"),
        )
    )
    is_inside = f"({before}).trip = ({after}).trip AND ({after}).time - ({before}).time <= {_SAME_TRIP_S}"
    return f"coalesce(trip, CASE WHEN {is_inside} THEN ({before}).trip END, '')"


def time_columns(layout: Layout, time_zone: str) -> dict[str, str]:
    """SQL for the Unix time in each column that holds one; NULL where it cannot be read."""
    rules = {"time": layout.time}
    if layout.is_summary:
        rules = {
            n: layout.time.model_copy(update={"column": layout.name(n)}) for n in ("start_time", "end_time")
        }
    return {name: time_sql(layout.table, rule, time_zone) for name, rule in rules.items()}


def load_samples(layout: Layout, times: dict[str, str], lenient: frozenset[str]) -> Counter[str]:
    """Make the table `samples`, and count the cells that could not be read, by the log's names.

    It has `vehicle`, `trip` ('' for none), the `times` and the layout's numbers, and is sorted by the first
    three. A number that is missing or unreadable is NaN.
    """
    table, numbers = (
        layout.table,
        {name: _number_sql(layout, name) for name in UNITS if name in layout.columns},
    )
    in_range = f"(SELECT if(s BETWEEN {EARLIEST_S} AND {LATEST_S}, s, NULL) FROM (SELECT {{}} AS s))"
    select = times | numbers | {name: _name_sql(layout, name) for name in ("vehicle", "trip")}
    # After an update, a logger may write more columns under the old header.
    select["is_damaged"] = "false" if layout.logger else table.damaged_sql
    ranged = ", ".join(f"if({n} BETWEEN {EARLIEST_S} AND {LATEST_S}, {n}, NULL) AS {n}" for n in times)
    table.connection.execute(f"""
        SET memory_limit = '{MEMORY_LIMIT}'; SET threads = 2;
        CREATE TEMP TABLE cells AS SELECT * REPLACE ({ranged})
        FROM (SELECT {", ".join(f'{sql} AS "{name}"' for name, sql in select.items())} FROM source)""")
    readable = {name: in_range.replace("{}", sql) for name, sql in times.items()}
    bad = _count_bad_cells(layout, readable | numbers, lenient)
    finite = ", ".join(f"if(isfinite({name}), {name}, 'nan') AS {name}" for name in numbers)
    table.connection.execute(f"""
        CREATE TEMP TABLE samples AS FROM (
            SELECT {_vehicle_sql(layout, bad)} AS vehicle, {_trip_sql(layout, next(iter(times)))} AS trip,
                {", ".join(times)}, {finite}
            FROM cells
            WHERE NOT is_damaged AND {" AND ".join(f"{name} NOT NULL" for name in times)}
                AND ({" OR ".join(f"isfinite({name})" for name in numbers)}))
        WHERE vehicle NOT NULL ORDER BY 1, 2, 3;
        DROP TABLE cells""")
    return bad
