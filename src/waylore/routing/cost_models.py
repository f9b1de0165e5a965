"""What a router knows about energy and time on its network."""

import copy
import hashlib
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from waylore.arrays import Array, Floats
from waylore.energy.observation import ObservationBatch
from waylore.energy.physics import edge_energy_wh, potential_wh, travel_time_s
from waylore.energy.vehicle import Vehicle
from waylore.errors import InputError
from waylore.roads.network import Network
from waylore.routing.conditions import Conditions
from waylore.routing.edge_model import EdgeModel, ModelGround
from waylore.routing.models import MODELS
from waylore.routing.observations import NO_FLOATS, Parts, Totals, are_edges
from waylore.routing.pooled_model import PooledModel, VehicleFactor
from waylore.routing.route import LEAST_TIME_SHARE
from waylore.routing.tracing import Tracer
from waylore.routing.trip_counts import TripCounts

SNAPSHOT_VERSION = 4
"""Raise this whenever a model's state changes its meaning: stores then relearn from their trips."""
_FACTS_OF_A_MAP = (
    *("tail", "head", "reverse", "length_m", "speed_kph", "road_class", "signals", "ferry", "roundabout"),
    *("lat", "lon", "elevation_m", "has_heights", "drives_left"),
)


class EdgeEstimates(NamedTuple):
    """One value per edge."""

    energy_wh: Floats
    sd_wh: Floats
    """The uncertainty of `energy_wh`."""
    noise_sd_wh: Floats
    """How far one traversal strays from the mean."""
    loss_wh: Floats
    """`energy_wh` less the gain in height."""
    physics_wh: Floats
    duration_s: Floats
    samples: Floats


def _pooled(model: EdgeModel) -> PooledModel:
    if not isinstance(model, PooledModel):
        raise InputError(
            'A per-edge model knows no fleet. Call observe for each trip, or use model="pooled".'
        )
    return model


class CostModels:
    """A model of energy and one of time. Arguments are trusted: the router checks them."""

    def __init__(self, network: Network, vehicle: Vehicle, model: str) -> None:
        self._network, self._vehicle, self._name = network, vehicle, model
        self.learns_loss = MODELS[model].learns_loss
        self.tracer = Tracer(network)
        self._ground = ModelGround(network, vehicle)
        self.turns = self._ground.turns
        self.version = 0
        """Rises with each update."""
        self.energy = MODELS[model].energy(self._ground)
        self.trip_counts = TripCounts(network)
        self.has_times = False

    @cached_property
    def time(self) -> EdgeModel:
        return MODELS[self._name].time(self._ground)

    def copy(self) -> "CostModels":
        """Models that learn apart from these."""
        twin = copy.copy(self)
        twin.energy, twin.trip_counts = self.energy.copy(), self.trip_counts.copy()
        if "time" in vars(twin):
            twin.time = self.time.copy()
        return twin

    def learn(self, batch: ObservationBatch, battery_kwh: Floats | None = None) -> None:
        energy, time = _pooled(self.energy), _pooled(self.time)
        if not len(batch.start_s):
            return
        parts, n_parts = batch.parts[:3], np.diff(batch.part_start)
        if not are_edges(parts[0], self._network.n_edges):
            raise InputError("These trips were matched to another map; match them to this one.")
        energy_wh, sd_wh = batch.energies_wh(battery_kwh)
        mass_kg = np.array([vehicle.mass_kg for vehicle in batch.vehicles]) + np.nan_to_num(batch.payload_kg)
        climb_wh = np.repeat(potential_wh(1.0, mass_kg), n_parts) * self.tracer.rise_m(*parts)
        totals = batch.parts.energy_stretch + np.repeat(batch.energy_start[:-1], n_parts)
        loss_wh = energy_wh - np.bincount(totals, climb_wh, len(energy_wh))
        energy.learn_batch(batch, (loss_wh, batch.parts.energy_stretch, sd_wh), batch.energy_start)
        time.learn_batch(
            batch, (batch.times.duration_s, batch.parts.time_stretch, NO_FLOATS), batch.time_start
        )
        self.trip_counts.note_batch(parts, batch.part_start, batch.is_path_known)
        self.has_times |= bool(np.isfinite(batch.times.duration_s).any())
        self.version += 1

    def vehicle_factor(self, vehicle_id: str | None) -> VehicleFactor:
        return _pooled(self.energy).vehicle_factor(vehicle_id)

    def learn_energy(self, parts: Parts, totals: Totals, conditions: Conditions) -> None:
        if self.learns_loss:
            values, stretch, extra_sd = totals
            climb_wh = potential_wh(conditions.mass_kg, self.tracer.rise_m(*parts))
            totals = (
                values - (np.bincount(stretch, climb_wh) if len(stretch) else climb_wh),
                stretch,
                extra_sd,
            )
        self.energy.learn(parts[0], parts[2], totals, conditions)
        self.version += 1

    def learn_time(self, parts: Parts, totals: Totals, conditions: Conditions) -> None:
        self.time.learn(parts[0], parts[2], totals, conditions)
        self.has_times = True
        self.version += 1

    def edge_estimates(self, conditions: Conditions) -> EdgeEstimates:
        edges = np.arange(self._network.n_edges)
        mean, mean_variance, noise_variance = self.energy.moments(conditions, edges)
        climb_wh = potential_wh(conditions.mass_kg, self.tracer.edge_rise_m)
        energy_wh = mean + climb_wh if self.learns_loss else mean
        least_s = LEAST_TIME_SHARE * travel_time_s(self._network.length_m, self._network.speed_kph)
        loaded = replace(conditions.vehicle, mass_kg=conditions.mass_kg)
        return EdgeEstimates(
            energy_wh=energy_wh,
            sd_wh=np.sqrt(mean_variance),
            noise_sd_wh=np.sqrt(noise_variance),
            loss_wh=energy_wh - climb_wh,
            physics_wh=edge_energy_wh(self._network, loaded),
            duration_s=np.maximum(self.time.moments(conditions, edges).mean, least_s),
            samples=self.energy.samples.copy(),
        )

    @cached_property
    def _identity(self) -> Array:
        network = self._network
        digest = hashlib.sha256(f"{SNAPSHOT_VERSION} {self._name} {self._vehicle.physics}".encode())
        for name in _FACTS_OF_A_MAP:
            digest.update(np.asarray(getattr(network, name)).tobytes())
        return np.frombuffer(digest.digest(), dtype=np.uint8)

    def snapshot(self) -> dict[str, Array]:
        models = {"energy": self.energy, "time": self.time}
        arrays = {f"{name}.{key}": array for name in models for key, array in models[name].snapshot().items()}
        facts = {"identity": self._identity, "has_times": np.array(self.has_times)}
        return {**facts, "trip_counts": self.trip_counts.snapshot(), **arrays}

    def restore(self, snapshot: Mapping[str, Array], take_over: bool) -> None:
        if not np.array_equal(snapshot.get("identity", ()), self._identity):
            raise InputError(
                "This snapshot is of another network, vehicle, model or version; observe its trips again."
            )

        def own(array: Array) -> Array:
            return (
                np.require(array, requirements=["C", "A", "W"]) if take_over else np.array(array, order="C")
            )

        energy, time = (
            {key.removeprefix(prefix): own(snapshot[key]) for key in snapshot if key.startswith(prefix)}
            for prefix in ("energy.", "time.")
        )
        self.version += 1
        self.energy.restore(energy)
        self.time.restore(time)
        self.trip_counts.restore(snapshot["trip_counts"])
        self.has_times = bool(snapshot["has_times"])
