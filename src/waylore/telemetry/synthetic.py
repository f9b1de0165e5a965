"""Simulated logs, for examples and tests. No real vehicle drove them."""

import csv
import gzip
import io
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.draws import AT_MEAN, FixedCosts
from waylore.energy.physics import stretch_energy_wh, travel_time_s
from waylore.energy.vehicle import GRAVITY_MPS2, Vehicle
from waylore.errors import InputError
from waylore.roads.driving_graph import connected_terminals, driving_graph
from waylore.roads.geometry import METRES_PER_DEGREE
from waylore.roads.network import Network
from waylore.roads.ragged import runs
from waylore.search.finder import PathFinder
from waylore.telemetry.context import with_payload
from waylore.telemetry.trip import CHANNELS, Trip

START = datetime(2025, 1, 6, 7, tzinfo=UTC)

_ACCELERATION_MPS2 = 1.2
_RED_SHARE, _LONGEST_RED_S = 0.4, 35.0
_NOISE_MEMORY_S = 10
_DECIMALS = {"lat": 6, "lon": 6, "speed_kph": 1, "temperature_c": 1, "payload_kg": 0, "power_kw": 2}


def random_paths(network: Network, rng: np.random.Generator) -> Iterator[Ints]:
    """Legal paths between random nodes, near the fastest, and none of the very shortest."""
    graph = driving_graph(network)
    finder, nodes = PathFinder(graph), np.flatnonzero(connected_terminals(graph)[: network.n_nodes])
    usual_s = travel_time_s(network.length_m, network.speed_kph)
    while True:
        costs = FixedCosts(usual_s * rng.uniform(0.7, 1.3, network.n_edges))
        ends = rng.choice(nodes, (3, 2)).tolist()
        paths = [
            finder.path(costs, AT_MEAN, (origin, 0.0), (destination, 0.0))[0] for origin, destination in ends
        ]
        yield max(paths, key=lambda path: float(network.length_m[path].sum()))


