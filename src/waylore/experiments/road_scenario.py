"""The scenario of an experiment with `kind = "roads"`."""

from functools import partial
from typing import Any

import numpy as np

from waylore.arrays import Floats
from waylore.checks import unknown_name
from waylore.energy.physics import edge_loss_wh, travel_time_s
from waylore.energy.vehicle import PRESETS, Vehicle
from waylore.errors import InputError
from waylore.experiments.driving import RouterPlayer
from waylore.experiments.faults import SpecError, at
from waylore.experiments.inputs import DEMO_MAP, Inputs
from waylore.experiments.policies import configured_policy, refuse_keys
from waylore.experiments.rounds import Player, Reporting
from waylore.experiments.scenario import Unit
from waylore.experiments.spec import PolicySpec, RoadEnvironment, RoadProblem, Spec, checked
from waylore.experiments.streams import stream
from waylore.experiments.trips import Trips
from waylore.experiments.world_files import read_world, sumo_world, tntp_world
from waylore.experiments.worlds import RoadWorld, lift_wh, misspecified_world, prior_world, town_world
from waylore.policies.queued import QueuedFeedback
from waylore.roads.network import ROAD_CLASSES
from waylore.roads.town import ATTRIBUTION, TOWN_NAME
from waylore.routing.models import DEFAULT_MODEL, MODELS
from waylore.routing.router import Router

_DRAWN = {"town": town_world, "prior": prior_world, "misspecified": misspecified_world}
_READ = {"table": read_world, "sumo": sumo_world, "tntp": tntp_world}
_TRUTHS = {
    "town": "The traffic is simulated: jams, red lights, junctions and rough roads, which physics ignores.",
    "prior": "The true costs are simulated, drawn from the thesis's prior around the physics.",
    "misspecified": "The traffic is simulated: each road flows at a speed of its own, not at its limit.",
    "table": "The true costs come from {file}, with simulated noise.",
    "sumo": "The true costs are the physics at the simulated speeds in {file}.",
    "tntp": "The true costs are the physics at the equilibrium times in {file}, with simulated noise.",
}
_UNITS = {
    "energy": Unit("kWh", 1e-3, "Wh"),
    "time": Unit("h", 1 / 3600, "s"),
    "bottleneck": Unit("s/m", 1, "s/m"),
}


class RoadScenario:
    def __init__(self, spec: Spec, inputs: Inputs, seed: int) -> None:
        problem = checked(RoadProblem, spec.problem.model_dump(), "problem")
        environment = checked(RoadEnvironment, spec.environment, "environment")
        rasters = [problem.elevation] if isinstance(problem.elevation, str) else problem.elevation
        with at("problem", "map"):
            self.network = network = inputs.network(problem.map, rasters)
        if not network.has_heights and problem.objective == "energy":
            inputs.flat_maps.add(inputs.path(problem.map).name)
        with at("problem", "vehicle"):
            is_preset = problem.vehicle in PRESETS or "." not in problem.vehicle
            self._vehicle = (
                Vehicle.preset(problem.vehicle)
                if is_preset
                else inputs.load([problem.vehicle], "vehicle", Vehicle.load)
            )
        with at("environment", "file"):
            self.world = self._world(problem, environment, inputs, seed)
        ends = _ends(problem)
        with at("problem"):
            scout = Router(network, self._vehicle, model="loss")
            self.trips = Trips(scout, self.world, problem.objective, ends, seed)
        self._inputs, self._decisions = inputs, spec.schedule.n_decisions
        self.objective = problem.objective
        self._reporting = partial(Reporting, spec.feedback.total, spec.feedback.seen)
        with at("feedback", "total"):
            self._reporting().check(is_summed=not self.trips.is_bottleneck)
        self.unit, self.varies = _UNITS[problem.objective], True
        by_class = {name: np.flatnonzero(network.road_class == n) for n, name in enumerate(ROAD_CLASSES)}
        self.classes = {name.replace("_", " "): edges for name, edges in by_class.items() if len(edges)}
        self.place = TOWN_NAME if problem.map == DEMO_MAP else inputs.path(problem.map).name
        self.credit = ATTRIBUTION if problem.map == DEMO_MAP else ""
        if any(part in self.place.lower() for part in (".osm", ".pbf")):
            self.credit = "Roads © OpenStreetMap contributors (ODbL)."
        trips = "Trips join random junctions" if ends == "random" else "One trip is driven again and again"
        goal = "the least slow bottleneck" if self.trips.is_bottleneck else f"the least {problem.objective}"
        truth = _TRUTHS[environment.kind].format(file=inputs.path(environment.file or "").name)
        self.summary = (
            f"Map: {self.place}, with {network.n_edges:,} edges. {trips}, aiming at {goal}. {truth}"
        )

    def _world(
        self, problem: RoadProblem, environment: RoadEnvironment, inputs: Inputs, seed: int
    ) -> RoadWorld:
        kind = environment.kind
        if (environment.file is None) != (kind in _DRAWN):
            need = "takes no file" if kind in _DRAWN else 'needs file = "..."'
            raise InputError(f"The kind {kind!r} {need}. The kinds that read one are: {', '.join(_READ)}.")
        if environment.file is None:
            chosen = stream(seed, "world") if environment.seed is None else environment.seed
            return _DRAWN[kind](self.network, self._vehicle, chosen)
        purpose = kind, problem.map, str(problem.elevation), problem.vehicle
        return inputs.load(
            [environment.file], purpose, lambda path: _READ[kind](self.network, self._vehicle, path)
        )

    def player(self, index: int, policy: PolicySpec, seed: int) -> Player:
        refuse_keys(index, policy, ["approximate"], 'It is for the kind "expected-bottleneck-path".')
        refuse_keys(
            index, policy, ("belief", "belief_options"), 'On roads, choose a belief with model = "...".'
        )
        if policy.model is not None and policy.model not in MODELS:
            raise SpecError(("policy", index, "model"), str(unknown_name("model", policy.model, MODELS)))
        is_default = policy.name is None and not policy.options
        chosen = None if is_default else configured_policy(index, policy, self._inputs, self._decisions)
        if policy.queued and self._reporting().seen < 1:
            raise SpecError(
                ("policy", index, "queued"), "On roads, a queue needs whole trips; leave out `seen`."
            )
        if policy.queued:
            chosen = QueuedFeedback(chosen or MODELS[policy.model or DEFAULT_MODEL].default_policy)
        with at("policy", index, "name"):
            router = Router(self.network, self._vehicle, model=policy.model, policy=chosen, seed=seed)
        return RouterPlayer(router, self.trips, self._reporting(policy.learn))

    def estimates(self, player: Player) -> Floats:
        assert isinstance(player, RouterPlayer)
        known = player.router.edge_estimates()
        return known.loss_wh if self.objective == "energy" else known.duration_s

    def physics_and_truth(self) -> tuple[Floats, Floats]:
        """The quantity that `estimates` gives, before any trip and in truth."""
        network = self.network
        if self.objective == "energy":
            return edge_loss_wh(network, self._vehicle), self.world.energy_wh - lift_wh(
                network, self._vehicle
            )
        return travel_time_s(network.length_m, network.speed_kph), self.world.time_s

    def lower_bound(self) -> float:
        raise InputError("A road map has too many routes to list.")


def _ends(problem: RoadProblem) -> Any:
    if problem.origin is None and problem.destination is None:
        return problem.trips or "random"
    if problem.origin is None or problem.destination is None or problem.trips is not None:
        raise SpecError(("problem",), "Give either trips, or both an origin and a destination.")
    return problem.origin, problem.destination
