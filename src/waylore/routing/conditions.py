"""What a trip brings besides its roads."""

from datetime import datetime
from typing import NamedTuple, TypedDict

from waylore.checks import number_between, unknown_name
from waylore.energy.context import climate_power_w_at
from waylore.energy.vehicle import Vehicle
from waylore.errors import InputError
from waylore.options import options_of
from waylore.routing.request import MAX_LOAD_KG, TripOptions

_RANGES = {
    **{name: option.between for name, option in options_of(TripOptions).items() if option.between},
    "payload_sd_kg": (0, MAX_LOAD_KG),
    "temperature_sd_c": (0, 50),
}


class ConditionKeywords(TypedDict, total=False):
    vehicle: Vehicle | None
    vehicle_id: str | None
    payload_kg: float | None
    temperature_c: float | None
    departure: datetime | None
    temperature_sd_c: float | None
    payload_sd_kg: float | None


class Conditions(NamedTuple):
    vehicle: Vehicle
    vehicle_id: str | None = None
    """Tells apart vehicles of one type, each of which may use more or less than its data sheet says."""
    payload_kg: float = 0.0
    temperature_c: float | None = None
    departure: datetime | None = None
    """In the map's local time."""
    temperature_sd_c: float = 0.0
    payload_sd_kg: float = 0.0
    """How unsure the temperature and the payload are. That widens the variance of a trip's total."""

    @property
    def mass_kg(self) -> float:
        return self.vehicle.mass_kg + self.payload_kg

    @property
    def standing_w(self) -> float:
        """What the vehicle draws while it stands, as far as its data sheet and the weather tell."""
        climate_w = 0.0 if self.temperature_c is None else climate_power_w_at(self.temperature_c)
        return self.vehicle.auxiliary_w + climate_w

    def keywords(self) -> ConditionKeywords:
        return ConditionKeywords(**self._asdict())  # type: ignore[typeddict-item, no-any-return, unused-ignore]

    def changed(self, keywords: ConditionKeywords) -> "Conditions":
        """These conditions with the given ones checked and put in. None leaves one as it is."""
        for name in keywords.keys() - self._fields:
            raise unknown_name("option", name, (*self._fields, "objective", "explore"))
        given = {name: value for name, value in keywords.items() if value is not None}
        for name, kind in (("vehicle", Vehicle), ("vehicle_id", str), ("departure", datetime)):
            if name in given and not isinstance(given[name], kind):
                raise InputError(f"{name} must be a {kind.__name__}, not {given[name]!r}.")
        for name, (low, high) in _RANGES.items():
            if name in given:
                given[name] = number_between(given[name], name, low, high)
        return self._replace(**given)  # type: ignore[arg-type]
