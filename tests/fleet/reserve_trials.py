"""Fleets that leave something out, each planning rounds with the least charge that is accepted.

A trial teaches a new store with a world's logs, and says what is then asked and who drives.
"""

import contextlib
import shutil
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

import waylore as wl
from tests.fleet.world import World

JANUARY, APRIL, JUNE, JULY = (datetime(2025, 1, 1), *(datetime(2024, month, 1) for month in (4, 6, 7)))
DAYS, RESERVE_PERCENT = 14, 10


class Rounds(NamedTuple):
    vehicles: list
    first_day: datetime
    days: int = 1
    states: Sequence[str] = ("vehicle", "payload_kg", "temperature_c")
    stop_s: float = 0.0
    temperature_c: float | None = None
    """Otherwise it is the world's weather."""


class Depot:
    def __init__(self, world, fleet, folder):
        self.world, self.fleet, self._folder = world, fleet, folder

    def vans(self, **traits):
        return [self.world.vehicle(name, **{"payload_kg": (0, 400)} | traits) for name in "abc"]

    def upload(self, vehicles, start, **options):
        """Returns the day after the last in the logs."""
        self.fleet.learn(self.world.write_log(self._folder / "log.parquet", vehicles, start, DAYS, **options))
        return start + timedelta(days=DAYS)


def states_everything(depot):
    """States everything"""
    vans = depot.vans()
    return Rounds(vans, depot.upload(vans, APRIL))


def unseen_winter(depot):
    """Learned in summer; asks for January without a temperature"""
    depot.upload(vans := depot.vans(), JULY)
    return Rounds(vans, JANUARY, days=31, states=("vehicle", "payload_kg"))


def late_archive(depot):
    """Has winter logs up to yesterday, then uploads last June's"""
    today = depot.upload(vans := depot.vans(), JANUARY)
    depot.upload(vans, JUNE)
    return Rounds(vans, today, states=("vehicle", "payload_kg"))


def heavy_loads(depot):
    """Always carries 600 to 900 kg; asks without a payload"""
    vans = depot.vans(payload_kg=(600, 900))
    return Rounds(vans, depot.upload(vans, APRIL), states=("vehicle", "temperature_c"))


def worn_battery(depot):
    """Has batteries worn to 75%"""
    vans = depot.vans(battery_kwh=37.5)
    return Rounds(vans, depot.upload(vans, APRIL))


def unnamed_vehicle(depot):
    """Set every van to 35 kWh; asks without a vehicle"""
    for van in (vans := depot.vans(battery_kwh=35)):
        depot.fleet.set_vehicle(van.name, battery_kwh=35)
    return Rounds(vans, depot.upload(vans, APRIL), states=("payload_kg", "temperature_c"))


def long_cold_stops(depot):
    """Stops for 30 minutes at each of three places, at -5 °C"""
    vans = depot.vans()
    return Rounds(vans, depot.upload(vans, JANUARY), stop_s=1800, temperature_c=-5)


def vans_beside_a_truck(depot):
    """Sends a truck's logs before setting its type: the vans"""
    today = depot.upload(vans := depot.vans(), APRIL)
    depot.upload([depot.world.vehicle("new", "truck", payload_kg=(0, 4000))], APRIL)
    return Rounds(vans, today)


def truck_taken_for_a_van(depot):
    """The same: the truck"""
    depot.upload(depot.vans(), APRIL)
    trucks = [depot.world.vehicle("new", "truck", payload_kg=(0, 4000))]
    return Rounds(trucks, depot.upload(trucks, APRIL))


def weak_sensor(depot):
    """Has one van whose sensor reads a third: that van"""
    vans = [*depot.vans(), depot.world.vehicle("weak", payload_kg=(0, 400), sensor=1 / 3)]
    return Rounds(vans[-1:], depot.upload(vans, APRIL))


def charging_on_the_way(depot):
    """Starts with just enough to reach one of 25 stations, and charges on the way"""
    network, rng = depot.world.network, depot.world.rng
    sites = rng.choice(network.n_nodes, 25, replace=False)
    depot.fleet.set_stations(
        [wl.Station(str(at), network.lat[at], network.lon[at], rng.choice([22, 50, 150])) for at in sites]
    )
    return states_everything(depot)


def mixed_vans(depot):
    """Has one worn van and one laden van among others; asks without a vehicle for those two"""
    vans = [depot.world.vehicle("worn", battery_kwh=40), depot.world.vehicle("laden", payload_kg=(700, 1000))]
    return Rounds(vans, depot.upload([*vans, *depot.vans()[:2]], APRIL), states=("temperature_c",))