def _timetable(network: Network, edges: Ints, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Times and distances of a drive that starts and ends at rest, and waits at some signals."""
    ends_m = np.cumsum(network.length_m[edges])
    along_m = np.linspace(0, ends_m[-1], int(ends_m[-1]) + 3)
    # Each road has a pace of its own, the same on every trip, so that there is something to learn.
    pace = 0.6 + 0.4 * (edges * 0.6180339887 % 1)
    limit = (network.speed_kph[edges] / 3.6 * pace)[
        np.minimum(np.searchsorted(ends_m, along_m), len(edges) - 1)
    ]
    is_red = (network.signals[edges] > 0) & (rng.random(len(edges)) < _RED_SHARE)
    reds = np.searchsorted(along_m, ends_m[is_red] - 8)
    limit[[0, -1, *reds]] = 0.2
    reach = 2 * _ACCELERATION_MPS2 * along_m
    speeding_up = np.minimum.accumulate(limit**2 - reach) + reach
    braking = np.minimum.accumulate((limit**2 + reach)[::-1])[::-1] - reach
    speed_mps = np.sqrt(np.minimum(speeding_up, braking))
    steps_s = 2 * np.diff(along_m) / (speed_mps[1:] + speed_mps[:-1])
    steps_s[reds] += rng.uniform(0, _LONGEST_RED_S, len(reds))
    return np.concatenate([[0.0], np.cumsum(steps_s)]), along_m


def _places(network: Network, edges: Ints, along_m: Floats) -> list[Floats]:
    """Latitude, longitude and height at these distances along a path."""
    sizes, lengths_m = np.diff(network.shape_start)[edges], network.length_m[edges]
    points = runs(network.shape_start[edges], sizes)
    points_m = network.shape_distance_m[points] + np.repeat(np.cumsum(lengths_m) - lengths_m, sizes)
    axes = (network.shape_lat, network.shape_lon, network.shape_elevation_m)
    return [np.interp(along_m, points_m, axis[points]) for axis in axes]


def _wander_m(n_samples: int, sd_m: float, rng: np.random.Generator) -> Floats:
    """A receiver's error, which drifts rather than flickers."""
    white = rng.normal(0, sd_m / np.sqrt(_NOISE_MEMORY_S), n_samples + _NOISE_MEMORY_S - 1)
    return np.convolve(white, np.ones(_NOISE_MEMORY_S), "valid")


def simulate_drive(
    network: Network,
    vehicle: Vehicle,
    edges: Ints,
    rng: np.random.Generator,
    *,
    name: str = "van-1",
    label: str = "1",
    start_s: float = START.timestamp(),
    temperature_c: float = 18.0,
    payload_kg: float = 0.0,
    noise_sd_m: float = 3.0,
) -> Trip:
    """One drive along a path, sampled every second."""
    timetable = _timetable(network, edges, rng)
    time_s = np.arange(np.ceil(timetable[0][-1]) + 1)
    along_m = np.interp(time_s, *timetable)
    lat, lon, height_m = _places(network, edges, along_m)
    speed_mps = np.gradient(along_m)
    # Speeding up is like climbing to the height from which one would fall as fast.
    rise_m = np.gradient(height_m + speed_mps**2 / (2 * GRAVITY_MPS2))
    step_wh = stretch_energy_wh(
        with_payload(vehicle, payload_kg), speed_mps + 1e-9, rise_m, 3.6 * speed_mps + 3.6e-9
    )
    heater_kw = 0.12 * max(15.0 - temperature_c, 0.0)
    power_kw = 3.6 * step_wh * rng.normal(1, 0.04) + heater_kw + rng.normal(0, 0.3, len(time_s))
    lat += _wander_m(len(lat), noise_sd_m, rng) / METRES_PER_DEGREE
    lon += _wander_m(len(lat), noise_sd_m, rng) / METRES_PER_DEGREE / np.cos(np.radians(lat))
    values: tuple[Floats | float, ...] = (lat, lon, 3.6 * speed_mps, temperature_c, payload_kg, power_kw)
    channels = {name: np.full(len(time_s), np.nan) for name in CHANNELS} | {"time_s": start_s + time_s}
    for (channel, decimals), value in zip(_DECIMALS.items(), values, strict=True):
        channels[channel][:] = np.round(value, decimals)
    return Trip.of(name, label, channels.values())


def simulate_trips(
    network: Network,
    vehicle: Vehicle,
    n_trips: int,
    *,
    seed: int | None = 0,
    vehicles: Sequence[str] = ("van-1", "van-2"),
    start: datetime = START,
) -> list[Trip]:
    """Trips between random places. The vehicles take turns, and rest for some hours after each trip."""
    rng = np.random.default_rng(seed)
    free_s = dict.fromkeys(vehicles, float(round(start.timestamp())))
    trips: list[Trip] = []
    for edges in itertools.islice(random_paths(network, rng), n_trips):
        name = vehicles[len(trips) % len(vehicles)]
        if len(edges) == 0:
            raise InputError("This network is too small to simulate trips on.")
        trip = simulate_drive(
            network,
            vehicle,
            edges,
            rng,
            name=name,
            label=str(len(trips) // len(vehicles) + 1),
            start_s=free_s[name],
            temperature_c=rng.uniform(-5, 25),
            payload_kg=10 * round(rng.uniform(0, 0.02 * vehicle.mass_kg)),
        )
        trips.append(trip)
        free_s[name] = trip.end_s + int(rng.integers(3600, 6 * 3600))
    return trips


def write_log(trips: Iterable[Trip], path: str | PathLike[str]) -> None:
    """Save trips as CSV with the standard columns, gzipped if the name ends in .gz."""
    trips = list(trips)
    names = [name for name in CHANNELS[1:] if any(np.isfinite(getattr(trip, name)).any() for trip in trips)]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["vehicle", "trip", "time", *names])
    for trip in trips:
        moments = np.round(trip.time_s * 1000).astype(np.int64).astype("datetime64[ms]")
        times = np.datetime_as_string(moments, "ms" if (trip.time_s % 1).any() else "s", "UTC")
        columns = ([None if math.isnan(v) else v for v in getattr(trip, name).tolist()] for name in names)
        writer.writerows(
            (trip.vehicle, trip.label, *row) for row in zip(times.tolist(), *columns, strict=True)
        )
    data = text.getvalue().encode()
    Path(path).write_bytes(gzip.compress(data, mtime=0) if str(path).endswith(".gz") else data)
