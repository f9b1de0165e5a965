"""How well a store predicts the energy of the real hybrids and Leafs of the Vehicle Energy Dataset.

    WAYLORE_DATA=... python benchmarks/fortnights.py

The store has the car preset and nothing else set. Each fortnight is predicted from the ones before, and all
are also predicted by a store that has learned nothing. Trips count as in `real_trips.py`. Last, the three
Leafs' files are uploaded in all six orders.
"""

import functools
import itertools
import shutil
import tempfile
from datetime import datetime
from pathlib import Path

import numpy as np
from harness import print_table
from real_batteries import fortnights
from real_trips import DATA, MAPPING, energy_wh, is_scored

import waylore as wl
from waylore.telemetry.synthetic import write_log


def predictions(fleet, log, trips):
    """Rows of the truth, the prediction and its interval. A trip without a prediction is wholly wrong."""
    found = {(t.vehicle, t.trip): (t.energy_wh, t.low_wh, t.high_wh) for t in fleet.predict(log).trips}
    return [(energy_wh(t), *found.get((t.vehicle, t.label), (0, 0, 0))) for t in trips if is_scored(t)]


def score(rows):
    truth, guess, low, high = np.transpose(rows)
    error, inside = np.abs(guess - truth).sum() / truth.sum(), np.mean((low <= truth) & (truth <= high))
    return [f"{len(truth):,}", f"{error:.1%}", f"{guess.sum() / truth.sum():.2f}", f"{inside:.1%}"]


def by_fortnight(empty, folder):
    untrained, trained, log = [], [], folder / "log.csv"
    with wl.Fleet(empty) as new, wl.Fleet(shutil.copy(folder / "copy.db", folder / "fleet.db")) as fleet:
        for number, trips in enumerate(fortnights()):
            write_log(trips, log)
            untrained += predictions(new, log, trips)
            trained += predictions(fleet, log, trips) if number else []
            fleet.learn(log)
    rows = [["Nothing", *score(untrained)], ["The fortnights before", *score(trained)]]
    print_table(["Learned", "Trips", "Error", "Predicted / true", "In interval"], rows)


def by_order(folder):
    logs, energies_wh = sorted(DATA.glob("ved-*.csv.gz")), []
    trips = [trip for log in logs for trip in wl.read_log(log, MAPPING)]
    ends = [(t.vehicle, (t.lat[0], t.lon[0]), (t.lat[-1], t.lon[-1])) for t in trips[::6] if is_scored(t)]
    for number, order in enumerate(itertools.permutations(logs)):
        with wl.Fleet(shutil.copy(folder / "copy.db", folder / f"{number}.db")) as fleet:
            for log in order:
                fleet.learn(log, mapping=MAPPING)
            route = functools.partial(fleet.route, departure=datetime(2018, 11, 12, 12), explore=False)
            energies_wh.append(
                [[route(a, b, vehicle=v).energy_wh for v in (own, None)] for own, a, b in ends]
            )
    energies_wh = np.array(energies_wh)[:, np.min(energies_wh, axis=(0, 2)) > 200]
    spread = np.ptp(energies_wh, axis=0) / energies_wh.mean(axis=0)
    columns = np.quantile(spread, [0.5, 0.9, 1], axis=0).T
    rows = zip(("For its vehicle", "For no named vehicle"), columns, strict=True)
    header = [f"Spread over the orders, {len(spread)} routes", "Median", "90th percentile", "Most"]
    print_table(header, [[label, *(f"{share:.1%}" for share in shares)] for label, shares in rows])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder, roads = Path(scratch), DATA / "ann-arbor-roads.geojson.gz"
        wl.Fleet.create(folder / "copy.db", roads, flat=True, vehicle="car").close()
        by_order(folder)
        by_fortnight(shutil.copy(folder / "copy.db", folder / "empty.db"), folder)
