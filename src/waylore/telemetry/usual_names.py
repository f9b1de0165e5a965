"""The names under which logs usually carry the standard columns.

A name is taken only where it can mean one thing. `power` and `temperature` need a unit, and `battery_level`
is as often a phone's as a vehicle's, so these are left to a mapping.
"""

import functools
import re
from collections.abc import Iterable

from waylore.telemetry.mapping import AUTO, UNITS, Column

_LAT, _LON = "lat latitude", "lon lng long longitude"
_SOC = "soc stateofcharge batterysoc hvbatterysoc packsoc stateofchargebms stateofchargedisplay"
_BATTERY = "pack hvbattery hv batterypack hybridevbatterysystem"


def _joined(first: str, second: str) -> str:
    return " ".join(one + other for one in first.split() for other in second.split())


def _at_end(end: str, names: str) -> str:
    return f"{_joined(end, names)} {_joined(names, end)}"


_START, _END = "start origin from departure", "end destination to arrival"
# Per standard column, the best name first. They are written without case, spaces or punctuation.
_NAMES = {
    "vehicle": "vehicle vehicleid vehid vehiclename vin carid vanid truckid taxiid busid assetid unitid "
    "licenseplate licenceplate numberplate plate registration deviceid trackerid imei",
    "trip": "trip tripid tripno tripnumber journeyid journey driveid trackid",
    "time": "time timestamp datetime timeutc timestamputc datetimeutc utctime utc unixtime epochtime epoch "
    "gpstime fixtime devicetime recordedat localtime ts date",
    "lat": f"{_LAT} {_joined('gps position location', _LAT)}",
    "lon": f"{_LON} {_joined('gps position location', _LON)}",
    "speed_kph": "speed vehiclespeed speedobd gpsspeed speedgps velocity",
    "altitude_m": "altitude elevation alt ele gpsaltitude",
    "temperature_c": _joined("ambient outside outdoor air ambientair outsideair", "temperature temp")
    + " temperature temp ambient oat",
    "payload_kg": "payload",
    "power_kw": f"power batterypower {_joined(_BATTERY, 'power')}",
    "energy_kwh": "energy energyused energyconsumed netenergy",
    "current_a": f"{_joined(_BATTERY, 'current')} batterycurrent current",
    "voltage_v": f"{_joined(_BATTERY, 'voltage')} batteryvoltage batterydcvoltage voltage",
    "soc_percent": _SOC,
    "start_time": _at_end(_START, "time datetime timestamp") + " start started startedat",
    "end_time": _at_end(_END, "time datetime timestamp") + " end ended endedat",
    "start_lat": _at_end(_START, _LAT),
    "start_lon": _at_end(_START, _LON),
    "end_lat": _at_end(_END, _LAT),
    "end_lon": _at_end(_END, _LON),
    "start_soc_percent": _at_end(_START, "soc stateofcharge"),
    "end_soc_percent": _at_end(_END, "soc stateofcharge"),
    "distance_km": "distance tripdistance",
}
_UNIT_SPELLINGS = {
    "deg": "deg degrees", "km/h": "kmh kph kmph", "m/s": "ms mps meterssecond", "kn": "kn knots",
    "m": "m meters metres", "ft": "ft feet", "mi": "mi miles", "C": "c degc celsius",
    "F": "f degf fahrenheit", "lb": "lb lbs", "A": "a amps", "V": "v volts", "%": "percent pct",
}  # fmt: skip
# What a name means that gives no unit. For the other numbers, such a name is not taken.
_BARE_UNITS = {"speed_kph": AUTO, "altitude_m": "m"} | {
    name: next(iter(units)) for name, units in UNITS.items() if "deg" in units or "%" in units
}


def _key(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.casefold())


@functools.cache
def _meanings() -> dict[str, tuple[int, str, str | None]]:
    """Per spelling: its rank, its standard column and its unit."""
    found: list[tuple[str, str, str | None]] = []
    for column, names in _NAMES.items():
        for name in names.split():
            for unit in UNITS.get(column, ()):
                found += [
                    (name + ending, column, unit) for ending in _UNIT_SPELLINGS.get(unit, _key(unit)).split()
                ]
            if column not in UNITS or column in _BARE_UNITS:
                found.append((name, column, _BARE_UNITS.get(column)))
    return {name: (rank, column, unit) for rank, (name, column, unit) in enumerate(found)}


def usual_columns(header: Iterable[str]) -> dict[str, Column]:
    """The standard columns, and `time`, that this header seems to hold."""
    meanings, found = _meanings(), []
    for name in header:
        # A nested key of JSON, or a sensor with a prefix, may be known by its last part.
        last = re.sub(r"^(.*\.|\d+_|\[\w+\])", "", name)
        if meaning := meanings.get(_key(name)) or meanings.get(_key(last)):
            found.append((*meaning, name))
    return {column: Column(column=name, unit=unit) for _, column, unit, name in sorted(found, reverse=True)}


def telling_names() -> list[str]:
    """Names that tell a header from a title above it."""
    return [
        *_NAMES,
        *(name for column in ("vehicle", "time", "lat", "lon") for name in _NAMES[column].split()),
    ]
