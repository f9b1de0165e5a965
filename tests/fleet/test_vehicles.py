"""Setting vehicles: one, many, and the default type."""

import pytest

from tests.fleet.town import town_trips
from waylore.energy.vehicle import Vehicle
from waylore.errors import InputError


def listing(fleet):
    return {each.id: (each.type, each.battery_kwh) for each in fleet.vehicles()}


def test_a_battery_that_was_set_outlasts_a_change_of_type(fleet):
    fleet.set_vehicle("small", battery_kwh=35)
    fleet.set_vehicle("plain", type="van")
    for name in ("small", "plain"):
        fleet.set_vehicle(name, type="car")
    assert listing(fleet) == {"plain": ("car", 58), "small": ("car", 35)}


def test_vehicles_that_were_never_given_a_type_follow_the_default(fleet, log):
    fleet.learn(log(*town_trips()))
    fleet.set_vehicle("van-2", battery_kwh=35)
    fleet.set_vehicle("fixed", type="van")
    fleet.set_default_vehicle(type="car")
    assert listing(fleet) == {"fixed": ("van", 50), "van-1": ("car", 58), "van-2": ("car", 35)}
    assert fleet.status().default_vehicle == "car"
    fleet.set_default_vehicle(battery_kwh=40)
    assert listing(fleet) == {"fixed": ("van", 50), "van-1": ("car", 40), "van-2": ("car", 35)}


def test_a_table_sets_many_vehicles(file_fleet, tmp_path):
    (tmp_path / "box.toml").write_text("mass_kg = 5000\nbattery_kwh = 90\n")
    table = tmp_path / "vehicles.csv"
    table.write_text(
        "Our vehicles\nVehicle;Type;Battery_kWh;height_m;plate\n"
        "7;Truck;;;A\n\nb;;37,5;;B\nc;box.toml;;;C\nd;van;;2,9;D\ne;;;;E\nTotal;;37,5;2,9;\n"
    )
    assert file_fleet.set_vehicles(table).unused_columns == ["plate"]
    expected = {
        "7": ("truck", 280),
        "b": ("van", 37.5),
        "c": ("box", 90),
        "d": ("custom", 50),
        "e": ("van", 50),
    }
    assert listing(file_fleet) == expected
    tall = Vehicle(**file_fleet.vehicles(after="c", limit=1)[0].parameters)
    assert (tall.height_m, tall.mass_kg) == (2.9, Vehicle.preset("van").mass_kg)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("b,lorry,,", "row 2.*lorry"),
        ("b,van,50000,", "row 2.*battery_kwh"),
        ("a,car,,", "row 2.*earlier row"),
        ("b,,,3000", "row 2.*need a type"),
    ],
)
def test_one_wrong_row_changes_nothing(file_fleet, tmp_path, rows, message):
    table = tmp_path / "vehicles.csv"
    table.write_text(f"vehicle,type,battery_kwh,mass_kg\na,van,40,\n{rows}\n")
    with pytest.raises(InputError, match=message):
        file_fleet.set_vehicles(table)
    assert file_fleet.vehicles() == []
