"""Users' own policies, beliefs, problems and environments in an experiment file."""

import pytest

import waylore as wl
from tests.experiments.files import write

MINE = """\
from __future__ import annotations

from dataclasses import dataclass

import waylore as wl


@dataclass
class Always(wl.Policy):
    item: int = 0

    def choose(self, turn, key):
        from helpers.picks import pick

        return [pick(self.item)]
"""
PARTS = """\
import numpy as np
import waylore as wl


def arms(count, seed):
    return wl.CustomProblem(count, lambda costs: [costs.argmin()]), np.arange(count) + seed % 7


class Reversing(wl.Environment):
    def __init__(self, means, after):
        super().__init__(means)
        self.after = after

    def advance(self, number, key):
        if number == self.after + 1:
            self.means = self.means[::-1]


class Last(wl.Belief):
    def __init__(self, n_items, start):
        self.n_items, self.seen = n_items, np.full(n_items, start)

    def costs(self, draw):
        return self.seen

    def update(self, items, costs):
        self.seen[items] = costs
"""
FILE = """\
horizon = 30
runs = 2
problem = { kind = "parts:arms", count = 3 }
environment = { kind = "parts:Reversing", after = 20 }

[[policy]]
name = "mine:Always"

[[policy]]
name = "greedy"
belief = "parts:Last"
belief_options = { start = -1.0 }

[sweep]
"policy.1.options.item" = [0, 1]
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "helpers").mkdir()
    write(tmp_path / "helpers", "from . import shifts\npick = lambda item: item + shifts.SHIFT", "picks.py")
    write(tmp_path / "helpers", "SHIFT = 0", "shifts.py")
    write(tmp_path, MINE, "mine.py")
    write(tmp_path, PARTS, "parts.py")
    return write(tmp_path, FILE)


def regrets(results):
    return [row["regret"] for row in results.summary()]


def test_all_four_parts_and_an_edit_repeats_the_runs_that_used_it(path):
    out = path.parent / "out"
    # Greedy tries each arm (3), stays on the first until it reverses (2), then on the second (9).
    assert regrets(wl.run_experiment(path, out)) == [20, 14, 30, 14]
    assert wl.run_experiment(path, out).resumed == 8
    write(path.parent / "helpers", "SHIFT = 1", "shifts.py")
    edited = wl.run_experiment(path, out)
    assert (regrets(edited), edited.resumed) == ([30, 14, 40, 14], 4)
    write(path.parent, f"{PARTS}\n# A note.", "parts.py")
    assert wl.run_experiment(path, out).resumed == 0


@pytest.mark.parametrize("place", ["processes", "cluster"])
def test_workers_need_no_files(path, place):
    def remove_sources(done, total):
        for source in path.parent.rglob("*.py"):
            source.unlink()

    def run(**where):
        return regrets(wl.run_experiment(path, path.parent / "out", progress=remove_sources, **where))

    if place == "processes":
        assert run(workers=2) == [20, 14, 30, 14]
    else:
        distributed = pytest.importorskip("distributed")
        with distributed.LocalCluster(n_workers=1, dashboard_address=None, host="127.0.0.1") as cluster:
            assert run(scheduler=cluster.scheduler_address) == [20, 14, 30, 14]


def test_an_installed_module(tmp_path):
    text = 'horizon = 9\nproblem.kind = "grid"\npolicy = [{ name = "waylore:CUCB" }, { name = "cucb" }]'
    one, other = regrets(wl.run_experiment(write(tmp_path, text), tmp_path / "out"))
    assert one == other > 0


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("experiment.toml", "mine:Always", "yours:Always", "line 7: policy.1.name: There is no yours.py"),
        ("experiment.toml", "mine:Always", "mine:Never", "mine has no Never"),
        ("experiment.toml", "mine:Always", "mine.py:Always", "no mine/py.py"),
        ("experiment.toml", "mine:Always", "../mine:Always", "as module:name"),
        ("experiment.toml", "after = 20", "afte = 20", "Did you mean 'after'"),
        ("mine.py", "(wl.Policy)", "", "subclass of waylore.Policy"),
        ("mine.py", "def choose", "def chose", "abstract"),
        ("mine.py", "= 0", "= = 0", r"mine.py, line 10: invalid syntax"),
        ("mine.py", "import waylore as wl", "import absent", r"mine.py, line 5: ModuleNotFoundError"),
        (
            "mine.py",
            "pick(self.item)",
            "1 // 0",
            r"Run 1 of mine:Always.*mine.py, line 15: ZeroDivisionError",
        ),
        ("mine.py", "pick(self.item)", "7", "must be from 0 to 2"),
    ],
)
def test_mistakes_are_named(path, file, old, new, message):
    write(path.parent, (path.parent / file).read_text().replace(old, new), file)
    with pytest.raises(wl.WayloreError, match=message):
        wl.run_experiment(path, path.parent / "out")
