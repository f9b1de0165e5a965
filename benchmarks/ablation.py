"""What each part of the pooled model is worth: every row leaves one out.

    WAYLORE_DATA=... python benchmarks/ablation.py

Real trips come from the Vehicle Energy Dataset. Each is predicted, over the roads on which it was measured,
just before it is learned. The simulated columns are those of `regret.py`, with three seeds.
"""

import itertools
import math
from functools import partial
from unittest import mock

import numpy as np
import regret
from harness import data_folder, print_table
from real_batteries import fortnights
from real_trips import DATA, ZONE, is_scored, unless_rejected

import waylore as wl
from waylore.energy.observation import ObservationBatch
from waylore.routing import pooled_priors
from waylore.routing.models import MODELS
from waylore.routing.pooled_model import PooledModel
from waylore.telemetry.matcher import Matcher
from waylore.telemetry.observation import observation_of

CAR, TIMED_TRIPS = wl.Vehicle.preset("car"), 4000
WITHOUT = {
    "Nothing": {},
    "Learned variances and calibration": {"learns_variances": False},
    "Each road's own noise": {"learns_item_noise": False},
    "The cap on the offsets' variance": {"most_offset_scale": math.inf},
    "Heavy tails for a sample": {"outlier_score": math.inf},
    "Heavy tails for a trip": {"round_outlier_score": math.inf},
    "The control chart": {"change_limit": math.inf},
    "Passing errors": {"span_shares": (0.0, 0.0, 0.0)},
    "Conditions from whole trips only": {"n_between": 0},
    "Each road's own peaks": {"slope_share": 0.0},
}


def changed_model(options):
    energy, time = (
        partial(PooledModel, quantity._replace(options=quantity.options._replace(**options)))
        for quantity in (pooled_priors.ENERGY, pooled_priors.TRAVEL_TIME)
    )
    return mock.patch.dict(MODELS, pooled=MODELS["pooled"]._replace(energy=energy, time=time))


def observations(trips, matcher):
    trips = sorted((t for t in trips if isinstance(t, wl.Trip) and len(t) > 2), key=lambda t: t.start_s)
    seen = ((unless_rejected(observation_of, t, matcher, CAR, ZONE), is_scored(t)) for t in trips)
    return [(each, ObservationBatch.of([each]), counts) for each, counts in seen if each]


def next_trip_error(network, seen, name):
    router, rows = wl.Router(network, CAR), []
    for each, batch, counts in seen:
        keywords = each.keywords
        if counts and keywords.get(name) is not None:
            asked = ("fractions", "starts", "vehicle_id", "temperature_c", "departure")
            route = router.predict(each.edges, **{key: keywords[key] for key in asked})
            rows.append((getattr(route, name), keywords[name].sum()))
        router.learn(batch)
    guess, truth = np.transpose(rows)
    return f"{np.abs(guess - truth).sum() / truth.sum():.1%}"


def main():
    regret.SEEDS = 3
    regret.share_features()
    luxembourg, monaco = (regret.World(data_folder() / "worlds" / name) for name in ("luxembourg", "monaco"))
    network = wl.read_network(DATA / "ann-arbor-roads.geojson.gz")
    matcher, positions = Matcher(network), wl.read_log(DATA / "ved-positions.parquet", needs_energy=False)
    energies = observations(itertools.chain(*fortnights()), matcher)
    times = observations(itertools.islice(positions, TIMED_TRIPS), matcher)

    def row(label, options):
        with changed_model(options):
            after_wh = np.mean([regret.after_a_change(luxembourg, seed)[2] for seed in range(2)])
            return [
                label,
                next_trip_error(network, energies, "energy_wh"),
                next_trip_error(network, times, "duration_s"),
                *(f"{world.random_kwh().mean():.2f}" for world in (luxembourg, monaco)),
                f"{after_wh:.1f}",
            ]

    header = ["Left out", "Real energy", "Real time", "Luxembourg, kWh", "Monaco, kWh", "After a change, Wh"]
    print_table(header, [row(*each) for each in WITHOUT.items()])


if __name__ == "__main__":
    main()
