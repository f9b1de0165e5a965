"""How well trips are predicted, on the real trips of the Vehicle Energy Dataset.

    WAYLORE_DATA=... python benchmarks/real_trips.py

The error is the sum of absolute errors over the sum of energies, on held-out trips of at least 1 km with no
jump over 500 m and no pause over 60 s. Each of the four choices of every fourth trip is held out in turn.
A trip's energy is the plain integral of its power, parking included. A trip without a prediction counts as
wholly wrong. The fleet average is that of the full training logs, per kilometre of track.
"""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from waylore.energy.vehicle import Vehicle
from waylore.fleet.fleet import Fleet
from waylore.roads.read import read_network
from waylore.routing.router import Router
from waylore.telemetry.fixes import steps_m
from waylore.telemetry.itinerary import itinerary_of
from waylore.telemetry.matcher import Matcher
from waylore.telemetry.motion import running_integral
from waylore.telemetry.observation import observation_of
from waylore.telemetry.reading import read_log
from waylore.telemetry.synthetic import write_log
from waylore.telemetry.trip import TripRejected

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


def whole_percent_of_power(trip):
    """What a gauge without faults of its own would show."""
    used_kwh = running_integral(trip.time_s, trip.power_kw) / 3600
    return whole_percent(replace(trip, soc_percent=trip.soc_percent[0] - 100 * used_kwh / LEAF.battery_kwh))


def usable_batteries(trips):
    """Per vehicle, the kWh that 100% stand for. These worn batteries hold far less than their nominal 24."""
    kwh = {}
    for name in {trip.vehicle for trip in trips}:
        own = [trip for trip in trips if trip.vehicle == name]
        kwh[name] = sum(map(energy_wh, own)) / sum(t.soc_percent[0] - t.soc_percent[-1] for t in own) / 10
    return kwh


def unless_rejected(function, *arguments):
    try:
        return function(*arguments)
    except TripRejected:
        return None


class Study:
    """A predictor maps the numbers of the training and the test trips to rows of energy, low and high."""

    def __init__(self, folder):
        self.folder, self.trips = folder, real_trips()
        self.network = read_network(DATA / "ann-arbor-roads.geojson.gz")
        self.matcher = Matcher(self.network)
        self.itineraries = [unless_rejected(itinerary_of, t, self.matcher, LEAF, ZONE) for t in self.trips]
        self.energy_wh = np.array([energy_wh(trip) for trip in self.trips])
        self.length_m = np.array([length_m(trip) for trip in self.trips])
        self.is_scored = np.array([is_scored(trip) for trip in self.trips])

    def fleet_average(self, train, test):
        wh_per_m = self.energy_wh[train].sum() / self.length_m[train].sum()
        return [(wh_per_m * metres, np.nan, np.nan) for metres in self.length_m[test]]

    def store(self, train, test):
        """As a user would: through a store, predicting from logs without energy or speeds."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        write_log((self.trips[i] for i in train), folder / "train.csv")
        asked = [self.trips[i] for i in test]
        bare = (replace(t, power_kw=blank(t), soc_percent=blank(t), speed_kph=blank(t)) for t in asked)
        write_log(bare, folder / "test.csv")
        with Fleet.create(folder / "fleet.db", self.network, flat=True, vehicle=LEAF, timezone=ZONE) as fleet:
            fleet.learn(folder / "train.csv")
            found = fleet.predict(folder / "test.csv").trips
        rows = {(each.vehicle, each.trip): (each.energy_wh, each.low_wh, each.high_wh) for each in found}
        return [rows.get((trip.vehicle, trip.label), (0, 0, 0)) for trip in asked]

    def router(self, model=None, degrade=lambda trip: trip, battery_kwh=None, learns=True):
        seen = []
        for trip in self.trips if learns else ():
            vehicle = replace(LEAF, battery_kwh=battery_kwh[trip.vehicle]) if battery_kwh else LEAF
            seen.append(unless_rejected(observation_of, degrade(trip), self.matcher, vehicle, ZONE))

        def predict(train, test):
            router = Router(self.network, LEAF, model=model)
            for observation in filter(None, (seen[i] for i in train if learns)):
                router.observe(observation.edges, **observation.keywords | {"vehicle": LEAF})
            return [
                way.forecast(router.predict(way.edges, **way.keywords))[:3] if way else (0, 0, 0)
                for way in (self.itineraries[i] for i in test)
            ]

        return predict

    def score(self, predictor, is_held_out):
        """Absolute error, energy, trips, trips inside their interval, and trips with a prediction."""
        test = np.flatnonzero(is_held_out & self.is_scored)
        guess, low, high = np.array(predictor(np.flatnonzero(~is_held_out), test)).T
        truth = self.energy_wh[test]
        inside = np.nan if np.isnan(low).all() else ((low <= truth) & (truth <= high)).sum()
        return np.abs(guess - truth).sum(), truth.sum(), len(test), inside, np.count_nonzero(guess)


def main(study):
    start_s = np.array([trip.start_s for trip in study.trips])
    splits = [np.arange(len(start_s)) % 4 == quarter for quarter in range(4)]
    splits.append(start_s > np.quantile(start_s, 0.75))
    predictors = {
        "Fleet-average Wh/km": study.fleet_average,
        "Physics alone": study.router("loss", learns=False),
        "The thesis's model": study.router("rectified"),
        "**waylore**": study.store,
        "Learned from a position every 30 s": study.router(degrade=thin_fixes),
        "Learned from a row every 30 s": study.router(degrade=thin_rows),
        "Learned from whole percent, computed from power": study.router(degrade=whole_percent_of_power),
        "Learned from the gauge in whole percent, battery sizes set": study.router(
            degrade=whole_percent, battery_kwh=usable_batteries(study.trips)
        ),
        "Learned from the gauge in whole percent, nominal 24 kWh": study.router(degrade=whole_percent),
    }
    print(f"{len(start_s)} trips, {study.is_scored.sum()} of them scored. Ratios are to the fleet average.\n")
    print(
        "| Predictor | Error | Ratio | Ratio per quarter | In interval | Predicted | Error, ratio by date |"
    )
    print("|---" * 7 + "|")
    base = None
    for name, predictor in predictors.items():
        scores = np.array([study.score(predictor, split) for split in splits])
        base = scores[:, 0] if base is None else base
        error, energy, trips, inside, predicted = scores[:4].sum(axis=0)
        *quarters, by_date = scores[:, 0] / base
        print(
            f"| {name} | {error / energy:.1%} | {error / base[:4].sum():.2f} "
            f"| {', '.join(f'{ratio:.2f}' for ratio in quarters)} "
            f"| {'' if np.isnan(inside) else f'{inside / trips:.0%}'} | {predicted / trips:.1%} "
            f"| {scores[4, 0] / scores[4, 1]:.1%}, {by_date:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Study(scratch))
