"""Vehicles driven second by second in a world that shares no code and no form with waylore's models.

They speed up, brake for bends and signals, meet wind, rain and thin air, heat their cabins, and show a gauge
with errors of its own. `write_log` gives an ordinary log, and `drive_plan` drives what a `Fleet` planned.
"""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import duckdb
import numpy as np
from scipy.spatial import KDTree

from waylore.telemetry.synthetic import random_paths

STEP_M = 5.0
METRES_PER_DEGREE = 111_195.0
# Mass, drag area, rolling coefficient, base load in W, cabin's W per degree, and battery in kWh.
KINDS = {
    "car": (1720, 0.66, 0.0090, 350, 110, 58),
    "van": (2450, 1.35, 0.0105, 600, 170, 50),
    "truck": (14_000, 5.2, 0.0068, 2500, 250, 280),
}


@dataclass
class TrueVehicle:
    name: str
    mass_kg: float
    drag_area_m2: float
    rolling: float
    base_w: float
    cabin_w_per_c: float
    usable_kwh: float
    payload_range_kg: tuple[float, float]
    sensor: float
    """What its power sensor shows of the truth."""
    pace: float
    acceleration_mps2: float
    gauge_bend: tuple[float, float]
    """The size, in percent, and the phase of the gauge's departure from a straight line."""

    def gauge_percent(self, true_percent):
        size, phase = self.gauge_bend
        turn = np.pi * true_percent / 100
        return true_percent + size * np.sin(turn) * np.sin(2 * turn + phase)


class Halt(NamedTuple):
    """A stop on the way, with the cabin kept warm. A charging stop ends at `charge_to_percent`."""

    distance_m: float
    stop_s: float
    load_change_kg: float = 0.0
    charge_to_percent: float | None = None


class Drive(NamedTuple):
    samples: dict[str, np.ndarray]
    """A log's standard columns, one row per second."""
    energy_wh: float
    duration_s: float
    used_percent: float
    """The gauge's fall, without what charging put back."""
    lowest_percent: float
    arrivals_s: np.ndarray
    """The seconds from the start to each halt."""


