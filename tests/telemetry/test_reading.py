import gzip
import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import duckdb
import numpy as np
import pytest

from tests.telemetry.drives import START_S, steady, surging, trip_of
from waylore.errors import InputError
from waylore.telemetry import splitting
from waylore.telemetry.reading import read_log
from waylore.telemetry.synthetic import write_log
from waylore.telemetry.trip import RejectedTrip, Trip

EXAMPLES = Path(__file__).parents[2] / "examples"


def later(trip, seconds, **changes):
    return replace(trip, time_s=trip.time_s + seconds, **changes)


TRIPS = [surging(400), later(surging(600), 4000, label="2"), surging(500, vehicle="van-2")]


@pytest.fixture
def read(tmp_path):
    """Reads text or trips as a log, through a mapping that is given as text."""

    def read(content, mapping=None, **options):
        log, rules = tmp_path / "log.csv", tmp_path / "mapping.toml"
        if isinstance(content, str):
            log.write_bytes(content.encode())
        else:
            write_log(content, log)
        rules.write_text(mapping or "")
        return list(read_log(log, rules, **options))

    return read


@pytest.fixture
def lines(tmp_path):
    write_log(TRIPS, tmp_path / "clean.csv")
    return (tmp_path / "clean.csv").read_text().splitlines()


def assert_same(found, expected):
    assert [(trip.vehicle, trip.label) for trip in found] == [(trip.vehicle, trip.label) for trip in expected]
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one.samples, other.samples, rtol=0, atol=1e-9)


SAVED_AS = {
    "clean": lambda lines: lines,
    "decimal commas": lambda lines: [line.replace(",", ";").replace(".", ",") for line in lines],
    "byte-order mark": lambda lines: ["\ufeff" + lines[0], *lines[1:]],
    "Windows line ends": lambda lines: [line + "\r" for line in lines],
    "upper case": lambda lines: [lines[0].upper(), *lines[1:]],
    "blank rows": lambda lines: [*lines[:9], "", ",,,,,,", *lines[9:], ""],
    "title": lambda lines: ["Export of 6 January", "", *lines],
    "shuffled": lambda lines: [lines[0], *random.Random(0).sample(lines[1:], len(lines) - 1)],
    "sent twice": lambda lines: lines + lines,
    "footer": lambda lines: [*lines, "Total,,,,,,1234"],
    "labels as floats": lambda lines: [line.replace(",1,", ",1.0,") for line in lines],
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them(read, lines, form):
    assert_same(read("\n".join(SAVED_AS[form](lines))), TRIPS)


@pytest.mark.parametrize("kind", ["TIMESTAMPTZ", "TIMESTAMP", "TIMESTAMP_NS", "VARCHAR"])
def test_parquet_and_gzip(tmp_path, kind):
    write_log(TRIPS, tmp_path / "log.csv.gz")
    assert gzip.decompress((tmp_path / "log.csv.gz").read_bytes()).startswith(b"vehicle,trip,time")
    rows = f"SELECT * REPLACE (time::{kind} AS time) FROM '{tmp_path}/log.csv.gz'"
    duckdb.connect().execute(f"SET TimeZone = 'UTC'; COPY ({rows}) TO '{tmp_path}/log.parquet'")
    for name in ("log.csv.gz", "log.parquet"):
        assert_same(list(read_log(tmp_path / name)), TRIPS)


def timed(*times, header="time"):
    return "\n".join([f"{header},lat,lon,power_kw", *(f'"{t}",1,30.{i},5' for i, t in enumerate(times))])


MOMENT = datetime(2025, 7, 31, 13, 5, 9, tzinfo=UTC)
BERLIN = MOMENT.astimezone(timezone(timedelta(hours=2)))


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S.000", "%Y-%m-%dT%H:%M:%S%z", "%Y-%m-%dT%H:%M:%S+02:00",
        "%Y-%m-%dT%H:%M:%S,000", "%Y/%m/%d %H:%M:%S", "%d.%m.%Y %H:%M:%S", "%d.%m.%y %H:%M:%S",
        "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%Y-%m-%d %I:%M:%S %p", "%d %b %Y %H:%M:%S",
        "%B %d, %Y %H:%M:%S", "%d-%b-%Y %H:%M:%S", "%a, %d %b %Y %H:%M:%S %z", "%Y%m%dT%H%M%S",
        "%Y%m%d%H%M%S", "%Y%m%dT%H%M%S%z",
    ],
)  # fmt: skip
def test_times_without_a_zone_are_the_stores(read, spelling):
    times = [(BERLIN + timedelta(seconds=s)).strftime(spelling) for s in (0, 1)]
    (trip,) = read(timed(*times), time_zone="Europe/Berlin")
    assert trip.start_s == MOMENT.timestamp()
    assert trip.label == "2025-07-31T15:05:09"


@pytest.mark.parametrize("per_second", [1, 10**3, 10**6, 10**9])
def test_unix_time_in_any_unit(read, per_second):
    (trip,) = read(timed(*(int(START_S + s) * per_second for s in (0, 1))), time_zone="Asia/Tokyo")
    assert trip.time_s.tolist() == [START_S, START_S + 1]


