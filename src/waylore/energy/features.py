"""What makes a road cost more than its physics says: stops, turns, class, bends and climbs.

The unit is 100 m of level road at 50 km/h, so that one set serves energy and time, and any vehicle.
"""

from typing import NamedTuple

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.energy.likely_traffic import likely_flows
from waylore.energy.physics import edge_rise_m, sum_steps
from waylore.energy.turns import N_MANOEUVRES, N_TURN_KINDS, SPEED_CLASSES_KPH, U_TURN, Turns
from waylore.roads.network import ROAD_CLASSES, Network

UNIT_M, UNIT_KPH = 100.0, 50.0
UNIT_S = UNIT_M * 3.6 / UNIT_KPH
_LEAST_FLOW = 2e-5


class Feature(NamedTuple):
    """`energy` and `time` are this feature's usual weights. The prior lets them rise and fall together."""

    name: str
    values: Floats
    energy: float
    time: float
    sd: float
    """How far its weight may stray from the usual pattern."""
    for_turns: float = 0.0
    """Its weight where costs are averages over all turns, and do not depend on the turn that is taken."""


class RoadFeatures(NamedTuple):
    features: list[Feature]
    drag: Floats
    """Length times squared speed."""
    stop: Floats
    """The kinetic energy that a stop at the edge's end throws away, as a share of that at 50 km/h."""
    signal: Floats
    doubtful_turn: Floats
    """Largest where half of the traffic turns at the edge's end."""


def _bends(network: Network) -> Floats:
    """Per edge, the right angles that its own shape adds up to."""
    east = np.diff(network.shape_lon) * np.cos(np.radians(network.shape_lat[1:]))
    change = np.diff(np.arctan2(east, np.diff(network.shape_lat)))
    kinks = np.append(0.0, np.minimum(np.abs((change + np.pi) % (2 * np.pi) - np.pi) / (np.pi / 2), 1.0))
    kinks[network.shape_start[:-1]] = 0.0
    return sum_steps(network, kinks)


