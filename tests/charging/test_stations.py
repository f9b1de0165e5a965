import dataclasses
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from tests.charging.worlds import VAN, at_node, line, roads
from waylore.charging.curve import charge_clocks, clock_s
from waylore.charging.planner import TripPlanner
from waylore.charging.reports import ChargeReport, ReportColumns, station_power_kw
from waylore.charging.station_beliefs import StationBeliefs
from waylore.charging.stations import Station, read_stations
from waylore.draws import SAMPLE, Draw
from waylore.errors import InputError
from waylore.roads.build import Charger
from waylore.roads.read import read_network
from waylore.routing.router import Router


def stations_in(tmp_path, text):
    path = tmp_path / "chargers.csv"
    path.write_text(text, encoding="utf-8")
    return read_stations(path)


def charge_s(vehicle, station_kw, from_percent, to_percent):
    clock = charge_clocks(vehicle, np.array([station_kw]))[0]
    return np.diff(clock_s(clock, np.array([from_percent, to_percent]) / 100))[0]


def test_a_table_reads_the_same_as_a_spreadsheet_saves_it(tmp_path):
    expected = [Station("007", 45.5, 7.25, 22.5), Station("b", 45.6, 7.3)]
    assert stations_in(tmp_path, "id,lat,lon,power_kw\n007,45.5,7.25,22.5\nb,45.6,7.3,\n") == expected
    messy = "\ufeffOur chargers\r\n\r\nID;Lat;Lon;Power kW\r\n007;45,5;7,25;22,5\r\n;;;\r\nb;45,6;7,3;\r\n"
    assert stations_in(tmp_path, messy) == expected


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,45,7,22\na,46,7,22", "earlier station"),
        ("a,45,7,22000", "kilowatts"),
        ("a,145,7,22", "-90 to 90"),
        ("a,45,7,fast", "fast"),
        ("", "0 stations"),
    ],
)
def test_a_bad_table_names_its_fault(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        stations_in(tmp_path, f"id,lat,lon,power_kw\n{rows}\n")


def test_the_example_stations_lie_in_the_town():
    stations = read_stations(Path(__file__).parents[2] / "examples/town-chargers.csv")
    assert TripPlanner(Router(read_network("demo"), VAN), stations).stations == tuple(stations)


def test_stations_come_from_the_map_and_far_ones_are_skipped():
    place = line(5, 5)
    chargers = [Charger("node/1", place.lat[1], place.lon[1]), Charger("node/2", 10.0, 10.0, 50)]
    network = roads([0] * 3, [(0, 1, 5, 60, None), (1, 2, 50, 60, None)], chargers=chargers)
    planner = TripPlanner(Router(network, VAN))
    assert [station.id for station in planner.skipped] == ["node/2"]
    (stop,) = planner.plan(0, 2, soc_percent=20).stops
    assert (stop.station.id, stop.station.power_kw) == ("node/1", None)
    assert stop.charge_s == pytest.approx(3600 * stop.energy_kwh / 11)


@pytest.mark.parametrize("station_kw", [11, 50, 300])
def test_charging_time_is_the_integral_over_the_curve(station_kw):
    percent, power_kw = np.array(VAN.charge_curve).T
    shares = np.linspace(12, 91, 2000)
    exact_s = integrate.trapezoid(
        36 * 50 / np.minimum(np.interp(shares, percent, power_kw), station_kw), shares
    )
    assert charge_s(VAN, station_kw, 12, 91) == pytest.approx(exact_s, rel=0.01)


def test_the_default_curve_tapers_like_a_common_car():
    plain = dataclasses.replace(VAN, charge_curve=None)
    assert 30 * 60 < charge_s(plain, 350, 10, 80) < 40 * 60
    assert charge_s(plain, 350, 80, 100) > 3 * charge_s(plain, 350, 20, 40)


def told_kw(report, vehicle, rated_kw):
    (power_kw,) = station_power_kw(ReportColumns.of(report), [vehicle], np.array([rated_kw]))
    return None if np.isnan(power_kw) else power_kw


@given(st.floats(3, 30), st.floats(0, 50), st.floats(5, 30))
def test_a_report_gives_back_the_stations_power(station_kw, from_percent, added_percent):
    time_s = charge_s(VAN, station_kw, from_percent, from_percent + added_percent)
    report = ChargeReport(
        "a", energy_kwh=added_percent / 2, charge_s=time_s, arrival_soc_percent=from_percent
    )
    assert told_kw(report, VAN, 50) == pytest.approx(station_kw)


def test_a_tapering_battery_is_not_blamed_on_the_station():
    slowed = ChargeReport(
        "a", energy_kwh=7.5, charge_s=1.1 * charge_s(VAN, 150, 80, 95), arrival_soc_percent=80
    )
    assert told_kw(slowed, VAN, 150) is None
    assert told_kw(slowed, VAN, 11) == pytest.approx(slowed.mean_power_kw)
    assert told_kw(ChargeReport("a", power_kw=90), VAN, 150) is None


def test_beliefs_are_the_gamma_posteriors_in_any_order():
    queues_s, powers_kw = [0, 600, 45, 300], [20, 24, 18, 21]
    reports = [
        ChargeReport("a", queue, power_kw=power) for queue, power in zip(queues_s, powers_kw, strict=True)
    ]
    for order in (reports, reports[::-1]):
        beliefs = StationBeliefs([Station("a", 0, 0, 50), Station("b", 0, 0, 50)])
        for report in order:
            beliefs.learn(report, VAN)
        learned, untouched = beliefs.estimates()
        queue = stats.invgamma(3 + 4, scale=360 + sum(queues_s))
        assert (learned.queue_s, learned.reports) == (pytest.approx(queue.mean()), 4)
        assert 20 < learned.power_kw < 23
        assert (untouched.queue_s, untouched.power_kw) == pytest.approx((180, 50))
    draws = np.array([beliefs.read(Draw(SAMPLE, key, 1.0)) for key in range(2000)])[:, :, 0]
    assert stats.kstest(draws[:, 0], queue.cdf).pvalue > 0.001
    assert abs(stats.spearmanr(draws).statistic) < 0.08


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "needs queue_s"),
        ({"queue_s": -1}, "queue_s is -1"),
        ({"energy_kwh": 5}, "go together"),
        ({"energy_kwh": 5, "charge_s": 600, "power_kw": 30}, "not both"),
        ({"energy_kwh": 4000, "charge_s": 600}, "kW"),
        ({"energy_kwh": 200, "charge_s": 6000}, "50 kWh"),
        ({"station": "nowhere", "queue_s": 5}, "No station has the id 'nowhere'"),
    ],
)
def test_a_bad_report_is_refused_and_teaches_nothing(fields, message):
    network = line(5, 5)
    planner = TripPlanner(Router(network, VAN), [at_node(network, 1, 50, "a")])
    before = planner.station_estimates()
    with pytest.raises(InputError, match=message):
        planner.report(ChargeReport(**{"station": "a"} | fields))
    assert planner.station_estimates() == before


def test_two_stations_cannot_share_an_id():
    with pytest.raises(InputError, match="Two stations"):
        TripPlanner(Router(line(5, 5), VAN), [Station("a", 45, 7), Station("a", 45, 7.1)])
