"""What is known of one vehicle beyond its type, and of a request's vehicle when it names none."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from waylore.charging.gauge import GaugeError
from waylore.energy.vehicle import Vehicle
from waylore.fleet.usage.battery_size import GAUGE_DRIFT_PERCENT
from waylore.fleet.usage.estimate import DAY_S, YEAR_DAYS, Estimate, any_of, updated
from waylore.fleet.usage.history import History
from waylore.fleet.usage.standing import NO_STOPS, StandingModel, StopSums

_SIZE_SD, _MOST_WEAR_SD = 0.06, 0.3
"""How far a battery that was never measured may be from its stated size: usually, and by wear at most."""
_DAILY_SIZE_SD = 0.02
"""A battery's size varies this much with its temperature and load, however well its mean is known."""
_YEARLY_FADE_SD, _MOST_FADE_SD = 0.03, 0.1
_PAYLOAD_SD_SHARE = 0.1
"""Of the vehicle's mass, while no trip of its type is known."""
_MASS_SHARE = 0.6
"""The share of the energy on level roads that grows with mass."""


class Peers(NamedTuple):
    """What the vehicles of one type have shown, for those among them that have shown little."""

    payload_kg: Estimate
    sizes_kwh: Sequence[tuple[float, float]]
    """Each battery that was measured: as stated, and as measured."""
    stops: StopSums
    histories: frozenset[History]

    @classmethod
    def of(cls, members: Sequence[tuple[Vehicle, History]], mass_kg: float) -> "Peers":
        loads = [history.payload_kg for _, history in members if history.payload_kg]
        return cls(
            any_of(loads) if loads else Estimate(0.0, _PAYLOAD_SD_SHARE * mass_kg),
            [(vehicle.battery_kwh, math.exp(h.gauge.log_kwh.mean)) for vehicle, h in members if h.gauge],
            StopSums.total(history.stops for _, history in members),
            frozenset(history for _, history in members),
        )

    def size_sd(self, stated_kwh: float) -> float:
        """For a battery that was never measured. Others of its stated size may show that size to be wrong."""

        def spread(sizes_kwh: Sequence[tuple[float, float]]) -> float:
            errors = [stated / measured - 1 for stated, measured in sizes_kwh]
            return math.hypot(*errors) / math.sqrt(max(len(errors), 1))

        alike = [sizes for sizes in self.sizes_kwh if sizes[0] == stated_kwh]
        return max(_SIZE_SD, min(spread(self.sizes_kwh), _MOST_WEAR_SD), spread(alike))

    def stops_beside(self, history: History) -> StopSums:
        own = history.stops if history in self.histories else NO_STOPS
        return StopSums(self.stops.squares - own.squares, max(self.stops.weight - own.weight, 0.0))


@dataclass(frozen=True)
class VehicleState:
    id: str | None
    vehicle: Vehicle
    """Its `battery_kwh` turns the learned energies into percent, so plans can use it as it is."""
    usable_kwh: float
    """As measured. It differs from the size above only where energies were read off the gauge."""
    payload_kg: Estimate
    standing: StandingModel
    size_sd: float
    gauge_drift_percent: float
    gauge_step_percent: float
    measured_s: float | None
    """When the battery was last measured."""

    @classmethod
    def of(cls, id: str | None, vehicle: Vehicle, history: History, peers: Peers) -> "VehicleState":
        if fit := history.gauge:
            log_share, sd = fit.log_kwh.mean - math.log(vehicle.battery_kwh), fit.log_kwh.sd
            size = updated(Estimate(0.0, _SIZE_SD), Estimate(log_share, sd))
        else:
            size = Estimate(0.0, peers.size_sd(vehicle.battery_kwh))
        # Energies that were read off the gauge are in percent of the stated size, errors and wear included.
        metered = 1 - history.gauge_share
        planned_kwh = vehicle.battery_kwh * math.exp(metered * size.mean)
        return cls(
            id=id,
            vehicle=replace(vehicle, battery_kwh=min(max(planned_kwh, 0.01), 5000.0)) if fit else vehicle,
            usable_kwh=vehicle.battery_kwh * math.exp(size.mean),
            payload_kg=history.payload_kg or peers.payload_kg,
            standing=StandingModel(vehicle, history.stops, peers.stops_beside(history)),
            size_sd=metered * math.hypot(size.sd, _DAILY_SIZE_SD),
            gauge_drift_percent=metered * (fit.drift_percent if fit else GAUGE_DRIFT_PERCENT),
            gauge_step_percent=fit.step_percent if fit else 1.0,
            measured_s=fit.time_s if fit else None,
        )

    def gauge_error(self, time_s: float) -> GaugeError:
        years = 0.0 if self.measured_s is None else abs(time_s - self.measured_s) / (YEAR_DAYS * DAY_S)
        size_sd = math.hypot(self.size_sd, min(_YEARLY_FADE_SD * years, _MOST_FADE_SD))
        return GaugeError(size_sd, 10 * self.vehicle.battery_kwh * self.gauge_drift_percent)


def weakest(fleet: Sequence[tuple[VehicleState, Estimate]], is_load_given: bool) -> VehicleState:
    """A vehicle whose plans are safe for all of these, each given with its factor on energy.

    It is the one that drains its battery fastest on the level. If another would do so on a climb, it gets a
    smaller battery or a heavier load until that is no longer so.
    """

    def load_kg(state: VehicleState) -> float:
        return 0.0 if is_load_given else state.payload_kg.mean

    def level_drain(state: VehicleState, factor: Estimate) -> float:
        per_kg = 0.0 if is_load_given else _MASS_SHARE / state.vehicle.mass_kg
        sd = math.hypot(factor.sd / factor.mean, state.size_sd, per_kg * state.payload_kg.sd)
        return factor.mean * (1 + per_kg * load_kg(state)) * (1 + sd) / state.vehicle.battery_kwh

    states, worst = [state for state, _ in fleet], max(fleet, key=lambda pair: level_drain(*pair))[0]
    mass_kg = worst.vehicle.mass_kg
    kg_per_kwh = max((mass_kg + load_kg(state)) / state.vehicle.battery_kwh for state in states)
    smallest_kwh = min(state.vehicle.battery_kwh for state in states)
    battery_kwh = max(round((mass_kg + load_kg(worst)) / kg_per_kwh, 9), smallest_kwh)
    payload_kg = max(round(kg_per_kwh * battery_kwh - mass_kg, 3), worst.payload_kg.mean)
    return replace(
        worst,
        vehicle=replace(worst.vehicle, battery_kwh=battery_kwh),
        payload_kg=Estimate(payload_kg, worst.payload_kg.sd),
        standing=max((state.standing for state in states), key=lambda power: power.watts(_COLD).mean),
    )


_COLD = Estimate(5.0, 0.0)
