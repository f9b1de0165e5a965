"""The same real trips in each form that a fleet may have them, and how well each form then predicts.

    WAYLORE_DATA=... python benchmarks/log_forms.py [FORM...]

The trips are those of the plug-in hybrids in the Vehicle Energy Dataset. Three of every four are learned in
the form at hand, and the rest are predicted. The error is the sum of absolute errors over the sum of
energies. The change is the same measure between the form's predictions and the clean file's. Each vehicle's
battery size is set, because a charge in percent says nothing in Wh without it. Power is not integrated across
a pause of over 60 s.
"""

import sys
import tempfile
import zipfile
from pathlib import Path

import duckdb
import numpy as np
from harness import data_folder, print_table

import waylore as wl

TRIP = "PARTITION BY vehicle, trip ORDER BY time"
TRACK = "vehicle, trip, time, lat, lon, speed_kph, temperature_c"
SIGNALS = ("lat", "lon", "speed_kph", "temperature_c", "power_kw", "soc_percent")
JUNK = {
    "vehicle": ["#N/A", ""],
    "trip": ["#N/A", ""],
    "time": ["0/0/0", "2045-01-01 00:00:00", "#N/A"],
    "lat": ["0", "99.9", "12.5", "\\N"],
    "lon": ["1444.4", "83.7", "#N/A"],
    "speed_kph": ["655.35", "255", "\\N"],
    "temperature_c": ["215", "-40", "#N/A"],
    "power_kw": ["655.35", "-32768", "#N/A", "\\N"],
    "soc_percent": ["255", "0", "#N/A"],
}


def corrupted(column):
    pick = f"hash(vehicle, time, '{column}')"
    junk = f"{JUNK[column]}[({pick} // 500 % {len(JUNK[column])})::INT + 1]".replace("\\\\", "\\")
    return f"if({pick} % 500 = 0, {junk}, {column}::VARCHAR) AS {column}"


CLEAN = f"SELECT {TRACK}, power_kw, soc_percent FROM train"
POSITIONS = "SELECT vehicle, trip, time, lat, lon FROM train"
BATTERY = "SELECT vehicle, time, speed_kph, temperature_c, power_kw, soc_percent FROM train"
# Each form is a list of uploads, and each upload a list of files with their ending and rows.
FORMS = {
    "Clean": [[("parquet", CLEAN)]],
    "JSON Lines": [[("jsonl", CLEAN)]],
    "Workbook": [[("xlsx", CLEAN)]],
    "One signal per row": [
        [("csv", f"UNPIVOT ({CLEAN}) ON {', '.join(SIGNALS)} INTO NAME signal VALUE value")]
    ],
    "Two files": [[("csv", POSITIONS), ("csv", BATTERY)]],
    "Battery first, positions later": [[("csv", BATTERY)], [("csv", POSITIONS)]],
    "Positions first, battery later": [[("csv", POSITIONS)], [("csv", BATTERY)]],
    "One cell in 500 corrupted": [[("csv", f"SELECT {', '.join(map(corrupted, JUNK))} FROM train")]],
    "A counter every two minutes": [
        [
            (
                "csv",
                f"SELECT {TRACK}, if(period = lag(period) OVER ({TRIP}), NULL, kwh) AS energy_kwh FROM train",
            )
        ]
    ],
    "A counter at the ends": [[("csv", f"SELECT {TRACK}, if(is_end, kwh, NULL) AS energy_kwh FROM train")]],
    "Whole percent, on change": [
        [
            (
                "csv",
                f"""SELECT {TRACK}, nullif(round(soc_percent), lag(round(soc_percent)) OVER ({TRIP}))
                AS soc_percent FROM train""",
            )
        ]
    ],
    "Charge on change": [
        [
            (
                "csv",
                f"SELECT {TRACK}, nullif(soc_percent, lag(soc_percent) OVER ({TRIP})) "
                "AS soc_percent FROM train",
            )
        ]
    ],
    "Trip summaries": [
        [
            (
                "csv",
                """SELECT vehicle, trip, min(time) AS start_time, max(time) AS end_time,
                arg_min(lat, time) AS start_lat, arg_min(lon, time) AS start_lon,
                arg_max(lat, time) AS end_lat, arg_max(lon, time) AS end_lon,
                sum(km) AS distance_km, arg_max(kwh, time) AS energy_kwh,
                avg(temperature_c) AS temperature_c FROM train GROUP BY ALL""",
            )
        ]
    ],
}


def load(db):
    db.execute(f"""
        SET TimeZone = 'UTC';
        CREATE TABLE rows AS
        SELECT *, sum(step_kwh) OVER ({TRIP}) AS kwh,
            floor(epoch(time - min(time) OVER ({TRIP})) / 120) AS period,
            lag(time) OVER ({TRIP}) IS NULL OR lead(time) OVER ({TRIP}) IS NULL AS is_end,
            dense_rank() OVER (ORDER BY vehicle, trip) % 4 = 0 AS is_test
        FROM (
            SELECT *, coalesce((power_kw + lag(power_kw) OVER ({TRIP})) / 2 * hours, 0) AS step_kwh,
                coalesce(speed_kph * hours, 0) AS km
            FROM (SELECT *, epoch(time - lag(time) OVER ({TRIP})) AS step_s,
                    if(step_s > 60, 0, step_s / 3600) AS hours
                FROM '{data_folder()}/telemetry/ved-plug-ins.parquet'));
        CREATE VIEW train AS FROM rows WHERE NOT is_test""")


