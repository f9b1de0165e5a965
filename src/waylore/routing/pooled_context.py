"""From a trip's vehicle, weather and hour to the context in which the pooled belief is read and taught."""

import math

from waylore.arrays import Array, Floats
from waylore.beliefs.pooled.groups import set_group, set_to_mean
from waylore.beliefs.pooled.linear import BLOCK, add_scaled, set_scaled
from waylore.beliefs.pooled.posterior import (
    BASIS,
    DOUBTS,
    EXPOSURE,
    FACTOR,
    FIRST_EFFECT,
    FIRST_MIXED,
    GROUP_VARIANCE,
    KNOWN,
    N_SLOPES,
    OFFSET,
    RESOLVED_VARIANCE,
    SETTINGS,
    SLOPES,
    UNIT,
)
from waylore.beliefs.pooled.predict import scale_of, spread_weights
from waylore.energy.basis import BRAKING, DELAY, DRAG, LEVEL, RISE, STOPS, TIME, fill_loss_weights
from waylore.energy.context import (
    COLD_SHARE,
    N_HOUR_TERMS,
    N_WEATHER_TERMS,
    add_weather_terms,
    climate_power_w,
    hour_term,
)
from waylore.energy.features import UNIT_S
from waylore.energy.vehicle import GRAVITY_MPS2
from waylore.kernels.compiled import inlined, lean_kernel
from waylore.routing.pooled_misfits import LOW_OF_PRIOR, MISFIT_SD, excess_masses
from waylore.routing.pooled_priors import COLD, HOURS, PAYLOAD, SECOND_EFFECTS
from waylore.routing.pooled_state import (
    DAY,
    GROUP,
    NEW_VEHICLE,
    PAYLOAD_KG,
    PAYLOAD_SD_KG,
    TEMPERATURE_C,
    TEMPERATURE_SD_C,
    USUAL_HOURS,
    USUAL_WEATHER,
    RoadState,
    date_of,
    describe_vehicle,
    factor_sd,
    physics_of,
)

DRIVING, STANDING = FIRST_MIXED, FIRST_MIXED + 1
"""The rows that the conditions' effects multiply: the usual cost, and one watt or the usual delay."""
N_CONTEXT_ROWS = STANDING + 1
HEATER_DOUBT, COLDER_DOUBT, WARMER_DOUBT, PAYLOAD_DOUBT = range(DOUBTS, KNOWN)
# Further entries of the settings: the top speed, the costs of a second and of drag that it changes, the cost
# of a ferry's second, the least cost of a second and of a metre, the day; then blocks of terms.
TOP_MPS, PER_SECOND, PER_DRAG, PER_FERRY_SECOND, LEAST_PER_SECOND, LEAST_PER_M, START_DAY = range(4, 11)
WEATHER_TERMS, HOUR_TERMS, SPARE_TERMS = (2 * BLOCK, 3 * BLOCK, 4 * BLOCK)

HEATER_SD = 0.4
"""Relative. At one temperature, one driver leaves the heater off and the next turns it up."""
LEAST_TIME_SHARE, LEAST_ROLLING_SHARE = 0.3, 0.25
"""Of the time at the limit and of the rolling loss. A linear model can expect less than nothing."""
_CAR_KG = 1700.0
_OUTER_NODE = math.sqrt(3)


@lean_kernel
def set_terms(road: RoadState, trip: Floats, settings: Floats) -> None:
    """What the trip leaves out is like the learned trips. An unsure temperature is averaged over."""
    weather, hours = settings[WEATHER_TERMS:HOUR_TERMS], settings[HOUR_TERMS:SPARE_TERMS]
    weather[:] = hours[:] = 0.0
    if math.isnan(trip[TEMPERATURE_C]):
        set_to_mean(weather, 1.0, road.usual[USUAL_WEATHER])
    else:
        for node, weight in ((-_OUTER_NODE, 1 / 6), (0.0, 2 / 3), (_OUTER_NODE, 1 / 6)):
            add_weather_terms(trip[TEMPERATURE_C] + node * trip[TEMPERATURE_SD_C], weight, weather)
    if math.isnan(trip[DAY]):
        set_to_mean(hours, 1.0, road.usual[USUAL_HOURS])
    else:
        for term in range(N_HOUR_TERMS):
            hours[term] = hour_term(trip[DAY], term)


