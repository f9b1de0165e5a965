"""Policies that choose for themselves, and queued feedback, on a router."""

import numpy as np
import pytest

import waylore as wl
from tests.routing.towns import VAN, grid_town

TOWN = grid_town(6)
ENDS = [(0, 35), ((0.0004, 0.0001), (0.0046, 0.0031)), ((0.003, 0.0024), (0.003, 0.0026)), (7, 7)]


class Plain(wl.Policy):
    """Greedy, written as a user would."""

    def start(self, problem, belief):
        self.told = []

    def choose(self, turn, key):
        return self.problem.solve(self.belief.mean)

    def learn(self, decision, costs):
        self.told.append(costs)
        super().learn(decision, costs)

    def learn_total(self, decision, total):
        self.told.append(total)


@pytest.mark.parametrize("model", ["loss", "pooled"])
@pytest.mark.parametrize("objective", ["energy", "time", "balanced", "bottleneck", "distance"])
def test_a_users_greedy_drives_the_best_known_routes(model, objective):
    router = wl.Router(TOWN, VAN, model=model, policy=Plain(), seed=0)
    for ends in ENDS:
        route, best = (router.route(*ends, objective=objective, explore=explore) for explore in (True, False))
        assert route.energy_wh == pytest.approx(best.energy_wh, rel=0.02)
        assert route.points[[0, -1]] == pytest.approx(best.points[[0, -1]])


def test_the_policy_is_told_in_its_beliefs_unit_and_the_router_learns_once():
    router, twin = (wl.Router(TOWN, VAN, model="loss", policy=policy) for policy in (Plain(), "greedy"))
    route, expected = router.route(*ENDS[1]), router.policy.belief.mean
    for each in router, twin:
        each.observe(route, route.edge_energy_wh + route.fractions)
    assert router.policy.told[0] == pytest.approx(expected[route.edges] + 1, rel=1e-4)
    assert router.edge_estimates().loss_wh == pytest.approx(twin.edge_estimates().loss_wh)
    whole = router.route(0, 35)
    router.observe(whole, whole.energy_wh)
    assert router.policy.told[1] == pytest.approx(whole.loss_wh)


@pytest.mark.parametrize("inner", ["thompson", "epsilon-greedy", "bayes-ucb", "cucb"])
def test_queued_feedback_repeats_a_route_and_holds_back_its_results(inner):
    router = wl.Router(TOWN, VAN, model="rectified", policy=wl.QueuedFeedback(inner), seed=0)
    routes, other = [router.route(0, 35) for _ in range(4)], router.route(5, 30)
    assert len({route.edges.tobytes() for route in routes}) == 1
    assert TOWN.head[other.edges[-1]] == 30
    router.observe(routes[0], routes[0].edge_energy_wh + 5)
    after_one = router.edge_estimates().loss_wh
    router.observe(routes[1], routes[1].edge_energy_wh + 5)
    assert router.edge_estimates().loss_wh.tolist() == after_one.tolist()
    assert router.predict(routes[0]).energy_wh > routes[0].energy_wh


@pytest.mark.parametrize("policy", [wl.QueuedFeedback("thompson"), wl.CUCB(scale=2)])
def test_they_learn_a_town(policy):
    router = wl.Router(TOWN, VAN, model="loss", policy=policy, seed=0)
    result = wl.simulate_routes(
        router, wl.prior_world(TOWN, VAN), horizon=400, trips=(0, 35), delay=2, seed=0
    )
    assert result.regret[-1] - result.regret[199] < result.regret[199] / 2


def test_a_cap_holds_for_any_policy():
    class Wild(wl.Policy):
        def choose(self, turn, key):
            return self.cheapest(np.random.default_rng(key).uniform(0, 100, self.problem.n_items), key)

    router = wl.Router(TOWN, VAN, model="loss", policy=Wild(), seed=0, max_extra_percent=25)
    best = router.route(0, 35, explore=False).energy_wh
    energies = {router.route(0, 35).energy_wh for _ in range(40)}
    assert len(energies) > 1
    assert max(energies) <= 1.25 * best


def test_each_leg_of_a_trip_with_stops_is_a_decision():
    router = wl.Router(TOWN, VAN, model="loss", policy=Plain(), seed=0)
    start, stop, end = (0.0004, 0.0001), (0.003, 0.0024), (0.0046, 0.0031)
    plan = wl.TripPlanner(router).plan(start, end, via=[stop], soc_percent=80)
    for route in plan.legs:
        router.observe(route, route.edge_energy_wh)
    assert [len(costs) for costs in router.policy.told] == [len(route.edges) for route in plan.legs]
    assert len(plan.legs) == 2


def test_a_choice_that_is_no_route_is_refused():
    class Stray(wl.Policy):
        def choose(self, turn, key):
            return [0, 20]

    with pytest.raises(wl.InputError, match="no legal way"):
        wl.Router(TOWN, VAN, policy=Stray()).route(0, 35)
