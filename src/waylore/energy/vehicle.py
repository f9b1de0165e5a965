"""An electric vehicle, as the physics sees it."""

from dataclasses import MISSING, dataclass, fields
from functools import cached_property
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from waylore.checks import number_between, unknown_name
from waylore.errors import InputError

# Wide enough for anything from a scooter to a road train, and narrow enough to catch a wrong unit.
_RANGES = {
    "mass_kg": (20, 200_000),
    "frontal_area_m2": (0.1, 30),
    "drag_coefficient": (0, 3),
    "rolling_coefficient": (0, 0.3),
    "drive_efficiency": (0.1, 1),
    "regen_efficiency": (0, 1),
    "auxiliary_w": (0, 100_000),
    "battery_kwh": (0.01, 5_000),
    "rated_wh_per_km": (1, 20_000),
    "height_m": (0.3, 10),
    "width_m": (0.3, 10),
    "length_m": (0.5, 100),
    "top_speed_kph": (5, 500),
}
# What is left out is interpolated by mass from a scooter, a car, two vans and three trucks.
_TYPICAL_KG = (120, 1700, 2400, 3500, 5000, 14_000, 40_000)
_TYPICAL = {
    "frontal_area_m2": (0.7, 2.3, 3.6, 4.8, 6.5, 8.5, 10.0),
    "drag_coefficient": (0.8, 0.28, 0.36, 0.38, 0.55, 0.6, 0.6),
    "height_m": (1.5, 1.6, 2.0, 2.7, 3.2, 3.8, 4.0),
    "width_m": (0.8, 1.8, 2.0, 2.1, 2.3, 2.5, 2.55),
    "length_m": (1.9, 4.4, 5.3, 6.5, 7.0, 10.0, 16.5),
    "top_speed_kph": (160, 160, 160, 160, 90, 90, 90),
}
GRAVITY_MPS2 = 9.81
AIR_DENSITY_KG_M3 = 1.2
# Roughly a type-approval cycle: its mean speed, its squared speed by distance, and what its brakes take.
_CYCLE_MPS, _CYCLE_SQUARED_MPS, _CYCLE_BRAKING_N_PER_KG = 12.9, 510.0, 0.1


class Physics(NamedTuple):
    """All that a vehicle's energy and time depend on. Vehicles that agree in it are of one type."""

    mass_kg: float
    drag_n_per_squared_mps: float
    rolling_coefficient: float
    drive_efficiency: float
    regen_efficiency: float
    auxiliary_w: float
    top_speed_kph: float
    loss_factor: float
    """Scales the whole loss, so that a test cycle takes `rated_wh_per_km`."""


class Size(NamedTuple):
    height_m: float
    width_m: float
    length_m: float


@dataclass(frozen=True, kw_only=True)
class Vehicle:
    """`mass_kg` includes the driver but no payload. `battery_kwh` is the usable capacity.

    Values left at None are those of a typical vehicle of this mass; `physics` and `size` hold them.
    """

    mass_kg: float
    frontal_area_m2: float | None = None
    drag_coefficient: float | None = None
    rolling_coefficient: float = 0.01
    drive_efficiency: float = 0.88
    regen_efficiency: float = 0.65
    auxiliary_w: float = 500.0
    battery_kwh: float
    charge_curve: tuple[tuple[float, float], ...] | None = None
    """Points of (charge in percent, most kW accepted). Without it, plans assume a typical taper."""
    rated_wh_per_km: float | None = None
    """The data sheet's consumption on a mixed test cycle, such as WLTP."""
    height_m: float | None = None
    width_m: float | None = None
    length_m: float | None = None
    top_speed_kph: float | None = None

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            if getattr(self, name) is not None or name not in (*_TYPICAL, "rated_wh_per_km"):
                object.__setattr__(self, name, number_between(getattr(self, name), name, low, high))
        if self.charge_curve is not None:
            object.__setattr__(self, "charge_curve", _checked_curve(self.charge_curve))
        if self.rated_wh_per_km and not 0.2 <= self.physics.loss_factor <= 4:
            raise InputError(
                f"rated_wh_per_km is {self.rated_wh_per_km:g}, but such a vehicle takes about "
                f"{self.rated_wh_per_km / self.physics.loss_factor:.0f}. Check its unit: "
                "27 kWh per 100 km are 270 Wh per km."
            )

    def _given_or_typical(self, name: str) -> float:
        given: float | None = getattr(self, name)
        return float(np.interp(self.mass_kg, _TYPICAL_KG, _TYPICAL[name])) if given is None else given

    @cached_property
    def size(self) -> Size:
        return Size(*map(self._given_or_typical, Size._fields))

    @cached_property
    def physics(self) -> Physics:
        area_m2 = self._given_or_typical("frontal_area_m2") * self._given_or_typical("drag_coefficient")
        drag, drive, regen = AIR_DENSITY_KG_M3 * area_m2 / 2, self.drive_efficiency, self.regen_efficiency
        factor = 1.0
        if self.rated_wh_per_km:
            cycle_n = (
                (self.mass_kg * GRAVITY_MPS2 * self.rolling_coefficient + drag * _CYCLE_SQUARED_MPS) / drive
                + self.mass_kg * _CYCLE_BRAKING_N_PER_KG * (1 / drive - regen)
                + self.auxiliary_w / _CYCLE_MPS
            )
            factor = 3.6 * self.rated_wh_per_km / max(cycle_n, 1e-9)
        top_kph = self._given_or_typical("top_speed_kph")
        return Physics(
            self.mass_kg, drag, self.rolling_coefficient, drive, regen, self.auxiliary_w, top_kph, factor
        )

    @staticmethod
    def preset(name: str) -> "Vehicle":
        """A typical "car", "van", "truck" or "bus"."""
        if name not in PRESETS:
            raise unknown_name("vehicle preset", name, PRESETS)
        return PRESETS[name]

    @staticmethod
    def load(source: str | PathLike[str]) -> "Vehicle":
        """A preset by name, or a TOML file that holds this class's keywords."""
        path = Path(source)
        if not path.suffix and not path.is_file():
            return Vehicle.preset(str(source))
        from waylore.files.toml_files import parse_toml  # Loads pydantic, which routing does not need.

        keywords = parse_toml(path)
        try:
            for key in sorted(keywords.keys() - {field.name for field in fields(Vehicle)}):
                raise unknown_name("key", key, (field.name for field in fields(Vehicle)))
            for field in fields(Vehicle):
                if field.default is MISSING and field.name not in keywords:
                    raise InputError(f"{field.name} is missing; add it at the top level of the file.")
            return Vehicle(**keywords)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


