"""The store's commands, run as `main` runs them."""

import contextlib
import io
import json
import os
import resource
import subprocess
import sys

import pytest

from tests.fleet.town import town_trips, write
from waylore.cli import build_app, main
from waylore.cli.passwords import passwords_masked

TRIP = "--from", "39.744,-104.998", "--to", "39.766,-104.976"


@pytest.fixture
def log(tmp_path, waylore):
    """Makes the store fleet.db, and a log that it has not learned."""
    (tmp_path / "chargers.csv").write_text(
        "id,lat,lon,power_kw,name\nmarket,39.744,-104.998,50,Mar\x1b[2Jket\nfar,39,-104,11,\n"
    )
    assert "such as: far" in waylore("init", "fleet.db", "demo", "--chargers", "chargers.csv").err
    return write(tmp_path, town_trips()[2:6])


def test_each_command_prints_one_json_document(waylore, log, tmp_path):
    def ask(command, *arguments):
        return json.loads(waylore(command, "fleet.db", *arguments, "--json").out)

    assert {"vehicle", "trip", "energy_wh", "low_wh", "high_wh"} <= ask("predict", log)["trips"][0].keys()
    assert (
        ask("learn", log).items() >= {"learned": 4, "duplicates": 0, "rejected": 0, "rejections": []}.items()
    )
    assert ask("learn", log)["duplicates"] == ask("status")["trips"] == 4
    route = ask("route", *TRIP, "--soc-percent", 10.5, "--no-explore", "--out", "route.gpx")
    assert route["low_wh"] < route["energy_wh"] < route["high_wh"]
    assert (route["geometry"]["type"], route["profile"]) == ("LineString", None)
    assert [stop["station"] for stop in route["stops"]] == ["market"]
    assert "<ele>" in (tmp_path / "route.gpx").read_text()
    report = "market", "--queue-s", 600, "--time", "2025-02-03T08:00"
    assert [ask("report-charging", *report)["stored"] for _ in range(2)] == [1, 0]
    assert ask("stations")["stations"][0]["reports"] == 1
    assert ask("vehicles", "van-1", "--battery-kwh", 70)["vehicles"][0]["battery_kwh"] == 70
    assert ask("export", "--out", "edges.csv")["edges"] == ask("status")["edges"]
    assert ask("survey", *TRIP, "--confidence", 0.6)["drives"][0]["extra_wh"] == 0
    assert ask("forget", "--id", ask("trips")["trips"][0]["id"])["trips"] == 1
    assert ask("update-map", "demo")["trips"] == 3


def test_each_command_speaks_plainly_and_sends_no_codes_to_the_terminal(waylore, log):
    for arguments, expected in [
        (("learn", log), "Learned 4 trips"),
        (("predict", log), "Over 4 measured trips"),
        (("report",), "Wrote report.html, on 4 trips"),
        (("status",), "America/Denver"),
        (("route", *TRIP, "--round-trip", "--soc-percent", 10.5), r"Charge at Mar\x1b[2Jket"),
        (("stations",), r"Mar\x1b[2Jket"),
        (("report-charging", "market", "--power-kw", 30), "Stored"),
        (("vehicles",), "van-2"),
        (("trips", "--vehicle", "van-2"), "van-2"),
        (("survey", *TRIP, "--confidence", 0.6, "--out", "drives.geojson"), "Drive 1 is the best known"),
        (("export", "--out", "edges.geojson"), "Wrote 1,342 edges"),
        (("forget", "--vehicle", "van-2"), "Erased 2 trips"),
        (("update-map", "demo"), "relearned 2 trips"),
    ]:
        printed = waylore(arguments[0], "fleet.db", *arguments[1:]).out
        assert expected in printed
        assert "\x1b" not in printed


def test_a_route_says_when_it_explores(waylore, log):
    trip = "route", "fleet.db", *TRIP, "--departure", "2025-02-03T08:00"
    assert any("explores" in waylore(*trip, "--seed", seed).out for seed in range(30))
    assert "explores" not in waylore(*trip, "--no-explore").out


def test_each_rejected_trip_gets_its_reason(waylore, log, tmp_path):
    log.write_text(log.read_text().replace(",39.7", ",49.7"))
    printed = waylore("learn", "fleet.db", log, "--json")
    assert json.loads(printed.out)["rejected"] == printed.err.count("Rejected trip") == 4


