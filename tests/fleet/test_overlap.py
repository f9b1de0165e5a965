from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from waylore.fleet.overlap import Clash, new_parts
from waylore.telemetry.trip import CHANNELS, Trip


def drive(times):
    times = np.asarray(times, dtype=float)
    values = {name: np.full(len(times), np.nan) for name in CHANNELS}
    values |= {"time_s": times, "lat": times / 1e4, "lon": times / 1e3, "power_kw": times % 7}
    return Trip("van", "label", **values)


def spans(parts):
    return [(part.start_s, part.end_s) for part in parts]


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 40)), min_size=1, max_size=8))
def test_any_uploads_of_one_drive_store_each_second_at_most_once_and_lose_no_sample(uploads):
    stored, sent = [], set()
    for first, length in uploads:
        stored += new_parts(drive(range(first, first + length + 1)), stored)
        sent |= set(range(first, first + length + 1))
    seconds = [second for part in stored for second in part.time_s[:-1]]
    assert len(seconds) == len(set(seconds))
    assert {time for part in stored for time in part.time_s} == sent
    assert all(new_parts(drive(range(first, first + n + 1)), stored) == [] for first, n in uploads)


def test_the_whole_after_its_middle_adds_both_ends_with_the_border_samples():
    assert spans(new_parts(drive(range(100)), [drive(range(40, 60))])) == [(0, 40), (59, 99)]


def test_a_part_that_fills_a_long_silence_is_new():
    stored = drive([*range(20), *range(200, 220)])
    assert spans(new_parts(drive(range(20, 200)), [stored])) == [(20, 199)]


def test_a_trip_around_a_stored_one_does_not_count_its_time_again():
    assert spans(new_parts(drive([*range(20), *range(50, 70)]), [drive(range(20, 50))])) == [
        (0, 19),
        (50, 69),
    ]


def test_a_thinned_copy_is_a_duplicate_either_way_round():
    full, thinned = drive(range(91)), drive(range(0, 91, 30))
    assert new_parts(thinned, [full]) == new_parts(full, [thinned]) == []


def test_a_copy_with_other_columns_or_coarser_rounding_is_a_duplicate():
    stored = drive(range(50))
    other = replace(stored, speed_kph=np.ones(50), lat=stored.lat + 4e-6, time_s=stored.time_s + 0.001)
    assert new_parts(other, [stored]) == []


def test_a_trip_may_begin_at_the_moment_another_ends():
    later = replace(drive(range(50, 90)), power_kw=np.full(40, 99.0))
    assert spans(new_parts(later, [drive(range(51))])) == [(50, 89)]


@pytest.mark.parametrize(
    "other",
    [
        replace(drive(range(10, 30)), power_kw=np.zeros(20)),
        replace(drive(range(10, 30)), lat=np.ones(20)),
        drive(np.arange(10, 30) + 0.5),
        drive([10.2, 10.4, 10.6]),
    ],
)
def test_other_samples_at_the_same_time_clash(other):
    stored = drive(range(20))
    with pytest.raises(Clash) as clash:
        new_parts(other, [stored])
    assert clash.value.stored is stored
