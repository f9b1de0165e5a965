import multiprocessing
import operator
import os
import socket
import subprocess
import sys
import time

import pytest

import waylore as wl
from waylore import executors
from waylore.executors import ATTEMPTS, run_tasks


def die_at_times(folder, task):
    """Note the attempt, and take the process down if the task has deaths left."""
    number, deaths = task
    with (folder / str(number)).open("a") as attempts:
        attempts.write("x")
    if len((folder / str(number)).read_text()) <= deaths:
        os._exit(1)
    time.sleep(0.05)
    return number * number


def nap(_, seconds):
    time.sleep(seconds)


@pytest.fixture(autouse=True)
def importable_in_workers(monkeypatch, request):
    monkeypatch.syspath_prepend(request.config.rootpath)


def test_a_lost_worker_costs_only_its_own_task(tmp_path):
    tasks = [(number, int(number == 2)) for number in range(6)]
    assert dict(run_tasks(die_at_times, tmp_path, tasks, workers=2)) == {n: n * n for n in range(6)}
    assert [(tmp_path / str(number)).read_text() for number in range(6)] == ["x", "x", "xx", "x", "x", "x"]


def test_a_task_that_always_kills_its_worker_is_given_up(tmp_path):
    with pytest.raises(wl.WayloreError, match="memory"):
        list(run_tasks(die_at_times, tmp_path, [(0, 99), (1, 0)], workers=2))
    assert (tmp_path / "0").read_text() == "x" * ATTEMPTS


def test_a_tasks_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(run_tasks(operator.truediv, 1, [1, 0], workers=2))


def test_stopping_ends_the_workers_at_once():
    before = set(multiprocessing.active_children())
    results = run_tasks(nap, None, [0, 3600, 3600], workers=2)
    assert next(results) == (0, None)
    results.close()
    assert set(multiprocessing.active_children()) == before


def test_a_lost_dask_worker_costs_no_result(tmp_path):
    distributed = pytest.importorskip("distributed")
    tasks = [(number, int(number == 2)) for number in range(6)]
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        results = dict(run_tasks(die_at_times, tmp_path, tasks, scheduler=cluster.scheduler_address))
    assert results == {number: number * number for number in range(6)}


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "_CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(wl.InputError, match="No Dask scheduler answers"):
            list(run_tasks(nap, None, [0], scheduler=address))


def test_a_script_needs_no_guard_and_may_define_the_task_itself(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from waylore.executors import run_tasks\n"
        "def scaled(factor, number): return factor * number\n"
        "print(sorted(run_tasks(scaled, 3, [1, 2, 3], workers=2)))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("[(0, 3), (1, 6), (2, 9)]\n", "")