def test_mistakes_get_one_message_and_no_output(waylore, log):
    for arguments, expected in [
        (("init", "fleet.db", "demo"), "never overwrites"),
        (("status", "flet.db"), "no store at flet.db"),
        (("learn", log, "fleet.db"), "not a waylore store"),
        (("route", "fleet.db", "--from", "39.7", "--to", "1,2"), "LAT,LON"),
        (("route", "fleet.db", "--from", "-104.998,39.744", "--to", "39.766,-104.976"), "swap"),
        (("route", "fleet.db", *TRIP[:2]), "destination"),
        (("route", "fleet.db", *TRIP, "--soc-percent", 140), "soc_percent"),
        (("route", "fleet.db", *TRIP, "--soc-percent", 2, "--arrival-soc-percent", 100), "missing"),
        (("route", "fleet.db", *TRIP, "--departure", "noon"), "ISO 8601"),
        (("route", "fleet.db", *TRIP, "--out", "route.kml"), ".gpx"),
        (("export", "fleet.db", "--out", "absent/edges.csv"), "Cannot write"),
        (("learn", "fleet.db", log, "--workers", 0), "workers"),
        (("vehicles", "fleet.db", "--type", "car"), "Name the vehicle"),
        (("vehicles", "fleet.db", "absent"), "no vehicle"),
        (("forget", "fleet.db"), "Say what"),
    ]:
        printed = waylore(*arguments, "--json", code=1)
        assert (printed.out, printed.err.count("\n")) == ("", 1)
        assert expected in printed.err


def test_a_misplaced_url_does_not_show_its_password(monkeypatch, capsys):
    url = "postgresql://me:hunter2@127.0.0.1/fleet"
    for arguments in ([url, "status"], ["status", "fleet.db", url], ["status", "a", "x?password=hunter2"]):
        monkeypatch.setattr(sys, "argv", ["waylore", *arguments])
        with passwords_masked(), pytest.raises(SystemExit):
            build_app()()
        errors = capsys.readouterr().err
        assert "***" in errors
        assert "hunter2" not in errors


def test_a_file_size_limit_is_a_clear_error_and_loses_nothing(waylore, log, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    waylore("learn", "fleet.db", write(tmp_path, town_trips()[:1]))
    command = [sys.executable, "-m", "waylore", "learn", "fleet.db", log]
    result = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "disk may be full" in result.stderr
    assert "Learned 4 trips" in waylore("learn", "fleet.db", log).out


@pytest.mark.parametrize(
    ("arguments", "spared"),
    [
        (["--help"], {"numpy", "numba", "sqlalchemy", "pydantic"}),
        (
            ["route", "fleet.db", *TRIP],
            {"alembic", "duckdb", "highspy", "matplotlib", "rasterio"},
        ),
    ],
)
def test_a_command_imports_only_what_it_needs(log, arguments, spared):
    command = [sys.executable, "-X", "importtime", "-m", "waylore", *arguments]
    errors = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in errors.splitlines()}
    assert "typer" in imported
    assert sorted(imported & spared) == []


def test_piped_output_is_utf8_whatever_the_code_page(waylore, log, monkeypatch):
    waylore("vehicles", "fleet.db", "Łódź", "--type", "car")
    piped = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    monkeypatch.setattr(sys, "argv", ["waylore", "vehicles", "fleet.db"])
    with contextlib.redirect_stdout(piped), pytest.raises(SystemExit):
        main()
    piped.flush()
    assert "Łódź".encode() in piped.buffer.getvalue()
    command = [sys.executable, "-m", "waylore", "vehicles", "fleet.db"]
    chosen = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert r"\u0141ód\u017a" in chosen.decode("cp1252")


def test_a_vehicle_under_its_reserve_is_told_how_to_ask_the_way_to_a_charger(waylore, log):
    start = "route", "fleet.db", "--from", "39.75,-104.98"
    refusal = waylore(*start, *TRIP[2:], "--soc-percent", 6, code=1).err
    assert "chance of getting there" in refusal
    assert "Arrive at" in waylore(*start, *refusal.partition(", give ")[2].split()[:-3]).out


def test_reach_writes_an_area_and_says_what_it_assumed(waylore, log, tmp_path):
    out = waylore(
        "reach", "fleet.db", *TRIP[:2], "--soc-percent", 13, "--round-trip", "--out", "a.geojson"
    ).out
    assert "and gets back" in out
    assert "with 50.0 kWh" in out
    assert json.loads((tmp_path / "a.geojson").read_text())["features"][0]["geometry"]["coordinates"]
