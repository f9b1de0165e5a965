"""Each format and layout of a log gives the trips of the plain CSV file."""

import csv
import gzip
import io
import json
import random
import zipfile
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import openpyxl
import pytest

from tests.telemetry.drives import START_S, surging
from waylore.errors import InputError
from waylore.files import json_lines, workbooks
from waylore.telemetry.mapping import LogMapping
from waylore.telemetry.reading import LogOptions, open_log, read_log
from waylore.telemetry.trip import Trip

TRIP = surging(600)
ROWS = [
    {
        "vehicle": "van-1",
        "time": datetime.fromtimestamp(t, UTC),
        "lat": a,
        "lon": o,
        "speed_kph": v,
        "power_kw": p,
    }
    for t, a, o, v, p in TRIP.samples[[0, 1, 2, 3, 6]].T.tolist()
]


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def as_json_lines(rows):
    return "\n".join(json.dumps(row, default=str) for row in rows).encode()


def as_workbook(*sheets, title=()):
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes on this export"])
    for rows in sheets:
        sheet = book.create_sheet()
        for row in (*title, list(rows[0]), *(row.values() for row in rows)):
            sheet.append([cell.replace(tzinfo=None) if isinstance(cell, datetime) else cell for cell in row])
    book.save(data)
    return data.getvalue()


def as_gpx(rows):
    point = (
        '<trkpt lat="{lat}" lon="{lon}"><ele>12</ele><time>{time:%Y-%m-%dT%H:%M:%SZ}</time></trkpt>'.format
    )
    return f"""<?xml version="1.0"?><gpx version="1.1" creator="a test" xmlns="http://www.topografix.com/GPX/1/1">
        <trk><trkseg>{"".join(point(**row) for row in rows)}</trkseg></trk></gpx>""".encode()


def as_signals(rows):
    names = "lat", "lon", "speed_kph", "power_kw"
    return as_csv(
        [{**only(row, "vehicle", "time"), "signal": n, "value": row[n]} for row in rows for n in names]
    )


def only(row, *names):
    return {name: row[name] for name in names}


def renamed(**names):
    return as_csv([{names.get(name, name): cell for name, cell in row.items()} for row in ROWS])


@pytest.fixture
def opened(tmp_path):
    """Gives the trips and the log. The file's name tells nothing, as in an upload."""

    def read(content, mapping=None, **options):
        (tmp_path / "upload").write_bytes(content)
        rules = LogMapping.model_validate(mapping or {})
        with open_log(tmp_path / "upload", LogOptions(rules, **options)) as log:
            return list(log.trips()), log

    return read


