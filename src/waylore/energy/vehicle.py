"""An electric vehicle, as the physics sees it."""

from dataclasses import MISSING, dataclass, fields
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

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
}


@dataclass(frozen=True, kw_only=True)
class Vehicle:
    """`mass_kg` includes the driver but no payload. `battery_kwh` is the usable capacity."""

    mass_kg: float
    frontal_area_m2: float
    drag_coefficient: float
    rolling_coefficient: float = 0.01
    drive_efficiency: float = 0.88
    regen_efficiency: float = 0.65
    auxiliary_w: float = 500.0
    battery_kwh: float
    charge_curve: tuple[tuple[float, float], ...] | None = None
    """Points of (charge in percent, most kW accepted). Without it, plans assume a typical taper."""

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            object.__setattr__(self, name, number_between(getattr(self, name), name, low, high))
        if self.charge_curve is not None:
            object.__setattr__(self, "charge_curve", _checked_curve(self.charge_curve))

    @staticmethod
    def preset(name: str) -> "Vehicle":
        """A typical "car", "van" or "truck"."""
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
    ),
}