def test_a_written_zone_wins(read):
    (trip,) = read(timed("2025-07-31T13:05:09Z", "2025-07-31T13:05:10Z"), time_zone="Asia/Tokyo")
    assert trip.start_s == MOMENT.timestamp()


def test_day_and_month_are_never_guessed(read):
    log = timed("01/02/2025 08:00:00", "01/02/2025 08:00:01")
    with pytest.raises(InputError, match=r"01/02/2025.*day or month"):
        read(log)
    (trip,) = read(log, '[time]\nformat = "%d/%m/%Y %H:%M:%S"')
    assert trip.start_s == datetime(2025, 2, 1, 8, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("time", ["12", "45663.33", "08:00:00", "2025-01-06", "01/02/25 08:00:00", "soon"])
def test_what_is_no_moment_is_named(read, time):
    with pytest.raises(InputError, match=f"data row 1: time is '{time}'.*ISO 8601"):
        read(timed(time, time))


def test_a_mapping_converts_names_units_signs_and_times(read):
    log = "Day;ms;Y;X;mph;F;Amps;Volts\n2,5;0;1;30;10;50;-20;400\n2,5;1500;1;30,1;20;50;10;400"
    mapping = """
        [time]
        column = "Day"
        unit = "d"
        origin = 2025-01-01T00:00:00
        offset_column = "ms"
        offset_unit = "ms"
        zone = "Europe/Berlin"
        [columns]
        vehicle = { value = "it's mine" }
        lat = "y"
        lon = "x"
        speed_kph = { column = "mph", unit = "mph" }
        temperature_c = { column = "F", unit = "F" }
        payload_kg = { value = 0.5, unit = "t" }
        current_a = { column = "Amps", scale = -1 }
        voltage_v = "Volts"
    """
    (trip,) = read(log, mapping)
    noon_s = datetime(2025, 1, 3, 11, tzinfo=UTC).timestamp()
    assert (trip.vehicle, trip.time_s.tolist()) == ("it's mine", [noon_s, noon_s + 1.5])
    np.testing.assert_allclose(trip.samples[3:7].T, [[16.09344, 10, 500, 8], [32.18688, 10, 500, -4]])


def test_date_and_time_in_two_columns(read):
    log = "date,time,lat,lon,power_kw\n31.07.2025,13:05:09,1,30,5\n31.07.2025,13:05:10,1,30.1,5"
    assert read(log, '[time]\ndate_column = "date"')[0].start_s == MOMENT.timestamp()


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ('[columns]\npower = "P"', "Did you mean 'power_kw'"),
        ('[columns]\npower_kw = { unit = "hp" }', "Choose from: kW, W"),
        ('[columns]\npower_kw = { colum = "P" }', "colum: unknown key"),
        ('[columns]\ntemperature_c = "OAT"', "no column 'OAT'"),
        ('[time]\nzone = "Mars/Olympus"', "Unknown time zone"),
        ("[time]\norigin = 2025-01-01T00:00:00", "origin needs a unit"),
        ('[time]\nformat = "%Q"', "format"),
        ('[time]\noffset_column = "ms"', "no column 'ms'"),
    ],
)
def test_faults_of_a_mapping(read, mapping, message):
    with pytest.raises(InputError, match=message):
        read(TRIPS, mapping)


def test_a_log_needs_no_energy(read):
    bare = [steady(temperature_c=5.0)]
    assert_same(read(bare), bare)
    (trip,) = read([steady(power_kw=9000.0)], needs_energy=False)
    assert not trip.has_energy


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,lat,lon,power_kw\n", "no samples"),
        ("when,lat,lon,power_kw\n1,2,3,4", "no column 'time'.*--mapping"),
        ("time,lat,lon,power_kw\n1736150400,1,30,5 kW", "row 1: power_kw is '5 kW'"),
        ("time,lat,lon,current_a,voltage_v\n1736150400,1,30,5,high", "row 1: voltage_v is 'high'"),
    ],
)
def test_faults_of_a_file(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("column", "cell"),
    [(2, "??"), (2, "0/0/0"), (3, "91"), (4, "1444.4"), (4, "-30"), (5, "255"),
     (5, "655.35"), (6, "oops"), (6, "#N/A"), (6, r"\N"),
     (6, "9000"), (6, "655.35"), (0, ""), (1, ""), (1, "#N/A"), (6, "1,2,3")],
)  # fmt: skip
def test_a_bad_cell_costs_at_most_its_row(read, lines, column, cell):
    cells = lines[5].split(",")
    cells[column] = cell
    first, *others = read("\n".join([*lines[:5], ",".join(cells), *lines[6:]]))
    assert_same(others, TRIPS[1:])
    assert len(first) >= len(TRIPS[0]) - 1
    clean = TRIPS[0][np.isin(TRIPS[0].time_s, first.time_s)].samples
    is_lost = np.isnan(first.samples) & ~np.isnan(clean)
    assert is_lost.sum() <= 2
    np.testing.assert_allclose(first.samples[~is_lost], clean[~is_lost], rtol=0, atol=1e-9)