FORMS = {
    "JSON Lines": lambda: as_json_lines(ROWS),
    "gzipped JSON Lines": lambda: gzip.compress(as_json_lines(ROWS)),
    "JSON Lines with a byte-order mark": lambda: b"\xef\xbb\xbf" + as_json_lines(ROWS),
    "a JSON list": lambda: json.dumps(ROWS, default=str, indent=1).encode(),
    "nested JSON": lambda: as_json_lines(
        [
            {"gps": only(row, "lat", "lon"), **only(row, "vehicle", "time", "speed_kph", "power_kw")}
            for row in ROWS
        ]
    ),
    "a workbook": lambda: as_workbook(ROWS, title=[["Export"], []]),
    "a sheet for each half": lambda: as_workbook(ROWS[:30], ROWS[30:]),
    "a sheet for each sensor": lambda: as_workbook(
        [only(row, "vehicle", "time", "lat", "lon", "speed_kph") for row in ROWS],
        [only(row, "vehicle", "time", "power_kw") for row in ROWS],
    ),
    "signals": lambda: as_signals(ROWS),
    "usual names": lambda: renamed(
        vehicle="Vehicle ID",
        time="Timestamp",
        lat="Latitude",
        lon="lng",
        speed_kph="Speed",
        power_kw="Power [kW]",
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_trip(opened, form):
    (trip,), log = opened(FORMS[form]())
    assert trip.vehicle == "van-1"
    np.testing.assert_allclose(trip.samples, TRIP.samples, rtol=0, atol=1e-9)
    assert (log.bad_cells, log.layout.unused()) == ({}, [])


def test_gpx(opened):
    (trip,), _ = opened(as_gpx(ROWS), time_zone="Asia/Tokyo", vehicle="phone")
    assert (trip.vehicle, trip.has_energy, set(trip.altitude_m)) == ("phone", False, {12.0})
    np.testing.assert_allclose(trip.samples[:3], TRIP.samples[:3], rtol=0, atol=1e-9)


def test_a_workbooks_midnight_is_a_time(opened):
    rows = [
        row | {"time": datetime.fromtimestamp(86_400 * 20_000 - 9 + n, UTC)} for n, row in enumerate(ROWS)
    ]
    (trip,), _ = opened(as_workbook(rows))
    assert np.diff(trip.time_s).tolist() == [1.0] * (len(ROWS) - 1)


def test_signals_with_their_own_names_and_clocks(opened):
    rows = []
    for row in ROWS:
        signals = {"Y": row["lat"], "X": row["lon"], "I": -row["power_kw"] / 0.4, "U": 400, "Door": "open"}
        rows += [
            {"t": row["time"].timestamp() + n / 10, "k": k, "v": v}
            for n, (k, v) in enumerate(signals.items())
        ]
    columns = {"lat": "Y", "lon": "X", "current_a": {"column": "I", "scale": -1}, "voltage_v": "U"}
    mapping = {"time": "t", "signals": {"name_column": "k", "value_column": "v"}, "columns": columns}
    (trip,), log = opened(as_csv(rows), mapping)
    for name in ("lat", "lon", "power_kw"):
        values = getattr(trip, name)
        np.testing.assert_allclose(values[np.isfinite(values)], getattr(TRIP, name))
    assert log.layout.unused() == ["Door"]


def test_names_that_could_mean_several_things_are_listed_and_not_guessed(opened):
    rows = [only(row, "time", "lat", "lon") | {"power": 7, "battery_level": 80, "temp": 30} for row in ROWS]
    (trip,), log = opened(as_csv(rows))
    assert (trip.has_energy, log.layout.unused()) == (False, ["power", "battery_level", "temp"])


@pytest.mark.parametrize("kph_per_unit", [1, 1.609344, 3.6])
def test_the_track_tells_the_unit_of_a_speed(opened, kph_per_unit):
    rows = [only(row, "time", "lat", "lon") | {"speed": row["speed_kph"] / kph_per_unit} for row in ROWS]
    np.testing.assert_allclose(opened(as_csv(rows))[0][0].speed_kph, TRIP.speed_kph)


def test_bad_cells_are_counted_by_the_logs_own_names(opened):
    rows = [dict(row) for row in ROWS]
    rows[3]["time"], rows[9]["lon"], rows[20]["power_kw"], rows[30]["power_kw"] = (
        "0/0/0",
        1444.4,
        "#N/A",
        655.35,
    )
    lines = as_csv(rows).replace(b"lon", b"Longitude").splitlines()
    lines[40], lines[50] = lines[40] + lines[41], lines[50].replace(b"van", b"\xff\xfe")
    (trip,), log = opened(b"\n".join(lines))
    assert log.bad_cells == {"time": 1, "Longitude": 1, "power_kw": 2, "(damaged rows)": 2}
    assert len(trip) == len(TRIP) - 3


def test_a_broken_line_of_json_costs_that_line(opened):
    lines = as_json_lines(ROWS).splitlines()
    lines[5], lines[9] = lines[5][:30], b'{"a":' * 100_000 + b"1" + b"}" * 100_000
    (trip,), log = opened(b"\n".join(lines))
    assert (len(trip), log.bad_cells) == (len(TRIP) - 2, {"(damaged rows)": 2})


def test_corrupt_dates_do_not_hide_the_order_of_day_and_month(opened):
    rows = [row | {"time": f"{row['time']:25/%m/%Y %H:%M:%S}"} for row in ROWS]
    rows[4]["time"], rows[8]["time"] = "01/27/2025 08:00:04", "99/99/2025 08:00:08"
    (trip,), log = opened(as_csv(rows))
    assert (trip.start_s, log.bad_cells) == (START_S + 19 * 86_400, {"time": 2})


@pytest.mark.parametrize(
    ("time", "zone", "utc_hour"),
    [
        ("2025-07-09 10:00:{:02} BST", "Europe/London", 9),
        ("2025-07-09 10:00:{:02} IST", "Europe/Dublin", 9),
        ("2025-07-09 10:00:{:02} CST", "Asia/Shanghai", 2),
        ("2025-07-09 10:00:{:02} CST", "America/Detroit", 16),
        ("9 Jul 2025 10:00:{:02} CEST", "Europe/London", 8),
        ("07/19/2025 10:00:{:02} AM EDT", "UTC", 14),
        ("20250701T0600{:02}Z", "Asia/Tokyo", 6),
    ],
)
def test_zone_letters(opened, time, zone, utc_hour):
    rows = [row | {"time": time.format(second)} for second, row in enumerate(ROWS[:60])]
    assert opened(as_csv(rows), time_zone=zone)[0][0].start_s % 86_400 == 3600 * utc_hour


def test_another_countrys_letters_are_refused(opened):
    with pytest.raises(InputError, match=r"10:00:00 BST.*Zone letters"):
        opened(as_csv([row | {"time": "2025-07-09 10:00:00 BST"} for row in ROWS]), time_zone="Europe/Berlin")


def test_a_summary_in_other_names_and_units(opened):
    header = "Vehicle;Start Time;End Time;Start Lat;Start Lng;End Lat;End Lng;Distance (mi);Start SOC;End SOC"
    rows = [
        "a;2025-01-06 08:00;2025-01-06 08:10;1,0;30,0;1,0;30,05;3,5;80;77",
        "a;2025-01-06 09:00;2025-01-06 09:10;1;30;1;30;0;77;77",
    ]
    (trip,), log = opened("\n".join([header, *rows]).encode())
    assert (trip.time_s.tolist(), trip.soc_percent.tolist()) == ([START_S, START_S + 600], [80, 77])
    assert (trip.summary_m, log.parked) == (pytest.approx(5632.7), 1)


def leafspy(trip, *, miles, ambient, pack_c):
    def minutes(degrees):
        return f"{'-' * (degrees < 0)}{int(abs(degrees))} {abs(degrees) % 1 * 60:.5f}"

    return as_csv(
        [
            {
                "Date/Time": "06/01/2025 08:00",
                "Lat": minutes(lat),
                "Long": minutes(lon),
                "Elv": 100 / 0.3048**miles,
                "Speed": speed_kph / 1.609344**miles,
                "Gids": 200,
                "SOC": 801_234 - 9 * n,
                "Pack Volts": 380,
                "Pack Amps": power_kw / 0.38,
                "Pack T1 C": pack_c,
                "VIN": "LEAF1" * (n > 3),
                "Ambient": ambient,
                "epoch time": int(time_s),
            }
            for n, (time_s, lat, lon, speed_kph, power_kw) in enumerate(
                trip.samples[[0, 1, 2, 3, 6]].T.tolist()
            )
        ]
    )


@pytest.mark.parametrize(
    ("miles", "ambient", "pack_c", "air_c"),
    [(True, 8, 11, 8), (False, 59, 20, 15), (True, 32, 6, 0), (False, 32, 38, 32), (True, 41.9, 40, 5.5)],
)
def test_leafspy_in_any_of_its_units(opened, miles, ambient, pack_c, air_c):
    west = replace(TRIP, lon=TRIP.lon - 30.003)  # It crosses the meridian, where the degrees are "-0".
    (trip,), log = opened(leafspy(west, miles=miles, ambient=ambient, pack_c=pack_c))
    assert (log.layout.logger, trip.vehicle) == ("LeafSpy", "LEAF1")
    np.testing.assert_allclose(
        trip.samples[[0, 1, 2, 3, 6]], west.samples[[0, 1, 2, 3, 6]], rtol=0, atol=1e-6
    )
    assert (trip.temperature_c[0], trip.altitude_m[0], trip.soc_percent[0]) == pytest.approx(
        (air_c, 100, 80.1234)
    )


def test_a_mapping_changes_one_thing_of_a_known_logger(opened):
    log = leafspy(replace(TRIP, power_kw=-TRIP.power_kw), miles=False, ambient=59, pack_c=20)
    (trip,), _ = opened(log, {"columns": {"current_a": {"scale": -1}}})
    np.testing.assert_allclose(trip.power_kw, TRIP.power_kw)


def test_a_known_loggers_gauge_tells_the_sign_of_its_current(opened):
    long = surging(6000)
    (trip,), _ = opened(leafspy(replace(long, power_kw=-long.power_kw), miles=False, ambient=59, pack_c=20))
    np.testing.assert_allclose(trip.power_kw, long.power_kw)


LOGGERS = {
    "TeslaFi": lambda r: {
        "data_id": 1,
        "Date": f"{r['time']:%Y-%m-%d} 09:{r['time']:%M:%S}",
        "vehicle_id": 7,
        "battery_level": 80,
        "battery_current": 0,
        "longitude": r["lon"],
        "latitude": r["lat"],
        "speed": r["speed_kph"] / 1.609344,
        "shift_state": "D",
        "outside_temp": 4,
        "power": r["power_kw"],
        "elevation": "None",
    },
    "TeslaMate": lambda r: {
        "id": 1,
        "date": f"{r['time']:%Y-%m-%d %H:%M:%S}",
        "latitude": r["lat"],
        "longitude": r["lon"],
        "speed": r["speed_kph"],
        "power": r["power_kw"],
        "battery_level": 80,
        "outside_temp": 4,
        "elevation": r"\N",
        "car_id": 7,
        "drive_id": 12,
    },
    "Torque": lambda r: {
        "GPS Time": "-",
        " Device Time": f"{r['time']:%d-%b-%Y} 09:{r['time']:%M:%S}.000",
        " Longitude": r["lon"],
        " Latitude": r["lat"],
        "GPS Speed (Meters/second)": r["speed_kph"] / 3.6,
        "Ambient air temp(°F)": 39.2,
        "Voltage (OBD Adapter)(V)": 14,
        "000_Battery Current(A)": r["power_kw"] / 0.4,
        "000_Battery DC Voltage(V)": 400,
        "000_State of Charge BMS(%)": 80,
    },
}


@pytest.mark.parametrize("name", LOGGERS)
def test_other_loggers(opened, name):
    (trip,), log = opened(as_csv(list(map(LOGGERS[name], ROWS))), time_zone="Europe/Berlin")
    assert (log.layout.logger, log.bad_cells) == (name, {})
    np.testing.assert_allclose(
        trip.samples[[0, 1, 2, 3, 6]], TRIP.samples[[0, 1, 2, 3, 6]], rtol=0, atol=1e-6
    )
    assert (trip.temperature_c[0], trip.soc_percent[0]) == pytest.approx((4, 80))


def edited(workbook, edit):
    data = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook)) as old,
        zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, edit(old.read(name)))
    return data.getvalue()


