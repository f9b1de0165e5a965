from dataclasses import asdict, replace

import pytest

import waylore as wl
from waylore.energy.physics import edge_loss_wh

BODY = "battery_kwh = 40\nmass_kg = 2000\nfrontal_area_m2 = 3\ndrag_coefficient = 0.3\n"


def test_a_file_saved_on_windows_loads(tmp_path):
    path = tmp_path / "van.toml"
    path.write_text(BODY + "charge_curve = [[0, 80], [100, 9]]\n", encoding="utf-8-sig", newline="\r\n")
    expected = wl.Vehicle(
        mass_kg=2000,
        frontal_area_m2=3,
        drag_coefficient=0.3,
        battery_kwh=40,
        charge_curve=((0, 80), (100, 9)),
    )
    assert wl.Vehicle.load(path) == expected


@pytest.mark.parametrize("name", ["car", "van", "truck", "bus"])
def test_presets_carry_a_curve_and_survive_a_round_trip(name):
    vehicle = wl.Vehicle.load(name)
    assert vehicle.charge_curve
    assert wl.Vehicle(**asdict(vehicle)) == vehicle


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BODY + "batery_kwh = 40", "Did you mean 'battery_kwh'"),
        (BODY.replace("2000", "2.0"), "mass_kg is 2"),
        (BODY + "drive_efficiency = 88", "drive_efficiency is 88"),
        (BODY + "regen_efficiency = nan", "regen_efficiency"),
        (BODY + "regen_efficiency = true", "regen_efficiency"),
        (BODY + "charge_curve = [[50, 80], [10, 9]]", "rising order"),
        ("battery_kwh = 40", "mass_kg is missing"),
        (BODY + "rated_wh_per_km = 27", "270 Wh per km"),
        (BODY + "height_m = 380", "height_m is 380"),
        (BODY.partition("\n")[2], "battery_kwh is missing"),
        ("mass_kg: 2000", "not valid TOML"),
    ],
)
def test_a_wrong_file_names_the_cause(tmp_path, text, message):
    (tmp_path / "van.toml").write_text(text)
    with pytest.raises(wl.InputError, match=message):
        wl.Vehicle.load(tmp_path / "van.toml")


def test_wrong_names_and_values_are_refused():
    with pytest.raises(wl.InputError, match="Did you mean 'truck'"):
        wl.Vehicle.load("Truk")
    with pytest.raises(wl.InputError, match="Cannot read"):
        wl.Vehicle.load("missing.toml")
    with pytest.raises(wl.InputError, match="battery_kwh"):
        replace(wl.Vehicle.preset("van"), battery_kwh=50_000)


def test_a_data_sheet_is_enough_and_its_rating_scales_the_loss():
    road = wl.build_network(tail=[0], head=[1], length_m=1000, speed_kph=80)
    usual, thirsty = (wl.Vehicle(mass_kg=2400, battery_kwh=50, rated_wh_per_km=wh) for wh in (270, 405))
    assert edge_loss_wh(road, usual) == pytest.approx(edge_loss_wh(road, wl.Vehicle.preset("van")), rel=0.1)
    assert edge_loss_wh(road, thirsty) == pytest.approx(1.5 * edge_loss_wh(road, usual))


def test_a_size_left_out_is_typical_of_the_mass_and_the_battery_is_no_part_of_the_type():
    truck = wl.Vehicle(mass_kg=18_000, battery_kwh=300, width_m=2.4)
    assert truck.size.height_m > 3.5
    assert truck.size.width_m == 2.4
    assert truck.physics.top_speed_kph <= 90
    assert replace(truck, battery_kwh=200).physics == truck.physics
