from dataclasses import asdict, replace

import pytest

import waylore as wl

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


@pytest.mark.parametrize("name", ["car", "van", "truck"])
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
        ("mass_kg = 2000", "frontal_area_m2 is missing"),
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
