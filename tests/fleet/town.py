"""Trips, places and stations in the embedded town."""

import functools
import uuid
from datetime import datetime

import numpy as np

from waylore.charging.stations import Station
from waylore.energy.vehicle import Vehicle
from waylore.fleet.fleet import Fleet
from waylore.roads.town import demo_town
from waylore.telemetry.synthetic import simulate_trips, write_log

WEST, MIDDLE, EAST = (39.744, -104.998), (39.75, -104.98), (39.766, -104.976)
STATIONS = [Station("market", *WEST, 50, "Market"), Station("depot", 39.76, -104.98, 150)]
MORNING = datetime(2025, 2, 3, 8)


@functools.cache
def town_trips():
    """Eight trips, four by each of van-1 and van-2, in the order in which a log is read."""
    trips = simulate_trips(demo_town(), Vehicle.preset("van"), 8, seed=3)
    return sorted(trips, key=lambda trip: (trip.vehicle, trip.start_s))


def write(folder, trips):
    path = folder / f"{uuid.uuid4().hex}.csv"
    write_log(list(trips), path)
    return path


def belief(fleet):
    edges = fleet.edges(departure=MORNING)
    return np.stack([edges.energy_wh, edges.sd_wh, edges.duration_s, edges.samples])


def belief_after(folder, trips, **settings):
    """The belief of a new store that has learned just these trips."""
    with Fleet.create(folder / f"{uuid.uuid4().hex}.db", settings.pop("map", "demo"), **settings) as fleet:
        fleet.learn([write(folder, [trip]) for trip in trips])
        return belief(fleet)


def counts(result):
    return result.learned, result.duplicates, result.rejected
