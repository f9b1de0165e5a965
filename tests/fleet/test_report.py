import json
from dataclasses import replace

import numpy as np
import pytest

from tests.fleet.town import write
from tests.telemetry.drives import grid, steady, surging
from waylore.errors import InputError
from waylore.fleet.fleet import Fleet
from waylore.fleet.results import document
from waylore.telemetry.motion import running_integral

DAY_S = 86_400
THIRSTY = "<b>thirsty</b>"


def electric(name, day, factor, usable_kwh):
    trip = surging(6000, vehicle=name, label=str(day))
    power_kw = factor * trip.power_kw
    soc_percent = 90 - running_integral(trip.time_s, power_kw) / 36 / usable_kwh
    return replace(trip, time_s=trip.time_s + day * DAY_S, power_kw=power_kw, soc_percent=soc_percent)


def diesel(day, n_trips):
    trip = replace(steady(8000), vehicle="diesel", power_kw=np.full(801, np.nan))
    return [
        replace(trip, label=f"{day}-{n}", time_s=trip.time_s + day * DAY_S + 2000 * n) for n in range(n_trips)
    ]


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Three vans at 250 Wh/km, or 30% more, from January to March; and a diesel van with 8 or 80 km a day."""
    folder, vans = tmp_path_factory.mktemp("report"), (("a", 1.0, 50), ("b", 1.0, 40), (THIRSTY, 1.3, 50))
    trips = [electric(name, day, *figures) for name, *figures in vans for day in range(0, 80, 6)]
    trips += [trip for day in range(10) for trip in diesel(day, 10 if day < 2 else 1)]
    with Fleet.create(folder / "fleet.db", grid(), flat=True, timezone="UTC") as fleet:
        fleet.learn(write(folder, trips))
        yield fleet


def test_each_trip_is_scored_before_it_is_learned(tmp_path):
    first, second = electric("a", 0, 2.0, 50), electric("a", 40, 2.0, 50)
    with Fleet.create(tmp_path / "fleet.db", grid(), flat=True) as fleet:
        (untaught,) = fleet.predict(write(tmp_path, [first])).trips
        fleet.learn(write(tmp_path, [second]))
        fleet.learn(write(tmp_path, [first]))
        revision, (january, february) = fleet.revision, fleet.report().months
        assert fleet.revision == revision
    assert (january.month, january.trips, january.distance_km) == ("2025-01", 1, 6.0)
    assert january.energy_bias == pytest.approx(untaught.energy_wh / 3000 - 1, abs=0.02)
    assert february.energy_error < january.energy_error


def test_the_thirsty_van_and_the_worn_battery_are_found(fleet):
    vehicles = {each.id: each for each in fleet.report().vehicles}
    thirsty = vehicles[THIRSTY]
    assert thirsty.excess_percent == pytest.approx(30, abs=6)
    assert thirsty.excess_low_percent < thirsty.excess_percent < thirsty.excess_high_percent
    assert thirsty.probability_more > 0.99 > 0.5 > vehicles["a"].probability_more
    assert (vehicles["a"].wh_per_km, thirsty.wh_per_km) == pytest.approx((250, 325), rel=0.02)
    assert (vehicles["a"].wear_percent, vehicles["b"].wear_percent) == pytest.approx((0, 20), abs=2.5)
    assert vehicles["diesel"].excess_percent is vehicles["diesel"].usable_kwh is None


def test_an_electric_van_does_the_short_days_and_needs_more_for_the_long(fleet):
    small = fleet.report(battery_kwh=10).electrification
    assert (small.vehicle_days, small.share_fitting) == (10, pytest.approx(0.8, abs=0.01))
    assert [(each.id, each.longest_day_km) for each in small.vehicles] == [("diesel", 80.0)]
    assert 80 * 0.25 / 0.9 < small.battery_needed_kwh < 80 * 0.4 / 0.9
    assert fleet.report(battery_kwh=small.battery_needed_kwh).electrification.share_fitting == pytest.approx(
        0.95, abs=0.005
    )
    needs = [
        fleet.report(**each).electrification.battery_needed_kwh
        for each in ({"temperature_c": 20}, {"temperature_c": -15}, {"temperature_c": -15, "type": "truck"})
    ]
    assert needs == sorted(set(needs))


def test_the_page_stands_alone_and_names_stay_text(fleet, tmp_path):
    report = fleet.report(temperature_c=-5)
    for name in ("report.html", "report.json"):
        fleet.write_report(report, tmp_path / name)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;thirsty" in page
    assert not any(text in page for text in (THIRSTY, "<script", "http:", "https:", "None", "nan"))
    assert json.loads((tmp_path / "report.json").read_text()) == document(report)


def test_an_empty_store_and_bad_options(file_fleet, tmp_path):
    report = file_fleet.report()
    assert (report.trips, report.months, report.electrification) == (0, [], None)
    file_fleet.write_report(report, tmp_path / "report.html")
    assert "no trips yet" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="temperature_c"):
        file_fleet.report(temperature=3)