@lean_kernel
def fill_context(road: RoadState, trip: Floats, context: Floats) -> None:
    """Comes after `set_terms`, on a context that is otherwise zero."""
    width, settings, physics = road.posterior.effects.shape[1], context[SETTINGS], physics_of(trip)
    weather, hours, basis = settings[WEATHER_TERMS:], settings[HOUR_TERMS:], width + BASIS
    driving, standing = context[DRIVING], context[STANDING]
    settings[FACTOR] = context[KNOWN, OFFSET] = 1.0
    settings[TOP_MPS], settings[START_DAY] = physics.top_speed_kph / 3.6, trip[DAY]
    driving[FIRST_EFFECT + PAYLOAD] = trip[PAYLOAD_KG] / (physics.mass_kg + trip[PAYLOAD_KG])
    for term in range(N_HOUR_TERMS):
        driving[FIRST_EFFECT + HOURS + term] = hours[term]
    if road.is_energy:
        settings[UNIT] = fill_loss_weights(physics, trip[PAYLOAD_KG], driving[basis:])
        watt = math.sqrt(physics.mass_kg / _CAR_KG) / 3600  # Bigger vehicles have bigger cabins.
        settings[PER_SECOND] = driving[basis + TIME] + climate_power_w(weather) * watt
        settings[PER_DRAG] = driving[basis + DRAG]
        settings[LEAST_PER_M] = LEAST_ROLLING_SHARE * driving[basis + LEVEL]
        set_scaled(driving[width:], 1 / settings[UNIT], driving[width:])
        standing[basis + TIME] = standing[basis + DELAY] = watt / settings[UNIT]
        driving_share = 1 + COLD_SHARE * weather[0]
        driving[FIRST_EFFECT + COLD], standing_share = weather[0], climate_power_w(weather)
        for term in range(N_WEATHER_TERMS):
            standing[FIRST_EFFECT + SECOND_EFFECTS + term] = weather[term]
        set_scaled(context[HEATER_DOUBT][width:], HEATER_SD * standing_share, standing[width:])
    else:
        settings[UNIT], settings[PER_SECOND], settings[PER_FERRY_SECOND] = UNIT_S, 1.0, 1.0
        settings[LEAST_PER_SECOND], settings[LEAST_PER_M] = LEAST_TIME_SHARE, 1 / settings[TOP_MPS]
        driving[basis + TIME] = standing[basis + DELAY] = 1 / UNIT_S
        driving[FIRST_EFFECT + COLD], driving_share, standing_share = weather[1], 1.0, 1.0
        for term in range(N_HOUR_TERMS):
            standing[FIRST_EFFECT + SECOND_EFFECTS + term] = hours[term]
    if not road.has_floor:
        settings[LEAST_PER_SECOND] = settings[LEAST_PER_M] = -1e9
    for row in (KNOWN, EXPOSURE):
        set_scaled(context[row][width:], standing_share, standing[width:])
        add_scaled(context[row][width:], driving_share, driving[width:])
    # A trip's error scales the physics alone. With the usual stops in it, a town that has fewer of those
    # would pass for one whose trips are all lucky.
    context[EXPOSURE, basis + STOPS] = context[EXPOSURE, basis + DELAY] = 0.0
    for slope in range(N_SLOPES):  # Each road has its own morning and evening peak.
        context[KNOWN, width + SLOPES + slope] = hours[slope]


