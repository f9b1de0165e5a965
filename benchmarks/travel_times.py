"""How well travel times are learned from positions alone, beside a table of pace by cell and heading.

    WAYLORE_DATA=... python benchmarks/travel_times.py

Both learn the fuel cars of the Vehicle Energy Dataset up to April, and predict May to July. Trips count as in
`real_trips.py`. `predict` adds a log's own stops of over three minutes to the driving time, so the errors are
given without those stops on either side, and with the stops left unknown to both predictors.
"""

import tempfile
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import numpy as np
from harness import print_table
from real_trips import DATA, is_scored

import waylore as wl
from waylore.roads.geometry import METRES_PER_DEGREE

POSITIONS = DATA / "ved-positions.parquet"
MAY_S = datetime(2018, 5, 1, tzinfo=UTC).timestamp()
CELL_M, N_HEADINGS, PRIOR_M, LONGEST_STEP_S = 70.0, 8, 100.0, 180.0


def steps(trip):
    """From each position to the next different one: the cell and heading, the metres and the seconds."""
    place_m = METRES_PER_DEGREE * np.array([trip.lat, trip.lon * np.cos(np.radians(42.3))])
    moved = np.append(True, np.diff(place_m).any(axis=0))
    place_m, time_s = place_m[:, moved], trip.time_s[moved]
    step_m = np.diff(place_m)
    north, east = ((place_m[:, :-1] + step_m / 2) // CELL_M).astype(np.int64)
    heading = np.round(np.arctan2(*step_m) / (2 * np.pi) * N_HEADINGS).astype(np.int64) % N_HEADINGS
    return (north * 2**20 + east) * N_HEADINGS + heading, np.hypot(*step_m), np.diff(time_s)


def cell_table(train, test):
    """Each cell's pace is its seconds over its metres, shrunk towards the mean pace."""
    keys, length_m, time_s = map(np.concatenate, zip(*map(steps, train), strict=True))
    is_driven = (time_s < LONGEST_STEP_S) & (length_m < 500)
    cells, cell = np.unique(keys[is_driven], return_inverse=True)
    length_m, time_s = np.bincount(cell, length_m[is_driven]), np.bincount(cell, time_s[is_driven])
    usual = time_s.sum() / length_m.sum()
    pace = dict(zip(cells.tolist(), (time_s + PRIOR_M * usual) / (length_m + PRIOR_M), strict=True))
    return np.array([metres @ [pace.get(key, usual) for key in keys] for keys, metres, _ in map(steps, test)])


def store(test, folder):
    """Rows of the driving time, its interval, and the stops. A trip without a prediction is wholly wrong."""
    for name, sign in (("train", "<"), ("test", ">=")):
        rows = duckdb.read_parquet(str(POSITIONS)).filter(f"epoch(time) {sign} {MAY_S}")
        rows.write_parquet(str(folder / f"{name}.parquet"))
    with wl.Fleet.create(folder / "fleet.db", DATA / "ann-arbor-roads.geojson.gz", flat=True) as fleet:
        fleet.learn(folder / "train.parquet")
        found = fleet.predict(folder / "test.parquet").trips
    rows = {(t.vehicle, t.trip): (t.duration_s, t.low_s, t.high_s, t.stopped_s) for t in found}
    *times_s, stopped_s = np.transpose([rows.get((t.vehicle, t.label), (0, 0, 0, 0)) for t in test])
    return *(times_s - stopped_s), stopped_s


def main(folder):
    read = wl.read_log(POSITIONS, needs_energy=False)
    trips = [trip for trip in read if isinstance(trip, wl.Trip) and len(trip) > 2]
    train, test = [t for t in trips if t.start_s < MAY_S], [t for t in trips if t.start_s >= MAY_S]
    test = list(filter(is_scored, test))
    driving_s, low_s, high_s, stopped_s = store(test, folder)
    whole_s = np.array([trip.end_s - trip.start_s for trip in test])
    true_s = whole_s - stopped_s

    def errors(guess_s):
        return [f"{np.abs(guess_s - truth_s).sum() / truth_s.sum():.1%}" for truth_s in (true_s, whole_s)]

    inside = np.mean((low_s <= true_s) & (true_s <= high_s))
    print(f"{len(train):,} trips learned, {len(test):,} scored.\n")
    print_table(
        ["Predictor", "Error of the driving time", "With unknown stops", "In interval"],
        [
            ["Cell table", *errors(cell_table(train, test)), ""],
            ["waylore", *errors(driving_s), f"{inside:.1%}"],
        ],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