def test_a_trip_that_is_mostly_out_of_range_costs_no_other(read):
    bad, *others = read([replace(TRIPS[0], power_kw=1000 * TRIPS[0].power_kw), *TRIPS[1:]])
    assert "power_kw reaches" in bad.reason
    assert "watts" in bad.reason
    assert_same(others, TRIPS[1:])


def test_the_opposite_sign_is_refused_for_the_whole_vehicle(read):
    flipped = [replace(trip, power_kw=-trip.power_kw) for trip in TRIPS[:2]]
    *refused, kept = read([*flipped, TRIPS[2]])
    assert ["opposite sign" in each.reason for each in refused] == [True, True]
    assert isinstance(kept, Trip)
    assert isinstance(read([surging(slope=-0.1)])[0], Trip)


def test_a_sound_trip_is_kept_among_those_of_the_opposite_sign(read):
    sound = surging()
    flipped = [later(sound, 4000 * n, label=f"{n + 1}", power_kw=-sound.power_kw) for n in (1, 2)]
    assert [type(each) for each in read([sound, *flipped])] == [Trip, RejectedTrip, RejectedTrip]


def test_a_row_of_totals_and_a_no_break_space_change_nothing(read):
    rows = [f"{START_S + n},48,{11 + n / 1000},9,van{space}1" for n, space in enumerate(" \xa0 ")]
    (trip,) = read("\n".join(["time,lat,lon,power_kw,vehicle", *rows, "Total,144,33,27,"]))
    assert (trip.vehicle, len(trip)) == ("van 1", 3)


def test_a_log_that_never_moves_says_so(read):
    (rejection,) = read([trip_of(np.arange(900.0), 0.0, label="", power_kw=3.0)])
    assert "stands still" in rejection.reason


def test_a_label_used_again_is_a_new_trip(read):
    first = surging(400)
    trips = [first, later(first, 200, label="2"), later(first, 400), later(first, 86_400)]
    assert_same(read(trips), trips)
    (paused,) = read([first, later(first, 400)])
    assert len(paused) == 2 * len(first)


@pytest.mark.parametrize("most_rows", [10**6, 800])
def test_without_labels_long_stops_split(read, monkeypatch, most_rows):
    monkeypatch.setattr(splitting, "MAX_TRIP_ROWS", most_rows)
    monkeypatch.setattr(splitting, "_BLOCK_ROWS", 128)
    speed_mps = np.repeat([10, 0, 10, 0, 10, 0], [100, 90, 100, 400, 100, 400])
    time_s = np.arange(len(speed_mps))
    day = trip_of(time_s, np.cumsum(speed_mps), label="", speed_kph=3.6 * speed_mps, power_kw=5)
    trips = read([day, later(day[:100], 5000)])
    assert [(t.start_s - START_S, t.end_s - START_S) for t in trips] == [(0, 290), (689, 790), (5000, 5099)]


def test_a_trip_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(splitting, "MAX_TRIP_ROWS", 55)
    assert [type(each) for each in read(TRIPS)] == [Trip, RejectedTrip, Trip]


def test_rows_of_one_instant(read):
    trip = surging(400)
    nothing = np.full(len(trip), np.nan)
    halves = [replace(trip, power_kw=nothing), replace(trip, lat=nothing, lon=nothing, speed_kph=nothing)]
    assert_same(read(halves), [trip])
    (coarse,) = read([replace(trip, time_s=trip.time_s // 2 * 2)[:40]])
    assert coarse.power_kw.mean() == pytest.approx(trip.power_kw[:40].mean())
    for other in (replace(trip, power_kw=trip.power_kw + 1), replace(trip, lat=trip.lat + 0.01)):
        assert "clashes" in read([trip, other])[0].reason


def test_the_vehicle_energy_dataset(public_data):
    trips = list(read_log(public_data / "telemetry" / "ved-541.csv.gz", EXAMPLES / "ved.toml"))
    query = """SELECT min((DayNum - 1) * 86400 + "Timestamp(ms)" / 1000), count(*), count(DISTINCT Trip),
        -sum("HV Battery Current[A]" * "HV Battery Voltage[V]") / 1000 FROM read_csv(?)"""
    log = str(public_data / "telemetry" / "ved-541.csv.gz")
    start_s = trips[0].start_s - datetime(2017, 11, 1, tzinfo=UTC).timestamp()
    found = start_s, sum(map(len, trips)), len(trips), sum(trip.power_kw.sum() for trip in trips)
    assert found == pytest.approx(duckdb.connect().execute(query, [log]).fetchone(), rel=1e-9)


def test_the_sign_of_sparse_real_samples(read, public_data):
    trips = [t[::70] for t in read_log(public_data / "telemetry" / "ved-541.csv.gz", EXAMPLES / "ved.toml")]
    assert {type(each) for each in read(trips)} == {Trip}
    assert {type(each) for each in read([replace(t, power_kw=-t.power_kw) for t in trips])} == {RejectedTrip}
