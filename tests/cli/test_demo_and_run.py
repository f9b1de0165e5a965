import json
import sys

import pytest

from tests.experiments.files import CHAIN, write
from waylore.cli import main
from waylore.experiments import demo

NODES = "id,lat,lon\n0,50,8\n1,50,8.002\n2,50.002,8.001\n"


@pytest.fixture
def waylore(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo, "RUNS", 2)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["waylore", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return call


def test_the_demo_learns_and_writes_a_page_and_tables(waylore, tmp_path):
    status, out, _ = waylore("demo", "--out", "shown", "--json")
    physics, ours, *rivals = json.loads(out)["results"]
    assert status == 0
    assert ours["regret"] < physics["regret"] / 2
    assert ours["error_percent"] < physics["error_percent"] / 4
    assert {path.name for path in (tmp_path / "shown").iterdir()} == {
        "report.html",
        "regret.csv",
        "summary.csv",
    }
    assert ours["unit"] == "Wh"
    rival = min(rivals, key=lambda row: row["regret"])["policy"]
    assert f"best rival, “{rival}”" in (tmp_path / "shown" / "report.html").read_text(encoding="utf-8")
    assert "traffic is simulated" in (tmp_path / "shown" / "report.html").read_text(encoding="utf-8")


def test_the_demo_on_a_users_flat_map(waylore, tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "TRIPS", 20)
    write(tmp_path, NODES, "nodes.csv")
    write(tmp_path, "source,target\n0,1\n1,2\n2,0\n", "edges.csv")
    status, out, err = waylore("demo", "--map", ".")
    assert (status, "never learns" in out, "simulated" in out, "no heights" in err) == (0, True, True, True)


@pytest.mark.parametrize(
    "arguments",
    [
        ("--map", "missing.osm.pbf"),
        ("--map", "empty.osm"),
        ("--map", "cut.osm"),
        ("--map", "."),
        ("--map", ".", "--elevation", "empty.osm"),
        ("--elevation", "empty.osm"),
        ("--port", "1234"),
    ],
)
def test_a_bad_demo_gets_one_message(waylore, tmp_path, arguments):
    write(tmp_path, "", "empty.osm")
    write(tmp_path, '<osm version="0.6"><node id="1" la', "cut.osm")
    write(tmp_path, NODES, "nodes.csv")
    write(tmp_path, "source,target\n0,1\n", "edges.csv")
    status, out, err = waylore("demo", *arguments)
    assert (status, out, err.count("\n"), err.startswith("Error: ")) == (1, "", 1, True)
    assert not (tmp_path / "waylore-demo").exists()


def test_run_prints_a_table_and_then_reuses_its_runs(waylore, tmp_path):
    path = write(tmp_path, CHAIN)
    status, out, _ = waylore("run", path, "--out", "out", "--workers", 1)
    assert (status, "thompson" in out, "±" in out) == (0, True, True)
    first = (tmp_path / "out" / "regret.csv").read_bytes()
    _, out, _ = waylore("run", path, "--out", "out", "--json")
    assert json.loads(out)["resumed"] == 6
    assert (tmp_path / "out" / "regret.csv").read_bytes() == first


@pytest.mark.parametrize("options", [("--workers", 0), ("--workers", 2, "--scheduler", "unused")])
def test_run_refuses_unclear_workers(waylore, tmp_path, options):
    status, _, err = waylore("run", write(tmp_path, CHAIN), "--out", "out", *options)
    assert (status, "workers" in err) == (1, True)
