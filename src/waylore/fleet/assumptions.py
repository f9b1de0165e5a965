"""What a request leaves out, estimated from the fleet's own trips."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from waylore.charging.gauge import GaugeError
from waylore.energy.vehicle import Physics, Vehicle
from waylore.errors import InputError
from waylore.fleet.clock import local_time
from waylore.fleet.usage.estimate import Estimate
from waylore.fleet.usage.history import NO_HISTORY
from waylore.fleet.usage.usage import Usage
from waylore.fleet.usage.vehicle_state import Peers, VehicleState, weakest
from waylore.routing.conditions import Conditions
from waylore.routing.pooled_model import VehicleFactor
from waylore.telemetry.trip import DEFAULT_VEHICLE

_MOST_PEERS = 100
"""A sample of this size says enough of a type, and keeps a large fleet's first answer quick."""
_UNTRUSTED_FACTOR = Estimate(1.0, 0.1)
_WRONG_MASS_SD = 0.2
"""Of the charge used by a vehicle that is far heavier than its type: its climbs are reckoned too light."""


@dataclass(frozen=True)
class Assumed:
    """What an answer was worked out for, whether the request gave it or it was estimated."""

    vehicle: str | None
    """None is a typical vehicle of the default type."""
    battery_kwh: float
    payload_kg: float
    temperature_c: float


class Situation(NamedTuple):
    """A request's conditions with nothing left out. Its vehicle has the battery size that was learned."""

    conditions: Conditions
    state: VehicleState
    temperature_c: Estimate
    departure_s: float

    @property
    def gauge(self) -> GaugeError:
        return self.state.gauge_error(self.departure_s)

    @property
    def standing_w(self) -> Estimate:
        return self.state.standing.watts(self.temperature_c)

    @property
    def assumed(self) -> Assumed:
        state = self.state
        return Assumed(
            state.id, state.vehicle.battery_kwh, self.conditions.payload_kg, self.temperature_c.mean
        )


