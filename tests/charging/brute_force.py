"""Every simple way between stops, every order of stations, and every level of charge on a fine grid."""

from itertools import pairwise, permutations, product

import numpy as np

from waylore.charging.curve import PLUG_IN_S, accepted_kw
from waylore.charging.station_beliefs import PRIOR_QUEUE_S

LEVELS = 1000


def _exits(network, place):
    """Pairs of a node and the (edge, start, share) parts that lead there from the place."""
    edge = place.terminal - network.n_nodes
    if edge < 0:
        return [(place.terminal, [])]
    sides = ((edge, place.fraction), (network.reverse[edge], 1 - place.fraction))
    return [(network.head[side], [(side, along, 1 - along)]) for side, along in sides]


def _simple_paths(network, node, goal, seen):
    if node == goal:
        yield []
        return
    for edge in np.flatnonzero(network.tail == node):
        if network.head[edge] not in seen:
            for rest in _simple_paths(network, network.head[edge], goal, seen | {network.head[edge]}):
                yield [(edge, 0.0, 1.0), *rest]


def all_routes(router, origin, destination):
    """Between two places, of which at most one lies inside an edge."""
    network = router.network
    for (start, leaving), (goal, back) in product(_exits(network, origin), _exits(network, destination)):
        arriving = [(network.reverse[edge], 0.0, share) for edge, _, share in back]
        for middle in _simple_paths(network, start, goal, {start}):
            if parts := leaving + middle + arriving:
                edges, starts, shares = zip(*parts, strict=True)
                yield router.predict(edges, starts=starts, fractions=shares)
            else:
                yield router.route(origin, origin)


def all_trips(router, stations, origin, destination):
    """Pairs of the stations in order, and for each leg all of its routes."""
    places = [router.locate((station.lat, station.lon)) for station in stations]
    for count in range(len(stations) + 1):
        for order in permutations(range(len(stations)), count):
            ends = [router.locate(origin), *(places[index] for index in order), router.locate(destination)]
            yield order, [list(all_routes(router, *pair)) for pair in pairwise(ends)]


def drive(steps_wh, charge_wh, full_wh, reserve_wh):
    """The charge at the end, or NaN where it fell under the reserve on the way."""
    for step_wh in [0.0, *steps_wh]:
        charge_wh = np.minimum(charge_wh - step_wh, full_wh)
        charge_wh = np.where(charge_wh >= reserve_wh - 1e-9, charge_wh, np.nan)
    return charge_wh


def least_time_s(router, stations, origin, destination, soc_percent, arrival_soc_percent):
    """With energies known exactly, and a reserve of 10%. Infinite if there is no plan."""
    full_wh = 1000 * router.vehicle.battery_kwh
    levels_wh = np.linspace(0, full_wh, LEVELS + 1)
    taken_kw = np.repeat(accepted_kw(router.vehicle), LEVELS // 20)
    best_s = np.inf
    for order, legs in all_trips(router, stations, origin, destination):
        charge_wh, time_s = np.array([full_wh * soc_percent / 100]), np.zeros(1)
        for routes, index in zip(legs, [*order, None], strict=True):
            steps = [np.diff(router.profile(route).energy_wh) for route in routes]
            time_s = np.concatenate([time_s + route.duration_s for route in routes])
            charge_wh = np.concatenate([drive(each, charge_wh, full_wh, full_wh / 10) for each in steps])
            alive = np.isfinite(charge_wh + time_s)
            charge_wh, time_s = charge_wh[alive], time_s[alive]
            if index is not None:
                power_kw = np.minimum(stations[index].power_kw, taken_kw)
                clock_s = np.append(0, np.cumsum(3.6 * np.diff(levels_wh) / power_kw))
                began_s = np.full(LEVELS + 1, np.inf)
                since_empty_s = time_s - np.interp(charge_wh, levels_wh, clock_s)
                np.minimum.at(began_s, np.searchsorted(levels_wh, charge_wh), since_empty_s)
                time_s = np.minimum.accumulate(began_s) + clock_s + PRIOR_QUEUE_S + PLUG_IN_S
                charge_wh = levels_wh
        best_s = time_s[charge_wh >= full_wh * arrival_soc_percent / 100].min(initial=best_s)
    return best_s
