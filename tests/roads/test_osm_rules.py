"""Limits, tolls, crossings and rules that depend on the hour."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.roads.maps import arcs, assert_shapes_fit, forbidden, read_osm
from tests.roads.test_osm import ARMS, CROSS, LINE, tagged_road
from waylore.roads.readers.osm_conditions import parse_hours, quarter_hours
from waylore.roads.readers.osm_values import parse_power_kw

DAYS = ("Mo", "Tu", "We", "Th", "Fr", "Sa", "Su")


def hours(days, first, last):
    """Whole hours on these days; they may run past midnight."""
    week = np.zeros(672, dtype=bool)
    for day in days:
        week[np.arange(96 * day + 4 * first, 96 * day + 4 * last) % 672] = True
    return week


ALL_WEEK, WEEKDAY_PEAK, NIGHT = hours(range(7), 0, 24), hours(range(5), 7, 9), hours(range(7), 22, 30)


def timed_rules(network):
    """By the ids of the nodes along each rule, its weight, and whether stops are allowed: its hours."""
    ends, runs = arcs(network), np.split(network.timed_edges, network.timed_start[1:-1])
    rules = zip(runs, network.timed_over_kg, network.timed_access_only, network.timed_hours, strict=False)
    return {
        ((ends[run[0]][0], *(ends[e][1] for e in run)), kg, local): week for run, kg, local, week in rules
    }


@pytest.mark.parametrize(
    ("tags", "field", "expected"),
    [
        *[(f"maxheight={text}", "max_height_m", 2.8) for text in ("2.8", "2,8", "2.8 m", "280 cm", "4;2.8")],
        *[
            (f"maxheight={text}", "max_height_m", 3.81)
            for text in ("12'6\"", "12' 6''", "12 ft 6 in", "12.5ft")
        ],
        *[(f"maxheight={text}", "max_height_m", math.inf) for text in ("default", "none", "0", "low", "")],
        ("maxheight=4|maxheight:physical=3.6", "max_height_m", 3.6),
        ("maxwidth=2.2", "max_width_m", 2.2),
        ("width=2|maxwidth=none", "max_width_m", 2),
        ("maxlength=10", "max_length_m", 10),
        ("maxlength:conditional=7 @ (Mo-Fr 07:00-19:00)", "max_length_m", 7),
        *[
            (f"maxweight={text}", "max_weight_kg", 7500)
            for text in ("7.5", "7,5 t", "7500 kg", "7,500 kg", "7500")
        ],
        ("maxweight=10000 lbs", "max_weight_kg", 4535.92),
        ("maxweight=10 st", "max_weight_kg", 9071.85),
        ("maxweightrating=12|maxweight=18", "max_weight_kg", 12000),
        ("maxweightrating:hgv=2.8", "max_weight_kg", 3500),
        ("access:conditional=no @ (weight>7.5)", "max_weight_kg", 7500),
        ("hgv=no", "no_hgv", True),
        ("motor_vehicle=no|motorcar=yes", "no_hgv", True),
        ("hgv=designated", "no_hgv", False),
        ("hgv=delivery", "hgv_access_only", True),
        ("toll=yes", "toll", True),
        ("toll:hgv=yes", "toll", False),
        ("junction=roundabout", "roundabout", True),
    ],
)
def test_tags_of_a_way(tmp_path, tags, field, expected):
    values = getattr(tagged_road(tmp_path, tags), field)
    assert values[0] == pytest.approx(expected, abs=0.01)
    assert values[-1] in (math.inf, False)


def test_a_limit_may_hold_in_one_direction(tmp_path):
    network = tagged_road(tmp_path, "maxweight:forward=12|hgv:backward=no|ref=B 37")
    assert network.max_weight_kg[:2].tolist() == [12000, math.inf]
    assert network.no_hgv[:2].tolist() == [False, True]
    assert network.ref.tolist() == ["B 37", "B 37", ""]


@pytest.mark.parametrize(
    ("nodes", "ways", "n_stubs"),
    [
        (LINE | {2: (100, 0, "maxheight=2")}, {10: ([1, 2, 3],)}, 1),
        (LINE | {2: (100, 0, "maxheight=2")}, {10: ([1, 2],), 20: ([3, 2],)}, 2),
        (
            LINE | {2: (100, 0, "maxheight=2"), 3: (101, 0, "maxheight=2")},
            {10: ([1, 2, 3],), 20: ([3, 1],)},
            3,
        ),
        (LINE | {3: (200, 0, "maxheight=2")}, {10: ([1, 2, 3],)}, 0),
        (CROSS | {5: (0, 0, "maxheight=2")}, ARMS, 4),
    ],
)
def test_a_limit_on_a_node_bars_only_the_last_metre(tmp_path, nodes, ways, n_stubs):
    network = read_osm(tmp_path, nodes, ways)
    plain = read_osm(tmp_path, {number: node[:2] for number, node in nodes.items()}, ways)
    is_low = network.max_height_m == 2
    assert is_low.sum() == 2 * n_stubs
    assert (network.length_m[is_low] < 1.01).all()
    assert network.length_m.sum() == pytest.approx(plain.length_m.sum())
    assert_shapes_fit(network)


def test_a_private_gate_lets_only_its_own_visitors_through(tmp_path):
    gate = LINE | {2: (100, 0, "barrier=gate|access=private")}
    assert read_osm(tmp_path, gate, {10: ([1, 2, 3], "oneway=yes")}).access_only.tolist() == [
        False,
        True,
        False,
    ]
    assert read_osm(tmp_path, gate, {10: ([1, 2, 3], "oneway=yes|service=driveway")}).n_edges == 1


@pytest.mark.parametrize(
    ("duration", "expected_s"),
    [("", 48), ("20", 1200), ("01:30", 5400), ("0:05:30", 330), ("PT1H10M", 4200), ("soon", 48)],
)
def test_a_crossing_takes_its_time(tmp_path, duration, expected_s):
    ways = {10: ([1, 2, 3], f"highway=|route=ferry|duration={duration}"), 20: ([2, 4],)}
    network = read_osm(tmp_path, LINE | {4: (100, 50)}, ways)
    assert network.ferry.tolist() == [True] * 4 + [False] * 2
    assert (3.6 * network.length_m / network.speed_kph)[:4].sum() / 2 == pytest.approx(expected_s, rel=1e-3)


def test_a_ferry_that_meets_no_road_is_dropped(tmp_path):
    ways = {10: ([1, 2],), 20: ([3, 4], "highway=|route=ferry")}
    assert not read_osm(tmp_path, LINE | {4: (300, 0)}, ways).ferry.any()


@pytest.mark.parametrize(
    ("tags", "over_kg", "is_local", "expected"),
    [
        ("motor_vehicle:conditional=no @ (Mo-Fr 07:00-09:00)", 0, False, WEEKDAY_PEAK),
        ("access:conditional=no @ 22:00-6:00", 0, False, NIGHT),
        ("vehicle:conditional=no @ (Sa,Su,PH)", 0, False, hours([5, 6], 0, 24)),
        (
            "access:conditional=no @ (Mo-Fr 7:00-9:00; Su 10:00-11:00)",
            0,
            False,
            WEEKDAY_PEAK | hours([6], 10, 11),
        ),
        ("access:conditional=no @ 22:00-06:00; yes @ Su", 0, False, NIGHT & ~hours([6], 0, 24)),
        ("motor_vehicle=no|motor_vehicle:conditional=yes @ (22:00-06:00)", 0, False, ~NIGHT),
        ("access=no|access:conditional=delivery @ (22:00-06:00)", 0, False, ~NIGHT),
        ("motor_vehicle:conditional=destination @ (22:00-06:00)", 0, True, NIGHT),
        ("hgv:conditional=no @ (22:00-06:00)", 3500, False, NIGHT),
        ("access:conditional=no @ (22:00-06:00 AND weight>7.5)", 7500, False, NIGHT),
        ("maxweight:conditional=15 @ (Mo-Fr 07:00-09:00)", 15000, False, WEEKDAY_PEAK),
        ("maxweight=7.5|maxweight:conditional=none @ destination", 7500, True, ALL_WEEK),
        ("oneway:conditional=-1 @ (Mo-Fr 07:00-09:00)", 0, False, WEEKDAY_PEAK),
    ],
)
def test_conditional_access(tmp_path, tags, over_kg, is_local, expected):
    network = tagged_road(tmp_path, f"oneway=yes|{tags}")
    along = {key: week for key, week in timed_rules(network).items() if key[0] == (1, 2)}
    np.testing.assert_equal(along, {((1, 2), over_kg, is_local): expected})
    assert network.max_weight_kg[0] == math.inf


def test_a_gate_may_close_at_night(tmp_path):
    nodes = LINE | {2: (100, 0, "barrier=gate|access:conditional=no @ (22:00-06:00)")}
    network = read_osm(tmp_path, nodes, {10: ([1, 2, 3], "oneway=yes")})
    np.testing.assert_equal(timed_rules(network), {((2, 2), 0, False): NIGHT})


def test_conditions_that_cannot_be_known_are_counted(tmp_path):
    network = tagged_road(tmp_path, "access:conditional=no @ (Nov-Apr); no @ snow")
    assert not timed_rules(network)
    assert "Ignored conditions such as dates or weather on 1 way." in network.account


@pytest.mark.parametrize(
    ("tags", "over_kg", "expected"),
    [
        ("restriction:conditional=no_left_turn @ (Mo-Fr 07:00-09:00)", 0, WEEKDAY_PEAK),
        ("restriction=no_left_turn|restriction:conditional=none @ (22:00-06:00)", 0, ~NIGHT),
        ("restriction=no_left_turn|day_on=Monday|day_off=Friday|hour_on=7|hour_off=09:00", 0, WEEKDAY_PEAK),
        ("restriction:hgv=no_left_turn", 3500, ALL_WEEK),
        ("type=restriction:hgv|restriction=no_left_turn", 3500, ALL_WEEK),
        ("restriction:conditional=no_left_turn @ (weight > 12)", 12000, ALL_WEEK),
    ],
)
def test_conditional_turns(tmp_path, tags, over_kg, expected):
    network = read_osm(tmp_path, CROSS, ARMS, [(10, 5, 30, tags)])
    np.testing.assert_equal(timed_rules(network), {((1, 5, 3), over_kg, False): expected})
    assert not forbidden(network)


@given(st.lists(st.tuples(*[st.integers(0, 6)] * 2, *[st.integers(0, 23)] * 2), min_size=1, max_size=3))
def test_hours_agree_with_counting_them_out(rules):
    text = "; ".join(f"{DAYS[a]}-{DAYS[b]} {start:02}:00-{end:02}:00" for a, b, start, end in rules)
    expected = [
        hours(np.arange(a, b + 1 + 7 * (b < a)) % 7, start, end + 24 * (end <= start))
        for a, b, start, end in rules
    ]
    np.testing.assert_array_equal(quarter_hours(parse_hours(text)), np.any(expected, axis=0))


@pytest.mark.parametrize(
    ("text", "expected_kw"),
    [
        *[
            (text, 150)
            for text in ("150 kW DC", "150 kW, 22 kW", "2 x 150 kW", "22kW;150kW", "150", "150kWDC")
        ],
        *[("3,7 kW", 3.7), ("22000", 22), ("22.000 W", 22), ("1 MW", 1000), ("1,200 kW", 1200)],
        *[("400 V", math.nan), ("32 A", math.nan), ("50 kWh", math.nan)],
    ],
)
def test_charging_power(text, expected_kw):
    assert parse_power_kw(text) == pytest.approx(expected_kw, nan_ok=True)
