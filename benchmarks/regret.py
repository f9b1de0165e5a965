"""Energy wasted by the default router, beside the thesis's, on worlds with a truth table.

    python benchmarks/regret.py [WORLD_FOLDER ...] [--study headline policies robustness transfer]

Within a seed, every router meets the same trips and the same noise. Intervals are 95%, over seeds.
"""

import argparse
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
from harness import data_folder, print_table
from scipy import stats

import waylore as wl
from waylore.draws import AT_MEAN, QUANTILE, FixedCosts
from waylore.energy.basis import N_BASIS, fill_loss_weights
from waylore.energy.physics import edge_rise_m, potential_wh
from waylore.energy.turns import find_turns
from waylore.kernels.keyed_random import normal, normals
from waylore.routing import edge_model

VAN = wl.Vehicle.preset("van")
TRIPS, REPEATS, COMMUTES, SEEDS = 2000, 500, 96, 10
THESIS = {"model": "rectified", "policy": "thompson"}


class OneSharedDraw(wl.DrawPolicy):
    """All offsets move by the same normal number of their deviations."""

    def draw(self, turn, key):
        return wl.Draw(QUANTILE, 0, 0.5 * normal(key, 0))


class Optimist(wl.DrawPolicy):
    def draw(self, turn, key):
        return wl.Draw(QUANTILE, 0, -0.5)


class World:
    def __init__(self, folder):
        self.name, self.network = folder.name, wl.read_network(folder)
        truth = wl.read_world(self.network, VAN, folder / "truth.csv")
        self.lift_wh = potential_wh(VAN.mass_kg, edge_rise_m(self.network))
        self.loss_wh, self.sd_wh = truth.energy_wh - self.lift_wh, truth.energy_sd_wh
        self.plain = wl.Router(self.network, VAN, model="loss")
        self.trips = cache(self.trips)

    def best_loss_wh(self, loss_wh, origin, destination):
        # The few negative losses are floored, so this can miss the optimum by as little as they add up to.
        costs = FixedCosts(np.maximum(loss_wh, 0))
        return loss_wh[self.plain.finder.path(costs, AT_MEAN, (origin, 0.0), (destination, 0.0))[0]].sum()

    def trips(self, seed, count):
        rng, nodes = np.random.default_rng(seed), self.plain.connected_nodes
        ends = [rng.choice(nodes, 2, replace=False).tolist() for _ in range(count)]
        return [(*pair, self.best_loss_wh(self.loss_wh, *pair)) for pair in ends]

    def drive(self, router, trips, seed, loss_wh=None, feedback="edges"):
        """Per trip: the regret in Wh, and whether the interval held."""
        loss_wh = self.loss_wh if loss_wh is None else loss_wh
        keys, results = np.random.default_rng([seed, 1]).integers(2**62, size=len(trips)).tolist(), []
        for (origin, destination, best_wh), key in zip(trips, keys, strict=True):
            route = router.route(origin, destination, explore=feedback != "none")
            edges = route.edges
            energy_wh = loss_wh[edges] + self.lift_wh[edges] + self.sd_wh[edges] * normals(key, edges)
            results.append((loss_wh[edges].sum() - best_wh, route.low_wh <= energy_wh.sum() <= route.high_wh))
            if feedback != "none":
                router.observe(route, energy_wh if feedback == "edges" else energy_wh.sum())
        return np.transpose(results)

    def run(self, trips, seed, feedback="edges", **options):
        return self.drive(wl.Router(self.network, VAN, seed=seed, **options), trips, seed, feedback=feedback)

    def random_runs(self, **options):
        return np.array([self.run(self.trips(seed, TRIPS), seed, **options) for seed in range(SEEDS)])

    def random_kwh(self, **options):
        return self.random_runs(**options)[:, 0].sum(axis=1) / 1000

    def commute_kwh(self, **options):
        commutes = enumerate(self.trips(1000, COMMUTES))
        return (
            np.array([self.run([trip] * REPEATS, seed, **options)[0].sum() for seed, trip in commutes]) / 1000
        )


def share_features():
    """Hundreds of routers are made on each map."""
    original = edge_model.road_features
    of_map = cache(lambda network: original(network, find_turns(network)))
    edge_model.road_features = lambda network, turns: of_map(network)


def interval(values):
    return f"{np.mean(values):.2f} ± {stats.sem(values) * stats.t.ppf(0.975, len(values) - 1):.2f}"


def ratio(worse, better):
    """The ratio of the means, with a paired bootstrap interval."""
    picks = np.random.default_rng(0).integers(len(worse), size=(2000, len(worse)))
    low, high = np.percentile(worse[picks].mean(axis=1) / better[picks].mean(axis=1), [2.5, 97.5])
    return f"**{worse.mean() / better.mean():.1f}** ({low:.1f} to {high:.1f})"