class Assumptions:
    """Made anew whenever the store changes. Each vehicle is worked out when it is first asked for."""

    def __init__(
        self,
        usage: Usage,
        vehicles: Mapping[str, Vehicle],
        default: Vehicle,
        timezone: str,
        factor_of: Callable[[str], VehicleFactor],
    ) -> None:
        self._usage, self._vehicles, self._default, self._timezone = usage, vehicles, default, timezone
        self._factor_of = factor_of
        self._states: dict[str, VehicleState] = {}
        self._peers: dict[Physics, Peers] = {}
        self._weakest: dict[bool, VehicleState] = {}

    def situation(
        self,
        vehicle: str | None = None,
        payload_kg: float | None = None,
        temperature_c: float | None = None,
        departure: datetime | None = None,
        *,
        for_any_vehicle: bool = False,
    ) -> Situation:
        """With `for_any_vehicle`, a request that names none must be safe for all of the default type."""
        if vehicle is None:
            state = self._for_any(payload_kg is not None) if for_any_vehicle else self._typical
        elif vehicle in self._vehicles:
            state = self.vehicle(vehicle)
        else:
            raise InputError(
                f"The store has no vehicle {vehicle!r}. `waylore vehicles DB` lists them, and "
                "`waylore vehicles DB ID --type van` adds one."
            )
        return self.situation_of(state, payload_kg, temperature_c, local_time(departure, self._timezone))

    def situation_of(
        self, state: VehicleState, payload_kg: float | None, temperature_c: float | None, departure: datetime
    ) -> Situation:
        """`departure` is on the map's clock."""
        departure_s = departure.timestamp()
        if temperature_c is None:
            offset = departure.utcoffset()
            weather = self._usage.weather.temperature_c(
                departure_s + (offset.total_seconds() if offset else 0)
            )
        else:
            weather = Estimate(temperature_c, 0.0)
        load_kg, load_sd_kg = state.payload_kg if payload_kg is None else (payload_kg, 0.0)
        conditions = Conditions(
            state.vehicle, state.id, load_kg, weather.mean, departure, weather.sd, load_sd_kg
        )
        return Situation(conditions, state, weather, departure_s)

    def vehicle(self, vehicle_id: str) -> VehicleState:
        """One that the store has not met yet is of the default type."""
        if (state := self._states.get(vehicle_id)) is None:
            vehicle = self._vehicles.get(vehicle_id, self._default)
            history, peers = self._usage.history(vehicle_id), self._peers_of(vehicle)
            _, _, is_too_low, is_too_high = self._factor_of(vehicle_id)
            if is_too_low:
                history = history.without_meter()
            elif is_too_high:
                peers = Peers.of([(vehicle, history)], vehicle.mass_kg)
            state = VehicleState.of(vehicle_id, vehicle, history, peers)
            if is_too_high:
                state = replace(state, size_sd=math.hypot(state.size_sd, _WRONG_MASS_SD))
            if vehicle_id in self._vehicles:
                self._states[vehicle_id] = state
        return state

    def new_vehicle(self, vehicle: Vehicle) -> VehicleState:
        """One of this type that has not driven yet."""
        return VehicleState.of(None, vehicle, NO_HISTORY, self._peers_of(vehicle))

    def energy_factor(self, vehicle_id: str) -> Estimate:
        """What the vehicle uses, over what others of its type do."""
        return Estimate(*self._factor_of(vehicle_id)[:2])

    def warning(self, vehicle_id: str) -> str | None:
        """Whether the vehicle's trips do not fit its type, and what to do about it."""
        _, _, is_too_low, is_too_high = self._factor_of(vehicle_id)
        if is_too_low:
            return (
                "Its logs show less than half the energy that its type uses, too little for a real "
                "vehicle of that size. Plans do not count on it. Check the sensor, or set the right type."
            )
        if is_too_high:
            return (
                "It uses more than twice the energy of its type, so it seems to be a heavier vehicle. "
                "It is learned on its own. Set its type, so that plans know its battery and its size."
            )
        return None

    @cached_property
    def _by_type(self) -> dict[Physics, list[str]]:
        """Vehicles whose trips do not fit their type say nothing of the others."""
        members = defaultdict(list)
        for name in sorted(self._vehicles):
            if not any(self._factor_of(name)[2:]):
                members[self._vehicles[name].physics].append(name)
        return members

    def _peers_of(self, vehicle: Vehicle) -> Peers:
        if (peers := self._peers.get(vehicle.physics)) is None:
            names = self._by_type.get(vehicle.physics, [])
            members = [(self._vehicles[name], self._usage.history(name)) for name in names]
            members = [(each, history) for each, history in members if history is not NO_HISTORY]
            members = members[:: len(members) // _MOST_PEERS + 1]
            peers = self._peers[vehicle.physics] = Peers.of(members, vehicle.mass_kg)
        return peers

    @cached_property
    def _typical(self) -> VehicleState:
        names = self._by_type.get(self._default.physics, [])
        if DEFAULT_VEHICLE in names and self._usage.history(DEFAULT_VEHICLE).payload_kg:
            return self.vehicle(DEFAULT_VEHICLE)
        sizes_kwh = [self._vehicles[name].battery_kwh for name in names]
        vehicle = replace(self._default, battery_kwh=min(sizes_kwh, default=self._default.battery_kwh))
        return self.new_vehicle(vehicle)

    def _for_any(self, is_load_given: bool) -> VehicleState:
        if (state := self._weakest.get(is_load_given)) is None:
            names = sorted(
                name for name, each in self._vehicles.items() if each.physics == self._default.physics
            )
            factors = {name: self._factor_of(name) for name in names}
            # A truck among vans is left out, but a fleet of nothing else is what the request must mean.
            names = [name for name in names if not factors[name].is_too_high] or names
            fleet = [
                (
                    self.vehicle(name),
                    _UNTRUSTED_FACTOR if factors[name].is_too_low else Estimate(*factors[name][:2]),
                )
                for name in names
            ]
            state = self._weakest[is_load_given] = weakest(fleet, is_load_given) if fleet else self._typical
        return state
