import pytest

from waylore.roads.build import build_network
from waylore.roads.place import with_driving_side, zone_of


@pytest.mark.parametrize(
    ("lat", "lon", "zone", "drives_left"),
    [
        (39.9, 116.4, "Asia/Shanghai", False),
        (22.3, 114.17, "Asia/Hong_Kong", True),
        (42.28, -83.74, "America/Detroit", False),
        (-33.9, 151.0, "Australia/Sydney", True),
        (51.13, 1.3, "Europe/London", True),
        (50.95, 1.86, "Europe/Paris", False),
        (36.14, -5.35, "Europe/Gibraltar", False),
    ],
)
def test_the_place_gives_the_zone_and_the_side(lat, lon, zone, drives_left):
    network = build_network(lat=[lat, lat], lon=[lon, lon + 0.001], tail=[0], head=[1])
    assert (zone_of(network), with_driving_side(network).drives_left) == (zone, drives_left)
