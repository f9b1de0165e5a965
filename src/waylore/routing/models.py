"""The router's models by name."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from waylore.beliefs.gaussian import FlooredLogGaussian, Gaussian, Rectified
from waylore.energy.physics import (
    cruising_kph,
    edge_energy_wh,
    edge_loss_wh,
    stretch_energy_wh,
    travel_time_s,
)
from waylore.policies.base import DrawPolicy
from waylore.policies.posterior import Thompson
from waylore.policies.rising import RisingThompson
from waylore.routing.edge_model import EdgeModel, ModelGround
from waylore.routing.per_edge import LEAST_SD, PerEdgeModel
from waylore.routing.pooled_model import PooledModel
from waylore.routing.pooled_priors import ENERGY, TRAVEL_TIME

LOG_FLOOR_SHARE = 0.25
"""A logarithm needs a positive estimate, so a descent counts as at least this share of a flat road."""


class ModelRecipe(NamedTuple):
    energy: Callable[[ModelGround], EdgeModel]
    time: Callable[[ModelGround], EdgeModel]
    learns_loss: bool
    """Whether the energy model leaves out the gain in height, which makes regeneration exact."""
    default_policy: DrawPolicy


def _loss(ground: ModelGround) -> EdgeModel:
    network, vehicle = ground.network, ground.vehicle
    return PerEdgeModel(Gaussian, edge_loss_wh(network, vehicle), vehicle)


def _rectified(ground: ModelGround) -> EdgeModel:
    network, vehicle = ground.network, ground.vehicle
    return PerEdgeModel(Rectified, edge_energy_wh(network, vehicle), vehicle)


def _log_gaussian(ground: ModelGround) -> EdgeModel:
    network, vehicle = ground.network, ground.vehicle
    flat_wh = stretch_energy_wh(vehicle, network.length_m, np.zeros(network.n_edges), network.speed_kph)
    floor_wh = np.maximum(LOG_FLOOR_SHARE * flat_wh, LEAST_SD)
    return PerEdgeModel(FlooredLogGaussian, np.maximum(edge_energy_wh(network, vehicle), floor_wh), vehicle)


def _time_per_edge(family: type[Gaussian], ground: ModelGround) -> EdgeModel:
    network, vehicle = ground.network, ground.vehicle
    return PerEdgeModel(family, travel_time_s(network.length_m, cruising_kph(network, vehicle)), None)


MODELS = {
    "pooled": ModelRecipe(
        partial(PooledModel, ENERGY), partial(PooledModel, TRAVEL_TIME), True, RisingThompson()
    ),
    "loss": ModelRecipe(_loss, partial(_time_per_edge, Gaussian), True, Thompson()),
    "rectified": ModelRecipe(_rectified, partial(_time_per_edge, Rectified), False, Thompson()),
    "log-gaussian": ModelRecipe(
        _log_gaussian, partial(_time_per_edge, FlooredLogGaussian), False, Thompson()
    ),
}
DEFAULT_MODEL = "pooled"
