import dataclasses
import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fleet.town import EAST, WEST
from waylore.roads.geometry import distance_m
from waylore.roads.town import demo_town
from waylore.service.street_names import match_of, words_of
from waylore.service.streets import StreetIndex


@functools.cache
def town_index():
    return StreetIndex(demo_town())


@pytest.mark.parametrize(
    ("typed", "name", "match"),
    [
        ("E 17th Ave", "East 17th Avenue", "exact"),
        ("East 17th Avenue", "E 17th Ave", "exact"),
        ("first st.", "1st Street", "exact"),
        ("st annagasse", "Sankt Annagasse", "exact"),
        ("r. sao joao", "Rua de São João", "exact"),
        ("MUELLERSTR", "Müllerstraße", "exact"),
        ("Dorf Strasse", "Dorfstrasse", "exact"),
        ("a5", "A 5", "exact"),
        ("ostergade", "Østergade", "exact"),
        ("17th", "East 17th Avenue", "words"),
        ("lari", "Larimer Street", "start"),
        ("1st Street", "31st Street", None),
        ("1 Street", "17th Street", None),
        ("W 17th Ave", "East 17th Avenue", None),
    ],
)
def test_names_match_as_people_type_them(typed, name, match):
    assert match_of(words_of(typed), words_of(name)) == match


@given(st.sampled_from(sorted(set(demo_town().name.tolist()) - {""})))
def test_each_street_is_found_by_its_name_on_one_of_its_roads(name):
    town, best = demo_town(), town_index().search(name.upper())[0]
    assert (best.name, best.match) == (name, "exact")
    edges = np.flatnonzero(town.name == name)
    away_m = distance_m(best.lat, best.lon, town.lat[town.tail[edges]], town.lon[town.tail[edges]])
    assert (away_m <= town.length_m[edges] / 2 + 1).any()


@given(st.integers(1, 60), st.sampled_from(["{}th Street", "{} St", "E {}th Avenu", "{}th Stret"]))
def test_a_number_never_becomes_another(number, form):
    for place in town_index().search(form.format(number)):
        assert {*filter(str.isdigit, words_of(place.name))} <= {str(number)}


@given(st.text(max_size=30))
def test_any_text_gets_an_answer(text):
    assert len(town_index().search(text)) <= 20


def test_a_typo_is_only_a_suggestion():
    assert [(place.name, place.match) for place in town_index().search("Larimr Street")] == [
        ("Larimer Street", "similar")
    ]


def test_one_name_far_apart_is_two_places_and_the_nearer_comes_first():
    town = demo_town()
    is_near = [distance_m(*end, town.lat[town.tail], town.lon[town.tail]) < 300 for end in (WEST, EAST)]
    index = StreetIndex(
        dataclasses.replace(town, name=np.where(np.any(is_near, axis=0), "Mill Lane", "Ring"))
    )
    for end in (WEST, EAST):
        first, second = index.search("mill ln", near=end)
        assert distance_m(*end, first.lat, first.lon) < 400 < distance_m(*end, second.lat, second.lon)
        assert first.crossing == "Ring"


def test_a_junction_is_a_node_of_both_streets():
    town, (place,) = demo_town(), town_index().search("broadway and e 17th ave")
    node = np.argmin(distance_m(place.lat, place.lon, town.lat, town.lon))
    assert distance_m(place.lat, place.lon, town.lat[node], town.lon[node]) < 1
    assert {"Broadway", "East 17th Avenue"} <= {*town.name[(town.tail == node) | (town.head == node)]}


def test_the_roads_are_sent_again_only_if_their_digest_differs(client):
    digest = client.get("/v1/session").json()["map"]
    first = client.get("/v1/roads")
    assert digest in first.headers["etag"]
    assert client.get("/v1/roads", headers={"If-None-Match": first.headers["etag"]}).status_code == 304
    plain = client.get("/v1/roads", headers={"If-None-Match": '"other"', "Accept-Encoding": "identity"})
    assert (plain.json(), plain.headers.get("content-encoding")) == (first.json(), None)
