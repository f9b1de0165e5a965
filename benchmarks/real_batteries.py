"""How well the fall of the gauge is predicted, on the real hybrids and Leafs of the Vehicle Energy Dataset.

    WAYLORE_DATA=... python benchmarks/real_batteries.py

The store has the car preset and nothing else set. Each fortnight is predicted from the ones before. Trips
over 3 km count, of vehicles that the store has seen. The error is the sum of absolute errors over the sum
of the falls, which are the gauge's first reading less its last.
"""

import os
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

import waylore as wl
from waylore.telemetry.synthetic import write_log

DATA = Path(os.environ["WAYLORE_DATA"]) / "telemetry"
MAPPING = Path(__file__).parent.parent / "examples" / "ved.toml"
FORTNIGHT_S = 14 * 86_400


def fortnights():
    read = [*wl.read_log(DATA / "ved-plug-ins.parquet")]
    read += [trip for log in sorted(DATA.glob("ved-*.csv.gz")) for trip in wl.read_log(log, MAPPING)]
    groups = defaultdict(list)
    for trip in read:
        if isinstance(trip, wl.Trip):
            groups[trip.start_s // FORTNIGHT_S].append(trip)
    return [groups[number] for number in sorted(groups)]


def fall_percent(trip):
    gauge = trip.soc_percent[np.isfinite(trip.soc_percent)]
    return gauge[0] - gauge[-1] if len(gauge) else None


def main(folder):
    rows, roads = defaultdict(list), DATA / "ann-arbor-roads.geojson.gz"
    with wl.Fleet.create(folder / "fleet.db", roads, flat=True, vehicle="car") as fleet:
        for trips in fortnights():
            write_log(trips, folder / "log.csv")
            seen = {each.id for each in fleet.vehicles()}
            falls = {(trip.vehicle, trip.label): fall_percent(trip) for trip in trips}
            for each in fleet.predict(folder / "log.csv").trips:
                fall = falls.get((each.vehicle, each.trip))
                if each.vehicle in seen and each.length_m > 3000 and fall is not None:
                    group = "Hybrids" if each.vehicle.startswith("car-") else f"Leaf {each.vehicle}"
                    rows[group].append(
                        (fall, each.used_percent, each.used_low_percent, each.used_high_percent)
                    )
            fleet.learn(folder / "log.csv")
        sizes = ", ".join(f"{each.id} {each.usable_kwh:.1f}" for each in fleet.vehicles())
    print("| Vehicles | Trips | Error | Above the interval | Below it |\n|---|--:|--:|--:|--:|")
    for group in sorted(rows):
        fall, used, low, high = np.transpose(rows[group])
        error = np.abs(used - fall).sum() / np.abs(fall).sum()
        above, below = np.mean(fall > high), np.mean(fall < low)
        print(f"| {group} | {len(fall)} | {error:.1%} | {above:.1%} | {below:.1%} |")
    print(f"\nUsable kWh at the end: {sizes}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