def headline(worlds):
    rows = []
    for world in worlds:
        for label, kwh in (("random trips", world.random_kwh), ("one commute", world.commute_kwh)):
            thesis, pooled = kwh(**THESIS), kwh()
            others = kwh(model="loss", feedback="none"), thesis, kwh(model="loss"), pooled
            rows.append([f"{world.name}, {label}", *map(interval, others), ratio(thesis, pooled)])
    print_table(
        ["Regret, kWh", "Never learns", "Thesis", "Loss per edge", "Default", "Thesis / default"], rows
    )


def policies(worlds):
    candidates = {
        "`greedy`": "greedy",
        "`thompson`": "thompson",
        "`thompson`, spread 0.5": wl.Thompson(0.5),
        "One normal draw for all edges, spread 0.5": OneSharedDraw(),
        "Half a deviation of optimism": Optimist(),
        "`rising-thompson` (default)": None,
    }
    header = ["Regret, kWh", *(f"{world.name}, {kind}" for world in worlds for kind in ("random", "commute"))]
    measures = [kwh for world in worlds for kwh in (world.random_kwh, world.commute_kwh)]
    print_table(
        header, [[name, *(interval(kwh(policy=p)) for kwh in measures)] for name, p in candidates.items()]
    )


def after_a_change(world, seed):
    """Regret per trip when a tenth of the roads halve or double their loss after TRIPS trips."""
    rng, router = np.random.default_rng(seed), wl.Router(world.network, VAN, seed=seed)
    loss_wh = world.loss_wh * rng.choice([1, 0.5, 2], len(world.loss_wh), p=[0.9, 0.05, 0.05])
    before = world.drive(router, world.trips(seed, TRIPS), seed)[0]
    later = [(a, b, world.best_loss_wh(loss_wh, a, b)) for a, b, _ in world.trips((seed + 1) % SEEDS, TRIPS)]
    after = world.drive(router, later, seed + SEEDS, loss_wh)[0]
    return before[-250:].mean(), after[:250].mean(), after[-250:].mean()


def robustness(worlds):
    columns = []
    for world in worlds:
        held, totals = world.random_runs()[:, 1], world.random_runs(feedback="totals")
        change = np.transpose([after_a_change(world, seed) for seed in range(SEEDS)])
        shares = held[:, :100], held[:, -500:], totals[:, 1]
        columns.append([interval(totals[:, 0].sum(axis=1) / 1000), *map(interval, change)])
        columns[-1] += [f"{share.mean():.1%}" for share in shares]
    labels = [
        "Regret with trip totals only, kWh",
        "Wh per trip in the 250 trips before a change",
        "Wh per trip in the 250 trips after it",
        "Wh per trip 1,750 to 2,000 trips after it",
        "Interval holds, trips 1 to 100",
        "Interval holds, last 500 trips",
        "Interval holds, with totals only",
    ]
    print_table(["", *(world.name for world in worlds)], zip(labels, *columns, strict=True))


def with_pattern(weights):
    """Routers made within take these as the features' usual weights."""
    original = edge_model.road_features

    def road_features(network, turns):
        roads = original(network, turns)
        pairs = zip(roads.features, weights, strict=False)
        return roads._replace(features=[feature._replace(energy=weight) for feature, weight in pairs])

    return mock.patch.object(edge_model, "road_features", road_features)


def fitted_pattern(world):
    """A ridge regression of the world's truth on the features, in the model's units."""
    physics_wh = world.plain.edge_estimates().loss_wh
    roads = edge_model.ModelGround(world.network, VAN).features
    features = np.column_stack([feature.values for feature in roads.features])
    unit_wh = fill_loss_weights(VAN.physics, 0.0, np.zeros(N_BASIS))
    weighted = features.T / (1 + physics_wh / unit_wh)
    return np.linalg.solve(
        weighted @ features + 5 * np.eye(len(weighted)), weighted @ (world.loss_wh - physics_wh) / unit_wh
    )


def transfer(worlds):
    """Leaves each world out of the prior: the usual pattern is fitted to one world and used on all."""
    patterns = {
        "None": np.zeros(100),
        **{f"Fitted to {world.name}": fitted_pattern(world) for world in worlds},
    }
    rows = []
    for label, weights in patterns.items():
        with with_pattern(weights):
            rows.append([label, *(interval(world.random_kwh()) for world in worlds)])
    print_table(["Usual pattern; regret in kWh", *(world.name for world in worlds)], rows)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (headline, policies, robustness, transfer)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("worlds", nargs="*", type=Path)
    parser.add_argument("--study", nargs="+", choices=studies, default=studies)
    arguments = parser.parse_args()
    folders = arguments.worlds or sorted(path.parent for path in data_folder().glob("worlds/*/truth.csv"))
    loaded = [World(folder) for folder in folders]
    share_features()
    for name in arguments.study:
        print()
        studies[name](loaded)
