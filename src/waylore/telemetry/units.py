"""The units and signs of columns that a logger writes as its user has set it: told from the values."""

from waylore.roads.geometry import METRES_PER_DEGREE
from waylore.telemetry.layout import Layout
from waylore.telemetry.mapping import AUTO, UNITS

_LEAST_TRACK_M = 200.0
_HOTTEST_C = 45.0
_PACK_COLUMN, _PACK_ABOVE_AIR_C = "Pack T1 C", 8.0


def _speed_unit(layout: Layout) -> str | None:
    """The one in which the speeds add up to the length of the track."""
    if "lat" not in layout.columns:
        return None
    query = f"""
        WITH fixes AS (
            SELECT time, lat, lon, lag(lat) OVER () AS lat0, lag(lon) OVER () AS lon0
            FROM samples WHERE abs(lat) <= 90 AND abs(lon) <= 180),
        moves AS (
            SELECT time, time - lag(time) OVER () AS step_s, {METRES_PER_DEGREE}
                * sqrt((lat - lat0) ** 2 + ((lon - lon0) * cos(radians(lat))) ** 2) AS step_m
            FROM fixes WHERE (lat, lon) <> (lat0, lon0)),
        speeds AS (
            SELECT time, avg(speed_kph) AS speed FROM samples WHERE speed_kph BETWEEN 1 AND 300 GROUP BY 1)
        SELECT median(3.6 * step_m / step_s / speed), sum(step_m) FROM moves ASOF JOIN speeds USING (time)
        WHERE step_s BETWEEN 0.01 AND 150 AND step_m / step_s BETWEEN 3 AND 70"""
    ratio, track_m = layout.table.connection.execute(query).fetchall()[0]
    if ratio is None or track_m < _LEAST_TRACK_M:
        return None
    factors = {unit: UNITS["speed_kph"][unit][0] for unit in ("km/h", "mph", "m/s")}
    return min(factors, key=lambda unit: max(ratio / factors[unit], factors[unit] / ratio))


def _temperature_unit(layout: Layout) -> str:
    """A car measures in half degrees Celsius. Whole numbers are compared with its battery's temperature."""
    table = layout.table
    query = """SELECT median(temperature_c), avg((temperature_c % 0.5 <> 0)::INT),
        avg((temperature_c % 1 <> 0)::INT) FROM samples WHERE isfinite(temperature_c)"""
    usual, off_grid, fractional = table.connection.execute(query).fetchall()[0]
    if usual is None:
        return "C"
    if usual > _HOTTEST_C or off_grid > 0.1:
        return "F"
    if fractional > 0.1 or _PACK_COLUMN not in table:
        return "C"
    pack_c = table.connection.execute(
        f"SELECT median({table.number_sql(_PACK_COLUMN)}) FROM source"
    ).fetchall()[0][0]
    air_c = usual if pack_c is None else pack_c - _PACK_ABOVE_AIR_C
    return "F" if abs((usual - 32) / 1.8 - air_c) < abs(usual - air_c) else "C"


def _has_reversed_current(layout: Layout) -> bool:
    """A logger's sign depends on the car and its sensor list. The gauge falls as current is drawn."""
    if not layout.logger or not {"current_a", "soc_percent"} <= layout.guessed:
        return False
    query = """
        SELECT sum(sign(amps * fall) * abs(amps)) < -0.5 * sum(abs(amps)) AND count(*) >= 5 FROM (
            SELECT avg(current_a) AS amps, arg_min(soc_percent, time) - arg_max(soc_percent, time) AS fall
            FROM samples WHERE abs(current_a) < 1000 AND soc_percent BETWEEN 1 AND 100
            GROUP BY vehicle, floor(time / 60))
        WHERE fall <> 0"""
    return bool(layout.table.connection.execute(query).fetchall()[0][0])


def settle_units(layout: Layout) -> None:
    """Convert the columns of `samples` whose unit is `auto`. One whose unit stays unknown is emptied."""
    if _has_reversed_current(layout):
        layout.table.connection.execute("UPDATE samples SET current_a = -current_a")
    names = [name for name, source in layout.columns.items() if source.unit == AUTO]
    speed = _speed_unit(layout) if "speed_kph" in names else None
    units = {
        "speed_kph": speed,
        "altitude_m": speed and ("ft" if speed == "mph" else "m"),
        "temperature_c": _temperature_unit(layout) if "temperature_c" in names else None,
    }
    for name in names:
        factor, offset = UNITS[name].get(units[name] or "", (float("nan"), 0.0))
        layout.table.connection.execute(f"UPDATE samples SET {name} = {name} * '{factor}'::DOUBLE + {offset}")