@inlined
def _weather_effects(road: RoadState, weather: Floats) -> tuple[float, float]:
    """For energy, the learned weights of this weather on the rows `DRIVING` and `STANDING`."""
    effects = road.posterior.effects[0][FIRST_EFFECT:]
    power_w = climate_power_w(weather)
    for term in range(N_WEATHER_TERMS):
        power_w += effects[SECOND_EFFECTS + term] * weather[term]
    return (COLD_SHARE + effects[COLD]) * weather[0], power_w


@lean_kernel
def _add_doubts(road: RoadState, trip: Floats, context: Floats) -> None:
    """What an unsure temperature and payload may add to a trip's energy."""
    width, settings = road.posterior.effects.shape[1], context[SETTINGS]
    if trip[TEMPERATURE_SD_C] and not math.isnan(trip[TEMPERATURE_C]):
        share, power_w = _weather_effects(road, settings[WEATHER_TERMS:])
        for row, node in ((COLDER_DOUBT, -_OUTER_NODE), (WARMER_DOUBT, _OUTER_NODE)):
            terms, doubt = settings[SPARE_TERMS:][:BLOCK], context[row][width:]
            terms[:] = 0.0
            add_weather_terms(trip[TEMPERATURE_C] + node * trip[TEMPERATURE_SD_C], 1.0, terms)
            other_share, other_w = _weather_effects(road, terms)
            set_scaled(doubt, (other_share - share) / math.sqrt(6), context[DRIVING][width:])
            add_scaled(doubt, (other_w - power_w) / math.sqrt(6), context[STANDING][width:])
    doubt, unknown_kg = context[PAYLOAD_DOUBT][width:], trip[PAYLOAD_SD_KG]
    if trip[PAYLOAD_SD_KG]:
        fill_loss_weights(physics_of(trip), trip[PAYLOAD_KG] + trip[PAYLOAD_SD_KG], doubt[BASIS:])
        set_scaled(doubt, 1 / settings[UNIT], doubt)
        add_scaled(doubt, -1.0, context[DRIVING][width:])
    unknown_kg += excess_masses(road.usage[int(trip[GROUP])]) * physics_of(trip).mass_kg / settings[FACTOR]
    for rise in (RISE, BRAKING + RISE):
        doubt[BASIS + rise] += unknown_kg * GRAVITY_MPS2 / 3600 / settings[UNIT]


@lean_kernel
def fill_for_reading(road: RoadState, trip: Floats, context: Floats, weights: Array) -> None:
    """Fill a zeroed context, and zeroed weights: first the mean's, then what each hour term adds to those."""
    width, effects, settings = road.posterior.effects.shape[1], road.posterior.effects[0], context[SETTINGS]
    set_terms(road, trip, settings)
    fill_context(road, trip, context)
    # A reserve must not rest on a sensor that reads too low.
    factor, _, is_too_low, is_too_high = describe_vehicle(road, int(trip[GROUP]))
    group = NEW_VEHICLE if road.is_energy and (is_too_low or factor < LOW_OF_PRIOR) else int(trip[GROUP])
    set_group(road.posterior, road.options, group, factor_sd(road, group), date_of(road, trip[DAY]), context)
    if math.isnan(trip[DAY]):
        settings[RESOLVED_VARIANCE] = 0.0
    settings[GROUP_VARIANCE] += is_too_high * MISFIT_SD**2
    if road.is_energy:
        _add_doubts(road, trip, context)
    set_scaled(weights[0][:width], 1.0, effects)
    spread_weights(context, width, weights[0])
    scale = scale_of(context)
    for term in range(N_HOUR_TERMS):
        hourly = weights[1 + term][width:]
        set_scaled(hourly, scale * effects[FIRST_EFFECT + HOURS + term], context[DRIVING][width:])
        if not road.is_energy:
            add_scaled(
                hourly, scale * effects[FIRST_EFFECT + SECOND_EFFECTS + term], context[STANDING][width:]
            )
        if term < N_SLOPES:
            hourly[SLOPES + term] = scale