def write_workbook(db, query, path):
    """By hand, because a library would take minutes over so many cells."""
    header = db.sql(query).columns
    cells = " || ".join(
        f"""coalesce('<c t="inlineStr"><is><t>' || {name} || '</t></is></c>', '<c/>')"""
        if name not in SIGNALS
        else f"coalesce('<c><v>' || {name} || '</v></c>', '<c/>')"
        for name in header
    )
    rows = ["".join(f'<c t="inlineStr"><is><t>{name}</t></is></c>' for name in header)]
    rows += [row for (row,) in db.sql(f"SELECT {cells} FROM ({query})").fetchall()]
    schemas = "http://schemas.openxmlformats.org"
    relation = f"{schemas}/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="r" Type="{}" Target="{}"/></Relationships>'.format
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", link(f"{relation}/officeDocument", "xl/workbook.xml"))
        book.writestr("xl/_rels/workbook.xml.rels", link(f"{relation}/worksheet", "worksheets/log.xml"))
        sheet = f'<sheets><sheet name="log" sheetId="1" xmlns:r="{relation}" r:id="r"/></sheets>'
        book.writestr("xl/workbook.xml", f"<workbook>{sheet}</workbook>")
        body = "</row><row>".join(rows)
        book.writestr(
            "xl/worksheets/log.xml", f"<worksheet><sheetData><row>{body}</row></sheetData></worksheet>"
        )


def predict_after(db, network, uploads, folder):
    """The test trips' energies as predicted, by vehicle and trip, and the kilometres learned with energy."""
    sizes = """SELECT vehicle, 100 * sum(kwh) / sum(fall) FROM (
        SELECT vehicle, arg_max(kwh, time) AS kwh,
            arg_min(soc_percent, time) - arg_max(soc_percent, time) AS fall
        FROM train GROUP BY vehicle, trip) WHERE fall > 0 GROUP BY vehicle"""
    with wl.Fleet.create(folder / "fleet.db", network, flat=True, vehicle="car") as fleet:
        for vehicle, battery_kwh in db.sql(sizes).fetchall():
            fleet.set_vehicle(vehicle, battery_kwh=battery_kwh)
        energy_km = 0.0
        for upload in uploads:
            paths = [folder / f"{place}.{ending}" for place, (ending, _) in enumerate(upload)]
            for path, (ending, query) in zip(paths, upload, strict=True):
                if ending == "xlsx":
                    write_workbook(db, query, path)
                else:
                    db.execute(f"COPY ({query}) TO '{path}'")
            energy_km += fleet.learn(paths, workers=1).energy_km
        db.execute(f"COPY (SELECT {TRACK} FROM rows WHERE is_test) TO '{folder}/test.parquet'")
        return {
            (t.vehicle, t.trip): t.energy_wh for t in fleet.predict(folder / "test.parquet").trips
        }, energy_km


def main(names):
    db, network = (
        duckdb.connect(),
        wl.read_network(data_folder() / "telemetry" / "ann-arbor-roads.geojson.gz"),
    )
    load(db)
    query = "SELECT vehicle, trip, 1000 * sum(step_kwh), sum(km) FROM rows WHERE is_test GROUP BY ALL"
    test = db.sql(query).fetchall()
    true_wh, km = np.array([trip[2:] for trip in test]).T
    (wh_per_km,) = db.sql("SELECT 1000 * sum(step_kwh) / sum(km) FROM train").fetchall()[0]
    average_error, clean_wh, rows = np.abs(wh_per_km * km - true_wh).sum() / true_wh.sum(), None, []
    for name in ["Clean", *(name for name in names or FORMS if name != "Clean")]:
        with tempfile.TemporaryDirectory() as folder:
            found, energy_km = predict_after(db, network, FORMS[name], Path(folder))
        predicted_wh = np.array([found.get(trip[:2], 0.0) for trip in test])
        clean_wh = predicted_wh if clean_wh is None else clean_wh
        error = np.abs(predicted_wh - true_wh).sum() / true_wh.sum()
        change = np.abs(predicted_wh - clean_wh).sum() / clean_wh.sum()
        rows.append(
            [name, f"{energy_km:,.0f}", f"{change:.1%}", f"{error:.1%}", f"{error / average_error:.2f}"]
        )
        print(*rows[-1], sep="  ", file=sys.stderr)
    print(f"{len(test)} trips are predicted. The fleet average's error is {average_error:.1%}.\n")
    print_table(["Form", "km with energy", "Change", "Error", "Ratio to the fleet average"], rows)


if __name__ == "__main__":
    main(sys.argv[1:])
