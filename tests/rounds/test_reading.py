from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import numpy as np
import pytest

import waylore as wl
from waylore.rounds.calendar import working_times
from waylore.rounds.reading import load_records

ZONE = "Europe/Berlin"
JOBS = [
    wl.Job("007", 49.4, 8.7, load_kg=12.5, earliest=time(8), latest=time(14, 30)),
    wl.Job("Müller", 49.5, 8.6, latest=datetime(2025, 3, 14, 8, tzinfo=UTC)),
]


def read(tmp_path, text):
    (tmp_path / "jobs.csv").write_text(text, encoding="utf-8")
    return load_records(tmp_path / "jobs.csv", wl.Job, ZONE)


@pytest.mark.parametrize(
    "text",
    [
        "id,lat,lon,load_kg,earliest,latest\n007,49.4,8.7,12.5,08:00,14:30\nMüller,49.5,8.6,,,2025-03-14T09:00\n",
        "Friday\n\nID;Street;Lat;Lon;Load_kg;Earliest;Latest\n007;A;49,4;8,7;12,5;8am;2:30 PM\n;;;;;;\n"
        "Müller;B;49,5;8,6;;;14.03.2025 09:00\n",
    ],
)
def test_tables_give_the_same_jobs_however_they_are_saved(tmp_path, text):
    assert read(tmp_path, text) == JOBS


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("Weight (kg)", "5", "no column 'load_kg', but has"),
        ("due_time", "9:00", "no column 'latest'"),
        ("latest", "9", "row 1: latest is '9'"),
        ("latest", "2025-03-14", "Write a time"),
        ("stop_s", "-1", "row 1: stop_s"),
    ],
)
def test_nothing_that_binds_a_plan_is_ignored_or_guessed(tmp_path, column, cell, message):
    with pytest.raises(wl.InputError, match=message):
        read(tmp_path, f"id,lat,lon,{column}\na,49,8,{cell}\n")


def test_times_of_day_follow_a_night_shift_across_the_change_of_the_clocks():
    shift = wl.Shift("van", 49, 8, "22:00", "6:00", 80)
    jobs = [
        wl.Job("a", 49, 8, earliest="23:00", latest="1:00"),
        wl.Job("b", 49, 8, earliest="4:00", latest="5:00"),
    ]
    jobs += [wl.Job("c", 49, 8, earliest="4:00"), wl.Job("d", 49, 8, latest="1:00")]
    windows_s, hours_s = working_times(jobs, [shift], date(2025, 3, 29), ZoneInfo(ZONE))
    assert ((hours_s - hours_s[0, 0]) / 3600).tolist() == [[0, 7]]
    assert ((windows_s - hours_s[0, 0]) / 3600).tolist() == [[1, 3], [5, 6], [5, np.inf], [-np.inf, 3]]


def test_a_window_outside_a_day_shift_stays_on_its_day():
    jobs = [wl.Job("a", 49, 8, earliest="18:00"), wl.Job("b", 49, 8, latest="7:00")]
    shift = wl.Shift("van", 49, 8, "8:00", "17:00", 80)
    windows_s, hours_s = working_times(jobs, [shift], date(2025, 3, 4), ZoneInfo(ZONE))
    assert ((windows_s - hours_s[0, 0]) / 3600).tolist() == [[10, np.inf], [-np.inf, -1]]
