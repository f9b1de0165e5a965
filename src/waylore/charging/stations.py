"""Charging stations, from a map or from a table."""

from dataclasses import dataclass
from os import PathLike

import numpy as np

from waylore.checks import number_between
from waylore.errors import InputError
from waylore.roads.network import Network

MAX_STATIONS = 100_000
MIN_POWER_KW, MAX_POWER_KW = 0.5, 4000.0
_COLUMNS = ("id", "lat", "lon", "power_kw", "name")


@dataclass(frozen=True)
class Station:
    """A place to charge, beside a road."""

    id: str
    lat: float
    lon: float
    power_kw: float | None = None
    """The rated power, if it is known."""
    name: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "id", str(self.id))
        if not self.id:
            raise InputError("A station needs an id, by which reports can name it.")
        ranges = {"lat": (-90.0, 90.0), "lon": (-180.0, 180.0)}
        if self.power_kw is not None:
            ranges["power_kw"] = (MIN_POWER_KW, MAX_POWER_KW)
        for field, (low, high) in ranges.items():
            value = number_between(getattr(self, field), f"{field} of station {self.id!r}", low, high)
            object.__setattr__(self, field, value)


def map_stations(network: Network) -> list[Station]:
    """The stations drawn on the map. A power that no charger has counts as unknown."""
    columns = (network.charger_id, network.charger_lat, network.charger_lon, network.charger_power_kw)
    return [
        Station(label, lat, lon, power_kw if MIN_POWER_KW <= power_kw <= MAX_POWER_KW else None, str(name))
        for label, lat, lon, power_kw, name in zip(*columns, network.charger_name, strict=True)
    ]


def read_stations(path: str | PathLike[str], *, label: str | None = None) -> list[Station]:
    """Stations from a table with the columns `id, lat, lon, power_kw`, and perhaps `name`."""
    from waylore.files.tables import open_table  # Loads DuckDB, which planning does not need.

    with open_table(path, _COLUMNS, label=label) as table:
        table.require(*_COLUMNS[:4])
        if not 0 < len(table) <= MAX_STATIONS:
            raise InputError(f"{table.label} has {len(table):,} stations; give from 1 to {MAX_STATIONS:,}.")
        ids, names = table.texts("id"), table.texts("name", required=False)
        lat, lon = table.numbers("lat"), table.numbers("lon")
        power_kw = table.numbers("power_kw", required=False)
        repeated = np.ones(len(ids), dtype=np.bool_)
        repeated[np.unique(ids, return_index=True)[1]] = False
        faults = {
            "id": (repeated, "An earlier station has that id; give each its own"),
            "lat": (np.abs(lat) > 90, "Write degrees from -90 to 90"),
            "lon": (np.abs(lon) > 180, "Write degrees from -180 to 180"),
            "power_kw": (
                (power_kw < MIN_POWER_KW) | (power_kw > MAX_POWER_KW),
                f"Write kilowatts from {MIN_POWER_KW:g} to {MAX_POWER_KW:g}, or nothing if unknown",
            ),
        }
        for column, (wrong, remedy) in faults.items():
            if wrong.any():
                raise table.bad_cell(column, int(np.argmax(wrong)), remedy)
    powers = np.where(np.isnan(power_kw), np.array(None), power_kw)
    return [Station(*row) for row in zip(ids.tolist(), lat, lon, powers, names.tolist(), strict=True)]
