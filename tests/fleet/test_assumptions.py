"""What a store learns of its vehicles and the weather, and assumes where a request is silent."""

from datetime import UTC, datetime

import numpy as np
import pytest

import waylore as wl
from tests.fleet.town import EAST, STATIONS, WEST
from tests.fleet.world import World
from waylore.roads.town import demo_town

WINTER, SUMMER, AFTER = datetime(2025, 1, 1), datetime(2024, 7, 1), datetime(2025, 1, 21, 11)


@pytest.fixture(scope="module")
def world():
    return World(demo_town(), 0, mean_c=14, swing_c=13)


@pytest.fixture(scope="module")
def vans(world):
    return world.vehicle("worn", battery_kwh=20), world.vehicle("laden", payload_kg=(600, 900))


@pytest.fixture(scope="module")
def logs(world, vans, tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    return [world.write_log(folder / f"{start:%m}.parquet", vans, start, 20) for start in (WINTER, SUMMER)]


@pytest.fixture(scope="module")
def taught(logs, tmp_path_factory):
    with wl.Fleet.create(tmp_path_factory.mktemp("store") / "taught.db", "demo", chargers=STATIONS) as fleet:
        for log in logs:
            assert fleet.learn(log).learned == 40
        yield fleet


def assumed(fleet, **options):
    return fleet.route(WEST, EAST, **{"departure": AFTER} | options).assumed


def test_each_vehicle_has_its_own_battery_and_load(taught):
    laden, worn = taught.vehicles()
    assert (worn.battery_kwh, worn.payload_kg, worn.warning) == (50, 0, None)
    assert worn.usable_kwh == pytest.approx(20, rel=0.06)
    assert laden.usable_kwh == pytest.approx(50, rel=0.06)
    assert laden.payload_kg == pytest.approx(750, abs=50)


def test_a_result_states_what_was_given_and_what_was_estimated(taught):
    laden, worn = taught.vehicles()
    given = assumed(taught, vehicle="worn", payload_kg=120, temperature_c=3)
    assert given == wl.Assumed("worn", worn.usable_kwh, 120, 3)
    assert assumed(taught, vehicle="laden").payload_kg == laden.payload_kg


def test_the_temperature_follows_dates_and_not_uploads(taught, world):
    height_m = world.network.elevation_m.mean()
    for moment in (AFTER.replace(tzinfo=UTC), datetime(2025, 7, 10, 11, tzinfo=UTC)):
        expected_c = pytest.approx(world.temperature_c(moment, height_m), abs=5)
        assert assumed(taught, departure=moment).temperature_c == expected_c


def test_what_is_left_out_widens_the_interval(taught):
    vague = taught.route(WEST, EAST, vehicle="laden", departure=datetime(2025, 4, 10, 11), explore=False)
    stated = {"payload_kg": vague.assumed.payload_kg, "temperature_c": vague.assumed.temperature_c}
    exact = taught.route(
        WEST, EAST, vehicle="laden", departure=datetime(2025, 4, 10, 11), explore=False, **stated
    )
    assert vague.high_wh - vague.low_wh > 1.1 * (exact.high_wh - exact.low_wh)


def test_it_widens_a_matrix_and_shrinks_the_reach_too(taught):
    vague = {"vehicle": "laden", "departure": datetime(2025, 4, 10, 11)}
    exact = vars(assumed(taught, **vague)) | vague
    del exact["battery_kwh"]
    sd_wh, road_m = [], []
    for options in (vague, exact):
        sd_wh.append(taught.matrix([WEST], [EAST], **options).sd_wh[0, 0])
        road_m.append(
            taught.reach(WEST, soc_percent=12, **options).features[0]["properties"]["road_length_m"]
        )
    assert sd_wh[0] > 1.1 * sd_wh[1]
    assert road_m[0] < road_m[1]


def test_an_unnamed_vehicle_needs_as_much_charge_as_the_weakest(taught):
    def needed_percent(vehicle):
        with pytest.raises(wl.NotEnoughCharge) as refusal:
            taught.route(EAST, (39.75, -104.98), soc_percent=0, vehicle=vehicle, departure=AFTER)
        return refusal.value.needed_soc_percent

    assert needed_percent(None) >= needed_percent("worn") > needed_percent("laden")


def test_any_order_and_a_snapshot_give_the_same(taught, logs, tmp_path):
    with wl.Fleet.create(tmp_path / "other.db", "demo") as other:
        for log in reversed(logs):
            other.learn(log)
    with wl.Fleet(tmp_path / "other.db") as other:
        for name in ("worn", "laden"):
            assert vars(assumed(other, vehicle=name)) == pytest.approx(vars(assumed(taught, vehicle=name)))


def test_predict_counts_stops_on_both_sides(taught, world, vans, tmp_path):
    log = world.write_log(tmp_path / "next.parquet", vans, AFTER, 10, stop_s=(1500, 1800))
    result = taught.predict(log)
    rows = {name: np.array([vars(trip)[name] for trip in result.trips]) for name in vars(result.trips[0])}
    metered_wh = sum(trip.power_kw.sum() / 3.6 for trip in wl.read_log(log))
    assert rows["measured_wh"].sum() == pytest.approx(metered_wh, rel=0.01)
    assert rows["stopped_s"].min() > 2900
    assert result.error < 0.12
    assert rows["duration_s"] == pytest.approx(rows["measured_duration_s"], rel=0.1)
    fall = rows["measured_percent"]
    assert np.abs(rows["used_percent"] - fall).sum() < 0.15 * fall.sum()
    assert np.mean((rows["used_low_percent"] <= fall) & (fall <= rows["used_high_percent"])) >= 0.8


def test_a_fleet_of_trucks_that_was_left_as_vans_plans_for_its_trucks(world, tmp_path):
    with wl.Fleet.create(tmp_path / "trucks.db", "demo") as fleet:
        fleet.learn(world.write_log(tmp_path / "log.parquet", [world.vehicle("truck", "truck")], WINTER, 10))
        trip = {"departure": AFTER, "explore": False, "soc_percent": 80}
        named, unnamed = (fleet.route(WEST, EAST, vehicle=name, **trip) for name in ("truck", None))
        assert fleet.vehicles()[0].warning
    assert unnamed.arrival_low_percent == pytest.approx(named.arrival_low_percent)


def test_a_new_vehicle_is_doubted_where_others_of_its_stated_size_have_far_less(world, vans, tmp_path):
    with wl.Fleet.create(tmp_path / "small.db", "demo") as fleet:
        fleet.learn(world.write_log(tmp_path / "log.parquet", vans[:1], WINTER, 10))
        fleet.set_vehicle("new", type="van")
        fleet.set_vehicle("stated", battery_kwh=20)
        trip = {"departure": AFTER, "explore": False, "soc_percent": 80}
        worn, new, stated = (fleet.route(WEST, EAST, vehicle=n, **trip) for n in ("worn", "new", "stated"))
    assert new.assumed.battery_kwh == 50
    assert new.arrival_low_percent < worn.arrival_soc_percent < new.arrival_soc_percent
    assert 80 - stated.arrival_low_percent < 2 * (80 - stated.arrival_soc_percent)


def test_charging_reports_tell_the_battery(file_fleet):
    stop = {
        "vehicle": "old",
        "energy_kwh": 24,
        "charge_s": 2400,
        "arrival_soc_percent": 20,
        "departure_soc_percent": 80,
    }
    file_fleet.report_charging(
        [wl.ChargingReport("market", time=datetime(2025, 1, d), **stop) for d in (1, 2, 3)]
    )
    assert file_fleet.vehicles()[0].usable_kwh == pytest.approx(0.93 * 40, rel=0.03)


def test_vehicles_that_do_not_fit_their_type_are_reported_and_harm_no_other(logs, world, tmp_path):
    strangers = world.vehicle("truck", "truck"), world.vehicle("weak", sensor=1 / 3)
    with wl.Fleet.create(tmp_path / "mixed.db", "demo") as fleet:
        assert fleet.learn(logs[0]).warnings == []
        trip = {"departure": AFTER, "explore": False, "temperature_c": 0, "payload_kg": 0}
        before = fleet.route(WEST, EAST, vehicle="worn", **trip)
        truck, weak = fleet.learn(world.write_log(tmp_path / "new.parquet", strangers, WINTER, 20)).warnings
        assert truck.startswith("Vehicle 'truck': It uses more than twice")
        assert weak.startswith("Vehicle 'weak': Its logs show less than half")
        assert [each.id for each in fleet.vehicles() if each.warning] == ["truck", "weak"]
        energy_wh = {
            n: fleet.route(WEST, EAST, vehicle=n, **trip).energy_wh for n in ("worn", "weak", "truck")
        }
    assert energy_wh["worn"] == pytest.approx(before.energy_wh, rel=0.05)
    assert energy_wh["weak"] > 0.9 * before.energy_wh
    assert energy_wh["truck"] > 2 * before.energy_wh