def _checked_curve(points: Any) -> tuple[tuple[float, float], ...]:
    try:
        pairs = [(percent, power_kw) for percent, power_kw in points]
    except (TypeError, ValueError):
        pairs = []
    curve = tuple(
        (
            number_between(percent, "a percentage in charge_curve", 0, 100),
            number_between(power_kw, "a power in charge_curve, in kW,", 0.01, 10_000),
        )
        for percent, power_kw in pairs
    )
    if not curve or any(low[0] >= high[0] for low, high in pairwise(curve)):
        raise InputError(
            "charge_curve must list [percent, kW] pairs in rising order, such as [[0, 80], [100, 9]]."
        )
    return curve


PRESETS = {
    "car": Vehicle(
        mass_kg=1700,
        frontal_area_m2=2.3,
        drag_coefficient=0.28,
        rolling_coefficient=0.009,
        drive_efficiency=0.9,
        regen_efficiency=0.7,
        auxiliary_w=700,
        battery_kwh=58,
        charge_curve=((0, 100), (10, 120), (35, 120), (60, 80), (80, 50), (100, 10)),
        height_m=1.55,
        width_m=1.8,
        length_m=4.3,
        top_speed_kph=160,
    ),
    "van": Vehicle(
        mass_kg=2400,
        frontal_area_m2=3.6,
        drag_coefficient=0.36,
        rolling_coefficient=0.011,
        drive_efficiency=0.88,
        regen_efficiency=0.65,
        auxiliary_w=1500,
        battery_kwh=50,
        charge_curve=((0, 80), (10, 95), (30, 95), (55, 70), (80, 35), (100, 7)),
        height_m=1.95,
        width_m=1.95,
        length_m=5.0,
        top_speed_kph=130,
    ),
    "truck": Vehicle(
        mass_kg=14_000,
        frontal_area_m2=8.5,
        drag_coefficient=0.6,
        rolling_coefficient=0.0065,
        drive_efficiency=0.88,
        regen_efficiency=0.65,
        auxiliary_w=4000,
        battery_kwh=280,
        charge_curve=((0, 150), (80, 150), (100, 40)),
        height_m=3.8,
        width_m=2.5,
        length_m=9.5,
        top_speed_kph=85,
    ),
    "bus": Vehicle(
        mass_kg=13_500,
        frontal_area_m2=7.8,
        drag_coefficient=0.65,
        rolling_coefficient=0.007,
        drive_efficiency=0.87,
        regen_efficiency=0.65,
        auxiliary_w=6000,
        battery_kwh=350,
        charge_curve=((0, 150), (85, 150), (100, 40)),
        height_m=3.3,
        width_m=2.55,
        length_m=12.0,
        top_speed_kph=80,
    ),
}