class World:
    """One map with its own road speeds, weather and make of vehicle."""

    def __init__(self, network, seed, *, mean_c=16.0, swing_c=9.0):
        """`mean_c` is the year's mean temperature at sea level, and `swing_c` July's lead over it."""
        self.network, self.rng = network, np.random.default_rng(seed)
        self._mean_c, self._swing_c = mean_c, swing_c
        rng = self.rng
        self._road_pace = 0.85 * rng.lognormal(0, 0.06, 9)[network.road_class]
        self._road_pace *= rng.lognormal(0, 0.1, network.n_edges)
        self._roughness = rng.lognormal(0, 0.12, network.n_edges)
        self._make = rng.lognormal(0, [0.02, 0.08, 0.1, 0.2, 0.2])
        # Spells of weather last some days.
        self._spells_c = 3.5 * np.convolve(rng.normal(size=1027), np.full(4, 0.5), "valid")
        self._north_lat = math.cos(math.radians(float(network.lat.mean())))
        points = self._metres(network.shape_lat, network.shape_lon)
        edge = np.repeat(np.arange(network.n_edges), np.diff(network.shape_start))
        inside = edge[1:] == edge[:-1]
        self._points, self._segment_edge = KDTree(points), edge[1:][inside]
        self._segments = KDTree(((points[1:] + points[:-1]) / 2)[inside])
        self._paths = random_paths(network, rng)

    def vehicle(self, name, kind="van", *, battery_kwh=None, payload_kg=(0, 0), sensor=1.0):
        """`battery_kwh` is what the battery really holds, and `payload_kg` the range of its loads."""
        *body, nominal_kwh = KINDS[kind]
        rng = self.rng
        return TrueVehicle(
            name,
            *(np.array(body) * self._make * rng.lognormal(0, [0.01, 0.03, 0.05, 0.1, 0.1])),
            usable_kwh=battery_kwh or nominal_kwh,
            payload_range_kg=payload_kg,
            sensor=sensor,
            pace=rng.lognormal(0, 0.05),
            acceleration_mps2=rng.uniform(0.8, 1.4) * (0.6 if kind == "truck" else 1),
            gauge_bend=(rng.uniform(0, 1.2), rng.uniform(0, 2 * np.pi)),
        )

    def temperature_c(self, moment, height_m):
        days = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86_400
        season_c = -self._swing_c * math.cos(2 * math.pi * (days - 20) / 365.25)
        daily_c = 4 * math.cos(2 * math.pi * (moment.hour - 15) / 24)
        return self._mean_c + season_c + daily_c + self._spells_c[int(days) % 1024] - 0.0058 * height_m

    def drive(
        self, vehicle, coordinates, departure, soc_percent, *, halts=(), payload_kg=None, temperature_c=None
    ):
        """Drive a GeoJSON line. The day's weather and one of the vehicle's loads apply unless given."""
        rng = self.rng
        lon, lat = np.asarray(coordinates, dtype=float)[:, :2].T
        line_m, height_m, edges = self._survey(lat, lon)
        grid_m = np.linspace(0, line_m[-1], int(line_m[-1] / STEP_M) + 3)
        grid_edges = edges[np.minimum(np.searchsorted(line_m, grid_m, "right") - 1, len(edges) - 1)]
        east_m, north_m = (np.interp(grid_m, line_m, axis) for axis in self._metres(lat, lon).T)
        heading = np.unwrap(np.arctan2(np.gradient(east_m), np.gradient(north_m)))
        clock_s, along_m, arrivals_s = self._timetable(vehicle, grid_m, grid_edges, heading, departure, halts)

        time_s = np.arange(math.ceil(clock_s[-1]) + 1.0)
        at_m = np.interp(time_s, clock_s, along_m)
        heights_m = np.interp(at_m, line_m, height_m)
        if temperature_c is None:
            air_c = self.temperature_c(departure, heights_m)
        else:
            air_c = temperature_c - 0.0058 * (heights_m - heights_m.mean())
        load_kg = np.full(len(time_s), rng.uniform(*vehicle.payload_range_kg))
        if payload_kg is not None:
            load_kg[:] = payload_kg
        for halt, arrival_s in zip(halts, arrivals_s, strict=True):
            load_kg[int(arrival_s) :] += halt.load_change_kg
        cell = np.searchsorted(grid_m, at_m).clip(max=len(grid_m) - 1)
        speed_mps = np.gradient(at_m)
        power_w = self._traction_w(
            vehicle, speed_mps, heights_m, heading[cell], grid_edges[cell], air_c, load_kg
        ) + self._cabin_w(vehicle, time_s, air_c)
        power_w += power_w**2 * 0.025 / (1000 * vehicle.usable_kwh)  # The battery's own resistance.
        gauge, power_w, is_charging = self._discharge(vehicle, power_w, air_c, soc_percent, halts, arrivals_s)

        wander = np.array([np.convolve(rng.normal(size=len(time_s) + 9), np.ones(10), "valid") for _ in "xy"])
        samples = {
            "time": departure.replace(tzinfo=departure.tzinfo or UTC).timestamp() + time_s,
            "lat": np.interp(at_m, line_m, lat) + wander[0] / METRES_PER_DEGREE,
            "lon": np.interp(at_m, line_m, lon) + wander[1] / METRES_PER_DEGREE / self._north_lat,
            "speed_kph": (3.6 * speed_mps).round(1),
            "temperature_c": air_c.round(),
            "payload_kg": load_kg.round(),
            "power_kw": (vehicle.sensor * power_w / 1000).round(2),
            "soc_percent": gauge.round().clip(0, 100),
        }
        used_percent = -np.diff(gauge)[~is_charging[1:]].sum()
        energy_wh = power_w[~is_charging].sum() / 3600
        return Drive(samples, energy_wh, time_s[-1], used_percent, gauge.min(), arrivals_s)

    def drive_plan(self, vehicle, result, departure, soc_percent, visits=(), **conditions):
        """Drive a `RouteResult` with its charging stops. `visits` give each place's stop and load change."""
        ends_m = np.cumsum([leg.length_m for leg in result.legs])
        halts = [Halt(at_m, v.stop_s, v.load_change_kg) for at_m, v in zip(ends_m, visits, strict=False)]
        for stop in result.stops:
            # A vehicle that starts at the station waits switched off.
            queue_s = self.rng.exponential(stop.queue_s) * (stop.distance_m > 0)
            halts += [Halt(stop.distance_m, queue_s)]
            halts += [Halt(stop.distance_m, stop.charge_s + 60, 0.0, stop.departure_soc_percent)]
        halts.sort(key=lambda halt: halt.distance_m)
        coordinates = result.geometry["coordinates"]
        return self.drive(vehicle, coordinates, departure, soc_percent, halts=halts, **conditions)

    def write_log(self, path, vehicles, start: datetime, days, *, without=(), stop_s=(240, 1500)):
        """A Parquet log of one trip a day for each vehicle, with two stops on the way."""
        network, rng, trips = self.network, self.rng, []
        for day in days if np.ndim(days) else range(days):
            for vehicle in vehicles:
                starts = network.shape_start
                points = np.concatenate([np.arange(starts[e], starts[e + 1]) for e in next(self._paths)])
                line = np.column_stack([network.shape_lon[points], network.shape_lat[points]])
                length_m = self._survey(line[:, 1], line[:, 0])[0][-1]
                places_m = np.sort(rng.uniform(0.1, 0.9, 2)) * length_m
                halts = [Halt(at_m, rng.uniform(*stop_s)) for at_m in places_m] if stop_s else []
                departure = start + timedelta(days=int(day), minutes=int(rng.uniform(7, 16) * 60))
                samples = self.drive(vehicle, line, departure, rng.uniform(65, 95), halts=halts).samples
                names = {"vehicle": vehicle.name, "trip": f"{departure:%Y-%m-%d}"}
                trips.append({k: np.full(len(samples["time"]), v) for k, v in names.items()} | samples)
        log = {name: np.concatenate([t[name] for t in trips]) for name in trips[0] if name not in without}
        with duckdb.connect(config={"threads": 1}) as connection:
            connection.register("log", log)
            columns = (f"{name}::VARCHAR AS {name}" if name in names else name for name in log)
            connection.sql(f"SELECT {', '.join(columns)} FROM log").write_parquet(str(path))
        return path

    def _metres(self, lat, lon):
        return METRES_PER_DEGREE * np.column_stack([lon * self._north_lat, lat])

    def _survey(self, lat, lon):
        """The distance and height at each point of a line, and the edge of each of its segments."""
        points = self._metres(lat, lon)
        line_m = np.append(0, np.cumsum(np.hypot(*np.diff(points, axis=0).T)))
        off_m, nearest = self._points.query(points)
        known = off_m <= max(0.5, off_m.min())
        height_m = np.interp(line_m, line_m[known], self.network.shape_elevation_m[nearest[known]])
        return line_m, height_m, self._segment_edge[self._segments.query((points[1:] + points[:-1]) / 2)[1]]

    def _timetable(self, vehicle, grid_m, edges, heading, departure, halts):
        network, rng, step_m = self.network, self.rng, grid_m[1]
        is_peak = departure.weekday() < 5 and departure.hour in (7, 8, 17, 18)
        pace = vehicle.pace * rng.lognormal(0, 0.05) * (0.88 if is_peak else 1)
        limit_mps = np.minimum(network.speed_kph[edges] * self._road_pace[edges] * pace, 115) / 3.6
        bend = np.convolve(np.abs(np.gradient(heading)), np.ones(5) / 5)[2:-2] / step_m
        limit_mps = np.minimum(limit_mps, np.sqrt(2.2 / (bend + 1e-6)).clip(min=2.5))
        junctions = np.flatnonzero(np.diff(edges))
        has_signal = network.signals[edges[junctions]] > 0
        is_held = rng.random(len(junctions)) < np.where(has_signal, 0.45, 0.05 if is_peak else 0.025)
        held = junctions[is_held]
        halted = np.searchsorted(grid_m, [halt.distance_m for halt in halts]).clip(max=len(grid_m) - 1)
        limit_mps[[0, -1, *held, *halted]] = 0.5
        reach = 2 * vehicle.acceleration_mps2 * grid_m
        speeding_up = np.minimum.accumulate(limit_mps**2 - reach) + reach
        braking = np.minimum.accumulate((limit_mps**2 + 1.3 * reach)[::-1])[::-1] - 1.3 * reach
        speed_mps = np.sqrt(np.minimum(speeding_up, braking))
        waits_s = np.zeros(len(grid_m))
        waits_s[held] = rng.uniform(0, np.where(has_signal[is_held], 45, 12))
        np.add.at(waits_s, halted, [halt.stop_s for halt in halts])
        steps_s = np.append(0, 2 * step_m / (speed_mps[1:] + speed_mps[:-1]))
        clock_s = np.cumsum(np.column_stack([steps_s, waits_s]))
        arrivals_s = clock_s[2 * halted]
        for index in np.flatnonzero(np.diff(halted) == 0):  # Several halts at one place follow each other.
            arrivals_s[index + 1] = arrivals_s[index] + halts[index].stop_s
        return clock_s, np.repeat(grid_m, 2), arrivals_s

    def _traction_w(self, vehicle, speed_mps, height_m, heading, edges, air_c, load_kg):
        rng, mass_kg = self.rng, vehicle.mass_kg + load_kg
        air_mps = speed_mps + rng.rayleigh(2.0) * np.cos(heading - rng.uniform(0, 2 * np.pi))
        density = 353 / (273 + air_c) * np.exp(-height_m / 8400)
        is_wet = rng.random() < 0.2
        rolling = vehicle.rolling * self._roughness[edges] * (1 + 0.007 * (20 - air_c)) * (1 + 0.15 * is_wet)
        force_n = 9.81 * mass_kg * rolling + density * vehicle.drag_area_m2 * air_mps * np.abs(air_mps) / 2
        wheel_w = force_n * speed_mps + mass_kg * np.gradient(9.81 * height_m + 1.04 * speed_mps**2 / 2)
        # The motor recovers little at walking pace, and a cold battery takes less.
        most_w = 20 * vehicle.mass_kg * np.clip((air_c + 25) / 35, 0.3, 1) * np.clip(speed_mps / 4, 0, 1)
        motor_w = np.maximum(wheel_w, -most_w)
        torque_loss_w = 0.9 * (motor_w / np.maximum(speed_mps, 2)) ** 2 / vehicle.mass_kg
        return motor_w + 0.075 * np.abs(motor_w) + torque_loss_w + 0.012 * vehicle.mass_kg * speed_mps

    def _cabin_w(self, vehicle, time_s, air_c):
        """The heater works hardest at first, and each day's driver likes another warmth."""
        lack_c = np.maximum(self.rng.normal(17, 1.5) - air_c, 0) * (1 + 0.6 * np.exp(-time_s / 400))
        climate_w = vehicle.cabin_w_per_c * (lack_c + 0.6 * np.maximum(air_c - 23, 0))
        return vehicle.base_w + np.minimum(climate_w, 38 * vehicle.cabin_w_per_c)

    def _discharge(self, vehicle, power_w, air_c, soc_percent, halts, arrivals_s):
        """The gauge, the power with charging put in, and the seconds of charging."""
        rng, scale = self.rng, np.linspace(-100, 100, 401)
        # Cold shrinks the battery, and the gauge's idea of its size varies from day to day.
        full_wh = 1000 * vehicle.usable_kwh * (1 - 0.002 * max(10 - air_c.mean(), 0)) * rng.lognormal(0, 0.02)
        drift = np.cumsum(rng.normal(0, 0.003, len(power_w)))

        def true_percent(shown):
            return np.interp(shown, vehicle.gauge_percent(scale), scale)

        def levels():
            free = true_percent(soc_percent) - np.cumsum(power_w) / (36 * full_wh) + drift
            return free - np.maximum.accumulate(np.maximum(free - 100, 0))

        power_w, is_charging = power_w.copy(), np.zeros(len(power_w), dtype=bool)
        for halt, arrival_s in zip(halts, arrivals_s, strict=True):
            if halt.charge_to_percent is not None:
                span = slice(int(arrival_s), int(arrival_s + halt.stop_s))
                lack_percent = max(true_percent(halt.charge_to_percent) - levels()[span.start], 0)
                power_w[span], is_charging[span] = -36 * full_wh * lack_percent / halt.stop_s, True
        return vehicle.gauge_percent(levels()), power_w, is_charging