@pytest.mark.parametrize(
    "edit",
    [
        lambda xml: xml.replace(b"<sheetData>", b"<sheetData>" + b" " * 2**21),
        lambda xml: xml.replace(b'r="F62"', b'r="XFD1048576"'),
        lambda xml: xml.replace(b"van-1", b"v" * 2**17),
    ],
    ids=["packing", "a far cell", "one text in many cells"],
)
def test_a_small_workbook_that_stands_for_a_huge_one_is_refused(opened, monkeypatch, edit):
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(InputError, match="unpacks to over 1 MiB"):
        opened(edited(as_workbook(ROWS), edit))


@pytest.mark.parametrize("write", [as_json_lines, as_gpx, as_csv, as_workbook])
def test_the_size_limit_holds_in_each_format(opened, write):
    with pytest.raises(InputError, match="over 0 MiB"):
        opened(write(ROWS), max_bytes=2000)


def test_json_with_ever_new_keys_is_refused(opened, monkeypatch):
    monkeypatch.setattr(json_lines, "MAX_SHAPES", 10)
    with pytest.raises(InputError, match="much the same keys"):
        opened(as_json_lines([{f"k{n}": 1} for n in range(20)]))


def mutated(data, rng):
    data, words = (
        bytearray(data),
        [b'"', b",", b"\n", b"\0", b"\xff", b"nan", b"inf", b"1e999", b"-", b"{", b"'", b"<"],
    )
    for _ in range(rng.choice([1, 3, 30])):
        start = rng.randrange(len(data) + 1 if rng.random() < 0.7 else 80)
        data[start : start + rng.choice([0, 1, 8, 200])] = rng.choice(
            [*words, rng.randbytes(3), data[:start][-40:]]
        )
    return bytes(data)


