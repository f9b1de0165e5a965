import numpy as np
import pytest

import waylore as wl
from waylore.experiments.instances import GENERATORS, example_1, example_2, layered, twin_layers


def totals(instance):
    return np.array([instance.means[items].sum() for items in instance.problem.all_solutions()])


@pytest.mark.parametrize("name", GENERATORS)
def test_classes_share_out_the_items_and_name_the_optimum(name):
    instance = GENERATORS[name]()
    assert sorted(np.concatenate(list(instance.classes.values()))) == list(range(instance.problem.n_items))
    assert list(instance.classes["optimal"]) == sorted(instance.problem.solve(instance.means))
    assert (instance.lower < instance.means).all()


@pytest.mark.parametrize(
    ("instance", "n_items", "cover"),
    [(example_1(3), 15, 0.51), (example_1(5), 35, 0.85), (example_2(), 44, 0.02), (twin_layers(10), 41, 0.4)],
)
def test_the_authors_examples(instance, n_items, cover):
    assert instance.problem.n_items == n_items
    assert wl.optimality_cover(instance.problem, instance.means).regret == pytest.approx(cover)


def test_twin_layers_has_one_cheap_path():
    assert np.sort(totals(twin_layers(4))) == pytest.approx([0.1] + [0.2] * 16)


@pytest.mark.parametrize(
    ("name", "size"),
    [("layers", {}), ("steiner", {"edges": 9}), ("knapsack", {"items": 11}), ("set-cover", {"items": 8})],
)
def test_random_instances_are_scaled_and_seeded(name, size):
    one, same, other = (GENERATORS[name](**size, seed=seed) for seed in (1, 1, 2))
    assert np.abs(totals(one)).max() == pytest.approx(1)
    assert list(one.means) == list(same.means) != list(other.means)


def test_layers_have_the_asked_fan():
    assert len(totals(layered(5, 4, 3))) == 4 * 3**4
    with pytest.raises(wl.InputError, match="fan"):
        layered(fan=5)
