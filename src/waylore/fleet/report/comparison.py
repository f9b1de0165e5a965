"""Each vehicle beside the others of its type, and its battery beside its stated size."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import NormalDist

from waylore.energy.vehicle import Physics
from waylore.fleet.report.history import TripRow
from waylore.fleet.report.results import VehicleScore
from waylore.fleet.state import State
from waylore.fleet.usage.estimate import Estimate
from waylore.routing.route import INTERVAL_SCORE

LEAST_HEALTH = 0.5
"""A battery that holds less than this share of its stated size is not worn, but wrongly stated."""
_MOST_SIZE_SD = 0.2


def _log_excesses(state: State, metered: Sequence[str]) -> dict[str, Estimate]:
    """For each vehicle that has a like, the logarithm of its factor over the mean of theirs."""
    assumptions, excesses = state.assumptions, {}
    by_type: dict[Physics, dict[str, Estimate]] = defaultdict(dict)
    for name in metered:
        factor = assumptions.energy_factor(name)
        if factor.mean > 0 and not state.router.vehicle_factor(name).is_too_low:
            by_type[state.vehicle(name).physics][name] = Estimate(
                math.log(factor.mean), factor.sd / factor.mean
            )
    for members in by_type.values():
        usual = {name: each for name, each in members.items() if not assumptions.warning(name)}
        total, variance = (
            sum(each.mean for each in usual.values()),
            sum(each.sd**2 for each in usual.values()),
        )
        for name, own in members.items():
            is_among = name in usual
            if n_others := len(usual) - is_among:
                others_sd = math.sqrt(max(variance - is_among * own.sd**2, 0.0)) / n_others
                gap = own.mean - (total - is_among * own.mean) / n_others
                excesses[name] = Estimate(gap, math.hypot(own.sd, others_sd, 1e-6))
    return excesses


def _interval(log: Estimate) -> list[float]:
    """The value, and the ends of its 90% interval."""
    return [math.exp(log.mean + score * log.sd) for score in (0.0, -INTERVAL_SCORE, INTERVAL_SCORE)]


def _score(
    state: State, name: str, kind: str, rows: Sequence[TripRow], excess: Estimate | None
) -> VehicleScore:
    battery_kwh, fit = state.vehicle(name).battery_kwh, state.usage.history(name).gauge
    known, metered = state.assumptions.vehicle(name), [row for row in rows if row.energy_wh is not None]
    used_wh = sum((row.energy_wh or 0.0) + 10 * battery_kwh * row.gauge_percent for row in metered)
    metered_m = sum(row.length_m for row in metered)
    percent = [round(100 * (ratio - 1), 1) for ratio in _interval(excess)] if excess else None
    is_measured = fit is not None and known.measured_s is not None and fit.log_kwh.sd < _MOST_SIZE_SD
    kwh = _interval(Estimate(math.log(known.usable_kwh), fit.log_kwh.sd)) if fit and is_measured else None
    return VehicleScore(
        id=name,
        type=kind,
        trips=len(rows),
        distance_km=round(sum(row.length_m for row in rows) / 1000, 1),
        wh_per_km=round(1000 * used_wh / metered_m, 1) if metered_m else None,
        excess_percent=percent[0] if percent else None,
        excess_low_percent=percent[1] if percent else None,
        excess_high_percent=percent[2] if percent else None,
        probability_more=round(NormalDist().cdf(excess.mean / excess.sd), 4) if excess else None,
        battery_kwh=battery_kwh,
        usable_kwh=round(kwh[0], 2) if kwh else None,
        usable_low_kwh=round(kwh[1], 2) if kwh else None,
        usable_high_kwh=round(kwh[2], 2) if kwh else None,
        wear_percent=round(100 * (1 - kwh[0] / battery_kwh), 1)
        if kwh and kwh[0] > LEAST_HEALTH * battery_kwh
        else None,
        warning=state.assumptions.warning(name),
    )


def score_vehicles(state: State, types: Mapping[str, str], rows: Sequence[TripRow]) -> list[VehicleScore]:
    """`types` names each vehicle's type, and `rows` are the listed trips."""
    by_vehicle = defaultdict(list)
    for row in rows:
        by_vehicle[row.vehicle].append(row)
    excesses = _log_excesses(state, sorted({row.vehicle for row in rows if row.energy_wh is not None}))
    return [_score(state, name, types[name], by_vehicle[name], excesses.get(name)) for name in sorted(types)]