def road_features(network: Network, turns: Turns) -> RoadFeatures:
    count, usual = network.n_edges, turns.after != network.reverse[turns.before]
    pairs = network.forbidden_start[:-1][np.diff(network.forbidden_start) == 2]
    forbidden = network.forbidden_edges[pairs] * count + network.forbidden_edges[pairs + 1]
    usual &= ~np.isin(turns.before * count + turns.after, forbidden)
    before, after = turns.before[usual], turns.after[usual]
    sharpness = np.minimum(np.abs(turns.angle_deg[usual]) / 90, 1.0)
    flow = likely_flows(network, before, after, sharpness) + _LEAST_FLOW
    head, road_class, length_m = network.head, network.road_class, network.length_m

    def per_edge(edges: Ints, values: Floats | None) -> Floats:
        return np.bincount(edges, values, count).astype(np.float64)

    outflow, inflow = (per_edge(edges, flow) + _LEAST_FLOW for edges in (before, after))
    exits = per_edge(before, None)
    length, speed_squared = length_m / UNIT_M, (network.speed_kph / UNIT_KPH) ** 2
    # A short edge ends before a vehicle is up to speed.
    stop = speed_squared * -np.expm1(-length / speed_squared)
    signal = np.minimum(network.signals, 3).astype(np.float64)

    rank = network.speed_kph / 1000 - road_class
    top_rank = np.full(network.n_nodes, -np.inf)
    np.maximum.at(top_rank, head, rank)
    yields = (top_rank[head] > rank) & (signal == 0)
    straightest = np.ones(count)
    np.minimum.at(straightest, before, sharpness)
    turning = per_edge(before, flow * sharpness) / outflow
    turned = per_edge(after, flow * sharpness) / inflow
    slowing = (
        per_edge(before, flow * np.maximum(1 - speed_squared[after] / speed_squared[before], 0)) / outflow
    )
    crossing = np.sqrt(np.maximum(np.bincount(head, outflow, network.n_nodes)[head] - outflow, 0))
    crowded = per_edge(before, np.exp(-length_m[after] / 50)) / np.maximum(exits, 1)
    busy = np.log((outflow + inflow) / 0.01) / 2
    is_minor = road_class >= ROAD_CLASSES.index("unclassified")
    is_crossroads = np.bincount(head, minlength=network.n_nodes)[head] > 3
    grade = edge_rise_m(network) / length_m
    in_town = length * np.interp(network.speed_kph, [50, 80], [1, 0])

    features = [
        Feature("length", length, 0.0, 0.05, 0.1),
        Feature("length in town", in_town, 0.22, 0.12, 0.1),
        Feature("drag", length * speed_squared, 0.0, 0.0, 0.05),
        Feature("fast road", length * (road_class <= ROAD_CLASSES.index("trunk")), 0.0, 0.0, 0.1),
        Feature("minor road", length * is_minor, 0.0, 0.1, 0.08),
        Feature("lane or yard", length * (road_class > ROAD_CLASSES.index("residential")), 0.0, 0.1, 0.2),
        Feature("one-way", in_town * (network.reverse < 0), 0.12, 0.0, 0.08),
        Feature("busy road", length * busy, -0.04, 0.0, 0.04),
        Feature("climb", length * np.minimum(np.abs(grade) / 0.05, 3), 0.0, 0.0, 0.1),
        Feature("coasting slope", in_town * np.exp(-((grade / 0.03 + 0.7) ** 2)), 0.25, 0.0, 0.15),
        Feature("bends", np.minimum(_bends(network), 4 * length) * speed_squared.clip(max=1), 0.2, 0.2, 0.2),
        Feature("edge", np.ones(count), 0.0, 0.0, 0.08),
        Feature("busy end", busy, -0.04, 0.0, 0.04),
        Feature("crossroads", is_crossroads.astype(np.float64), 0.12, 0.1, 0.1),
        Feature("forced turn", straightest, 0.06, 0.1, 0.12),
        Feature("signal", signal, 0.33, 1.5, 0.25),
        Feature("stop at a signal", signal * stop, 0.5, 0.3, 0.3),
        Feature("stop to yield", yields * stop, 0.4, 0.2, 0.15),
        Feature("stop on a minor road", is_minor * stop, 0.3, 0.1, 0.15),
        Feature("stop for cross traffic", crossing * stop, 1.6, 1.0, 0.8),
        Feature("stop at a dead end", (exits == 0) * stop, 1.2, 0.4, 0.4),
        Feature("turn at the end", turning * stop, 0.0, 0.0, 0.2, for_turns=0.8),
        Feature("turn at the start", turned * stop, 0.0, 0.0, 0.12, for_turns=0.17),
        Feature("slower road ahead", slowing * (stop + 1), 0.6, 0.1, 0.5),
        Feature("junctions close ahead", crowded * stop, 0.3, 0.1, 0.25),
    ]
    features = [each._replace(values=each.values.astype(np.float32)) for each in features]  # Kept for long.
    return RoadFeatures(features, length * speed_squared, stop, signal, turning * (1 - turning))


def turn_features() -> list[Feature]:
    """Each has a value for every kind of turn. Going straight on costs nothing."""
    kinds = np.arange(N_TURN_KINDS)
    manoeuvre, signal = kinds % N_MANOEUVRES, kinds // N_MANOEUVRES % 2
    kinetic = (np.array(SPEED_CLASSES_KPH)[kinds // (2 * N_MANOEUVRES)] / UNIT_KPH) ** 2
    braking = np.array([0, 0.4, 1, 1.3, 0.4, 1, 1.3, 1.3])[manoeuvre]
    crossing = np.array([0, 0, 0, 0, 0.4, 1, 1, 1])[manoeuvre]
    # At a signal a vehicle often stops whichever way it goes, so turning adds less.
    slowing = braking * kinetic * (1 - 0.4 * signal)
    return [
        Feature("turning", braking, 0.1, 0.3, 0.08, for_turns=-0.1),
        Feature("slowing to turn", slowing, 0.7, 0.4, 0.15, for_turns=-0.7),
        Feature("crossing traffic", crossing * (1 - signal), 0.1, 0.35, 0.08, for_turns=-0.1),
        Feature("crossing traffic at a signal", crossing * signal, 0.1, 0.6, 0.12, for_turns=-0.1),
        Feature("turning round", (manoeuvre == U_TURN).astype(np.float64), 4.0, 9.0, 0.1),
    ]
