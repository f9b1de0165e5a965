"""The slowest stretch of a route."""

import numpy as np

from waylore.roads.network import Network
from waylore.routing.edge_model import EdgeModel
from waylore.routing.route import Bottleneck, Route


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
