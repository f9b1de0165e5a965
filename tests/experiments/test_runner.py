import csv
import io

import numpy as np
import pytest
from scipy import stats

import waylore as wl
from tests.experiments.files import CHAIN, ROADS, write
from waylore.experiments.experiment import read_experiment
from waylore.experiments.records import Journal
from waylore.experiments.runner import gather

# Random delays, a fleet and a sweep, so that every stream of random numbers is in play.
BUSY = '[feedback]\ndelay = 2\nrandom_delay = true\n[sweep]\n"feedback.vehicles" = [1, 3]\n'


def table(path, journal=None, **options):
    return gather(read_experiment(path), journal, **options).regret_csv()


def test_processes_give_the_same_bytes_as_one(tmp_path):
    path = write(tmp_path, ROADS + BUSY)
    assert table(path, workers=2) == table(path)


def test_a_dask_cluster_gives_the_same_bytes_and_needs_no_files(tmp_path):
    distributed = pytest.importorskip("distributed")
    write(tmp_path, "source,target,weight\n0,1,1\n1,2,2\n0,2,4\n", "graph.csv")
    from_file = CHAIN.replace('"chain"\nnodes = 8', '"shortest-path"\nfile = "graph.csv"')
    experiments = [read_experiment(write(tmp_path, text + BUSY)) for text in (ROADS, from_file)]
    (tmp_path / "graph.csv").unlink()
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster:
        for experiment in experiments:
            remote = gather(experiment, None, scheduler=cluster.scheduler_address)
            assert remote.regret_csv() == gather(experiment, None).regret_csv()


def test_an_interrupted_experiment_resumes_to_the_same_bytes(tmp_path):
    path, journal = write(tmp_path, CHAIN + BUSY), Journal(tmp_path / "runs")

    def interrupt(done, total):
        if done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        table(path, journal, progress=interrupt)
    damaged = next((tmp_path / "runs").glob("*.npz"))
    damaged.write_bytes(damaged.read_bytes()[:200])
    results = gather(read_experiment(path), journal)
    assert (results.resumed, results.regret_csv()) == (4, table(path))


def test_only_runs_that_still_hold_are_reused(tmp_path):
    journal = Journal(tmp_path / "runs")
    text = CHAIN.replace('"chain"\nnodes = 8', '"shortest-path"\nfile = "graph.csv"')

    def reused(text, weight=4):
        write(tmp_path, f"source,target,weight\n0,1,1\n1,2,2\n0,2,{weight}\n", "graph.csv")
        return gather(read_experiment(write(tmp_path, text)), journal).resumed

    assert reused(text) == 0
    assert reused(text.replace("runs = 3", "runs = 4") + 'label = "Renamed"') == 6
    assert reused(text + "options = { spread = 0.5 }") == 3
    assert reused("seed = 1\n" + text) == 0
    assert reused(text, weight=5) == 0


def test_the_summary_agrees_with_the_tidy_table(tmp_path):
    results = gather(read_experiment(write(tmp_path, CHAIN + BUSY)), None)
    rows = list(csv.DictReader(io.StringIO(results.regret_csv().decode())))
    assert list(rows[0]) == ["feedback.vehicles", "policy", "run", "round", "decisions", "regret", "unit"]
    assert len(rows) == 2 * 2 * 3 * 60
    finals = [
        float(row["regret"]) for row in rows if (row["policy"], row["decisions"]) == ("thompson", "180")
    ]
    summary = results.summary()[-1]
    interval = stats.ttest_1samp(finals, 0).confidence_interval()
    assert (summary["regret_low"], summary["regret_high"]) == pytest.approx(tuple(interval))
    assert summary["regret_per_vehicle"] == pytest.approx(np.mean(finals) / 3)


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    path = write(tmp_path, CHAIN)
    with pytest.raises(wl.InputError, match="Cannot write into"):
        wl.run_experiment(path, path / "out")
