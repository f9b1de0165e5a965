import dataclasses
import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.roads.maps import assert_shapes_fit, degrees
from waylore.errors import InputError
from waylore.roads.build import Charger, Shapes, build_network
from waylore.roads.geometry import distance_m
from waylore.roads.packing import HEADER, pack_network, unpack_network
from waylore.roads.read import read_network
from waylore.roads.town import demo_town

TOWN = demo_town()
PAIR = {"lat": [0, 0], "lon": [0, 0.01], "tail": [0, 1], "head": [1, 0]}


def test_a_quarter_of_the_equator():
    assert distance_m(0, 0, 0, 90) == pytest.approx(10_007_557, abs=1)


def test_gaps_get_the_defaults_of_the_class():
    network = build_network(
        **PAIR,
        highway=["Motorway", "lane"],
        speed_kph=[np.nan, 25],
        length_m=[np.nan, 0],
        traffic_signal=[0, 1],
    )
    assert network.speed_kph.tolist() == [110, 25]
    assert network.lanes.tolist() == [2, 1]
    assert network.length_m == pytest.approx([1111.95, 0.01], abs=0.005)
    assert network.signals.tolist() == [1, 0]
    assert not network.has_heights
    assert_shapes_fit(network)


def test_names_are_short_plain_text():
    assert build_network(**PAIR, name=["\x1b[2JRing\nroad", "é" * 999]).name.tolist() == [
        " [2JRing road",
        "é" * 100,
    ]


def test_parallel_roads_pair_up_by_length():
    tail, head = [0, 0, 1, 0, 1, 1], [1, 1, 0, 1, 0, 0]
    network = build_network(tail=tail, head=head, length_m=[100, 200, 201, 210, 210, 900])
    assert network.reverse.tolist() == [-1, 2, 1, 4, 3, -1]


def test_the_two_halves_of_a_ring_are_not_one_road():
    lat, lon = degrees(np.array([0, 50, 100, 100, 50, 0]), np.array([0, 50, 0, 0, -50, 0]))
    network = build_network(
        **PAIR | {"lat": lat[[0, 2]], "lon": lon[[0, 2]]}, shapes=Shapes([0, 3, 6], lat, lon)
    )
    assert network.reverse.tolist() == [-1, -1]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(1, 60)), min_size=1, max_size=30))
def test_reverse_is_always_a_pairing(edges):
    tail, head, length_m = np.array(edges).T
    reverse = build_network(tail=tail, head=head, length_m=length_m).reverse
    for edge in np.flatnonzero(reverse >= 0):
        assert (reverse[reverse[edge]], tail[reverse[edge]]) == (edge, head[edge])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tail": [], "head": []}, "no edges"),
        ({"head": [1, 2]}, r"head\[1\] is 2"),
        ({"head": [1]}, "head has shape"),
        ({"lat": [0, 91]}, "swapped"),
        ({"lon": None}, "both lat and lon"),
        ({"length_m": [1, -1]}, r"length_m\[1\]"),
        ({"speed_kph": [0, 1]}, r"speed_kph\[0\]"),
        ({"elevation_m": [0, np.nan]}, r"elevation_m\[1\]"),
        ({"elevation_m": [0, -32768]}, r"elevation_m\[1\]"),
        ({"reverse": [1, -1]}, "reverse must pair"),
        ({"forbidden": [[0, 0]]}, "does not join"),
        ({"forbidden": [[0]]}, "forbidden_start"),
        ({"shapes": Shapes([0, 1, 3], [0, 0, 0], [0, 0, 0])}, "shapes.start"),
    ],
)
def test_broken_rules_are_named(change, message):
    with pytest.raises(InputError, match=message):
        build_network(**PAIR | change)


def test_packing_keeps_every_field(tmp_path):
    network = build_network(
        **PAIR,
        node_id=["a", "é"],
        name=["Ring", ""],
        weight=[-1, 2],
        forbidden=[[0, 1]],
        chargers=[Charger("node/1", 0, 0)],
        account=["Kept all."],
    )
    (tmp_path / "saved").write_bytes(pack_network(network))
    np.testing.assert_equal(dataclasses.asdict(read_network(tmp_path / "saved")), dataclasses.asdict(network))


def repacked(name, content):
    changed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(pack_network(TOWN))) as source, zipfile.ZipFile(changed, "w") as target:
        for member in source.namelist():
            target.writestr(member, content if member == name else source.read(member))
    return changed.getvalue()


def saved(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (HEADER, json.dumps({"version": 99}), "Upgrade"),
        ("tail.npy", saved(TOWN.tail + 1), r"tail\[\d+\] is 482"),
        ("tail.npy", saved(TOWN.tail.astype(np.int32)), "cannot hold"),
        ("tail.npy", saved(np.array([None])), "not a whole packed network"),
    ],
    ids=["newer", "out of range", "narrow", "pickled"],
)
def test_changed_packs_are_refused(name, content, message):
    with pytest.raises(InputError, match=message):
        unpack_network(repacked(name, content))


def test_a_cut_off_pack_is_refused():
    with pytest.raises(InputError, match="not a whole packed network"):
        unpack_network(pack_network(TOWN)[:-100])


def test_demo_names_the_town_unless_it_is_a_map(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    town = read_network("demo")
    assert (town.n_nodes, town.n_edges, town.has_heights) == (482, 1342, True)
    assert "OpenStreetMap" in town.account[0]
    assert_shapes_fit(town)
    (tmp_path / "demo").write_text("p sp 2 1\na 1 2 5\n")
    assert read_network("demo").n_edges == 1