def unlogged_loads(depot):
    """Always carries 600 to 900 kg, which its logs do not say"""
    vans = depot.vans(payload_kg=(600, 900))
    return Rounds(
        vans, depot.upload(vans, APRIL, without=("payload_kg",)), states=("vehicle", "temperature_c")
    )


def bare_logs(depot):
    """Logs only positions and the gauge of worn batteries; states only the vehicle"""
    vans = depot.vans(battery_kwh=40, payload_kg=(300, 900))
    today = depot.upload(vans, JANUARY, without=("power_kw", "temperature_c", "payload_kg", "speed_kph"))
    return Rounds(vans, today, days=7, states=("vehicle",))


def nameless_logs(depot):
    """Logs no vehicle's name; states nothing"""
    vans = depot.vans(battery_kwh=40, payload_kg=(600, 900))[:1]
    return Rounds(vans, depot.upload(vans, APRIL, without=("vehicle",)), days=7, states=())


def day_one(depot):
    """Has no logs yet; states nothing"""
    return Rounds(depot.vans(), JANUARY, days=365, states=())


TRIALS = (
    *(states_everything, unseen_winter, late_archive, heavy_loads, worn_battery, unnamed_vehicle),
    *(long_cold_stops, vans_beside_a_truck, truck_taken_for_a_van, weak_sensor),
    *(charging_on_the_way, mixed_vans, unlogged_loads, bare_logs, nameless_logs, day_one),
)


class Outcomes(NamedTuple):
    """One value for each round that was driven."""

    is_kept: np.ndarray
    asked_percent: np.ndarray
    """The starting charge less the reserve, and what the stops are to add."""
    used_percent: np.ndarray
    """How far the gauge fell below the starting charge or, with stops, all that it fell."""
    claimed: np.ndarray


def run_trial(trial, empty_store, folder, seed, n_rounds):
    """`empty_store` is a store's file, which is copied into the folder."""
    with wl.Fleet(shutil.copy(empty_store, folder / f"{trial.__name__}-{seed}.db"), seed=seed) as fleet:
        world = World(fleet.network, seed)
        rounds, rows = trial(Depot(world, fleet, folder)), []
        for _ in range(10 * n_rounds):
            with contextlib.suppress(wl.NoRoute):
                rows.append(_drive_round(world, fleet, rounds))
            if len(rows) == n_rounds:
                break
    assert len(rows) == n_rounds, "Nearly all rounds were refused."
    return Outcomes(*map(np.array, zip(*rows, strict=True)))


def _drive_round(world, fleet, rounds):
    rng, network = world.rng, world.network
    nodes = rng.choice(network.n_nodes, 4)
    depot, *places = zip(network.lat[nodes].tolist(), network.lon[nodes].tolist(), strict=True)
    visits = [wl.Visit(*place, stop_s=rounds.stop_s) for place in places]
    vehicle = rounds.vehicles[rng.integers(len(rounds.vehicles))]
    departure = rounds.first_day + timedelta(days=int(rng.integers(rounds.days)), hours=rng.uniform(7, 16))
    truth = {"payload_kg": rng.uniform(*vehicle.payload_range_kg), "temperature_c": rounds.temperature_c}
    known = truth | {"vehicle": vehicle.name}
    if rounds.temperature_c is None:  # A dispatcher reads the thermometer at the depot.
        known["temperature_c"] = world.temperature_c(departure, network.elevation_m[nodes[0]])
    options = {name: known[name] for name in rounds.states}
    options |= {"via": visits, "round_trip": True, "departure": departure}
    soc_percent = RESERVE_PERCENT + 0.1
    try:
        plan = fleet.route(depot, soc_percent=soc_percent, **options)
    except wl.NotEnoughCharge as refusal:
        if (soc_percent := refusal.needed_soc_percent) is None:
            raise
        try:
            plan = fleet.route(depot, soc_percent=soc_percent, **options)
        except wl.NoRoute as error:
            raise AssertionError("The charge that the refusal named does not do.") from error
    drive = world.drive_plan(vehicle, plan, departure, soc_percent, visits, **truth)
    asked_percent = soc_percent - RESERVE_PERCENT
    asked_percent += sum(stop.departure_soc_percent - stop.arrival_soc_percent for stop in plan.stops)
    used_percent = drive.used_percent if plan.stops else soc_percent - drive.lowest_percent
    return drive.lowest_percent >= RESERVE_PERCENT, asked_percent, used_percent, plan.reserve_probability
