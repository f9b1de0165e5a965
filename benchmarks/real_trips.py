"""How well trips are predicted, on the real trips of the Vehicle Energy Dataset.

    WAYLORE_DATA=... python benchmarks/real_trips.py [--quick]

The error is the sum of absolute errors over the sum of energies, on held-out trips of at least 1 km with no
jump over 500 m and no pause over 60 s. Each of the four choices of every fourth trip is held out in turn.
"""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from waylore.energy.vehicle import Vehicle
from waylore.telemetry.fixes import steps_m
from waylore.telemetry.motion import running_integral
from waylore.telemetry.reading import read_log

DATA = Path(os.environ["WAYLORE_DATA"]) / "telemetry"
MAPPING = Path(__file__).parent.parent / "examples" / "ved.toml"
ZONE = "America/Detroit"
LEAF = Vehicle(mass_kg=1588, frontal_area_m2=2.28, drag_coefficient=0.29, battery_kwh=24)


def real_trips():
    return [trip for log in sorted(DATA.glob("ved-*.csv.gz")) for trip in read_log(log, MAPPING)]


def energy_wh(trip):
    return running_integral(trip.time_s, trip.power_kw)[-1] / 3.6


def length_m(trip):
    return steps_m(trip.lat, trip.lon).sum()


def is_scored(trip):
    is_whole = steps_m(trip.lat, trip.lon).max() <= 500 and np.diff(trip.time_s).max() <= 60
    return is_whole and length_m(trip) >= 1000


def blank(trip):
    return np.full(len(trip), np.nan)


def every_30_s(trip):
    return np.unique((trip.time_s - trip.start_s) // 30, return_index=True)[1]


def thin_rows(trip):
    return replace(trip, soc_percent=blank(trip))[every_30_s(trip)]


def thin_fixes(trip):
    held = every_30_s(trip)[np.searchsorted(every_30_s(trip), np.arange(len(trip)), side="right") - 1]
    return replace(trip, lat=trip.lat[held], lon=trip.lon[held])


def whole_percent(trip):
    return replace(trip, power_kw=blank(trip), soc_percent=np.round(trip.soc_percent))
