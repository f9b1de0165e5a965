import json
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from tests.telemetry.drives import VAN, steady
from waylore.cli import build_app
from waylore.roads.geometry import distance_m
from waylore.roads.town import demo_town
from waylore.telemetry.synthetic import simulate_trips, write_log

EXAMPLE = Path(__file__).parents[2] / "examples" / "town-trips.csv.gz"


def test_geojson_with_energy_and_rejections(tmp_path):
    trips = simulate_trips(demo_town(), VAN, 2, vehicles=["a"])
    write_log([*trips, steady()], tmp_path / "log.csv")
    result = CliRunner().invoke(build_app(), ["match", "demo", str(tmp_path / "log.csv"), "--json"])
    document = json.loads(result.stdout)
    assert "outside the map" in document["rejections"][0]["reason"]
    for trip, feature in zip(trips, document["features"], strict=True):
        ((lon, lat),) = [np.array(line).T for line in feature["geometry"]["coordinates"]]
        drawn_m = distance_m(lat[1:], lon[1:], lat[:-1], lon[:-1]).sum()
        assert drawn_m == pytest.approx(trip.speed_kph.sum() / 3.6, rel=0.02)
        energy_wh = sum(stretch["energy_wh"] for stretch in feature["properties"]["stretches"])
        assert energy_wh == pytest.approx(np.trapezoid(trip.power_kw) / 3.6, rel=0.02)


def test_the_example_log_lies_on_the_embedded_town():
    result = CliRunner().invoke(build_app(), ["match", "demo", str(EXAMPLE)])
    assert (result.exit_code, result.stderr, result.stdout.count("100%")) == (0, "", 60)