def fuzz(folder, seeds):
    """Returns how many of the damaged logs still gave a trip. Any error but `InputError` is a fault."""
    summary = b"start_time,end_time,start_lat,start_lon,end_lat,end_lon,distance_km,energy_kwh\n"
    summary += b"".join(
        b"%d,%d,1,30,1,30.01,1.2,0.2\n" % (START_S + 900 * n, START_S + 900 * n + 200) for n in range(9)
    )
    texts = [as_csv(ROWS), as_json_lines(ROWS), as_gpx(ROWS), as_signals(ROWS), summary]
    texts.append(leafspy(TRIP, miles=True, ambient=8, pack_c=9))
    book, n_read = as_workbook(ROWS), 0
    for seed in seeds:
        rng = random.Random(seed)
        sheets = edited(book, lambda xml, rng=rng: mutated(xml, rng) if b"sheetData" in xml else xml)
        (folder / "log").write_bytes([*(mutated(each, rng) for each in (*texts, book)), sheets][seed % 8])
        try:
            trips = [each for each in read_log(folder / "log") if isinstance(each, Trip)]
        except InputError:
            continue
        assert all((np.diff(trip.time_s) > 0).all() and not np.isinf(trip.samples).any() for trip in trips)
        n_read += bool(trips)
    return n_read


def test_damaged_logs_give_trips_or_an_input_error(tmp_path):
    assert fuzz(tmp_path, range(32)) > 5


def test_other_kinds_of_workbook_are_refused_with_the_remedy(opened):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("content.xml", "<office:document-content/>")
    for content in (data.getvalue(), b"\xd0\xcf\x11\xe0" + bytes(600)):
        with pytest.raises(InputError, match=r"ave it as \.xlsx"):
            opened(content)
