"""Routes that avoid the slowest stretch."""

import numpy as np

from waylore.draws import AT_MEAN, CostTable, Draw, all_costs
from waylore.roads.network import Network
from waylore.routing.edge_model import EdgeModel
from waylore.routing.route import Bottleneck, Route
from waylore.search.finder import Path, PathFinder


def least_slow_path(
    finder: PathFinder,
    network: Network,
    times: CostTable,
    draw: Draw,
    origin: tuple[int, float],
    destination: tuple[int, float],
) -> Path:
    """The path whose worst pace, in seconds per metre, is least; among those, the quickest."""
    from waylore.search.bottleneck import bottleneck_path

    pace_s_per_m = all_costs(times, draw) / network.length_m
    return bottleneck_path(finder, pace_s_per_m, all_costs(times, AT_MEAN), origin, destination)


def name_bottleneck(route: Route, network: Network, model: EdgeModel) -> Bottleneck | None:
    from waylore.problems.gaussian_maximum import bottleneck_probabilities

    edges = np.unique(route.edges)
    if not len(edges):
        return None
    times = model.moments(route.conditions, edges)
    pace_s_per_m = times.mean / network.length_m[edges]
    chances = bottleneck_probabilities(pace_s_per_m, np.sqrt(times.mean_variance) / network.length_m[edges])
    slowest = int(np.argmax(pace_s_per_m))
    edge = int(edges[slowest])
    speed_kph = 3.6 / max(float(pace_s_per_m[slowest]), 1e-9)
    return Bottleneck(edge, str(network.name[edge]), speed_kph, float(chances[slowest]))
