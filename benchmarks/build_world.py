"""Build a road world from any SUMO network: nodes.csv, edges.csv, and truth.csv with simulated costs.

    python benchmarks/build_world.py town.net.xml.gz OUT [--trips 10000] [--hours 3]

SUMO drives random trips among signals and queues, and its own electric model gives the energy, so the truth
is independent of waylore's models. The change in kinetic energy is taken out; the change in height stays in.
Needs `pip install ".[bench]"`.
"""

import argparse
import csv
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import duckdb
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

import waylore as wl
from waylore.energy.physics import edge_rise_m, potential_wh
from waylore.energy.vehicle import GRAVITY_MPS2
from waylore.roads.network import ROAD_CLASSES

VAN = wl.Vehicle.preset("van")
LEAST_PASSES = 3
# A junction's inner lanes count with the edge before them. A trip's first and last edge are left out.
PASSES_SQL = """
WITH steps AS (
    SELECT vehicle_id AS trip, timestep_time AS time, vehicle_speed AS speed,
        last_value(CASE WHEN vehicle_lane NOT LIKE ':%' THEN regexp_replace(vehicle_lane, '_[0-9]+$', '') END
            IGNORE NULLS) OVER along AS edge,
        timestep_time - lag(timestep_time) OVER along AS seconds,
        vehicle_electricity - $mass_kg / 3600 * (
            (vehicle_speed ** 2 - lag(vehicle_speed) OVER along ** 2) / 2
            + $gravity * sin(radians(vehicle_slope)) * vehicle_speed) AS loss_wh
    FROM (SELECT * REPLACE (timestep_time::DOUBLE AS timestep_time) FROM read_parquet($energy) AS a
        JOIN read_parquet($slopes) AS b USING (vehicle_id, timestep_time))
    WINDOW along AS (PARTITION BY vehicle_id ORDER BY timestep_time)
), numbered AS (
    SELECT *, count_if(is_new) OVER (PARTITION BY trip ORDER BY time) AS pass
    FROM (SELECT *, edge IS DISTINCT FROM lag(edge) OVER (PARTITION BY trip ORDER BY time) AS is_new
        FROM steps)
), passes AS (
    SELECT edge, sum(loss_wh) AS loss_wh, count(*) AS time_s, max(seconds) AS longest_step,
        pass > 1 AND pass < max(pass) OVER (PARTITION BY trip) AS is_whole
    FROM numbered GROUP BY trip, pass, edge
)
SELECT edge, count(*), avg(loss_wh), stddev(loss_wh), avg(time_s), stddev(time_s)
FROM passes WHERE is_whole AND longest_step = 1 GROUP BY edge HAVING count(*) > 1
"""


def write_trips(network: wl.Network, path: Path, count: int, hours: float, seed: int) -> None:
    routes = ElementTree.Element("routes")
    van = ElementTree.SubElement(
        routes, "vType", id="van", emissionClass="Energy/unknown", mass=str(VAN.mass_kg)
    )
    for key, value in {
        "frontSurfaceArea": VAN.frontal_area_m2,
        "airDragCoefficient": VAN.drag_coefficient,
        "rollDragCoefficient": VAN.rolling_coefficient,
        "propulsionEfficiency": VAN.drive_efficiency,
        "recuperationEfficiency": VAN.regen_efficiency,
        "constantPowerIntake": VAN.auxiliary_w,
    }.items():
        ElementTree.SubElement(van, "param", key=key, value=str(value))
    usable = network.edge_id[wl.Router(network, VAN, model="loss").connected]
    for number, (start, end) in enumerate(np.random.default_rng(seed).choice(usable, (count, 2))):
        places = {"from": str(start), "to": str(end)}
        depart = f"{number * hours * 3600 / count:.0f}"
        ElementTree.SubElement(routes, "trip", places, id=str(number), type="van", depart=depart)
    ElementTree.ElementTree(routes).write(path)


def simulate(net: Path, network: wl.Network, count: int, hours: float, seed: int) -> list[tuple]:
    """Per edge: its id, its passes, and the mean and deviation of loss and of time."""
    with tempfile.TemporaryDirectory() as folder:
        trips, energy, slopes = (
            f"{folder}/{name}" for name in ("trips.xml", "energy.parquet", "slopes.parquet")
        )
        write_trips(network, Path(trips), count, hours, seed)
        options = {
            "net-file": net,
            "route-files": trips,
            "seed": seed,
            "emission-output": energy,
            "emission-output.attributes": "lane,speed,electricity",
            "fcd-output": slopes,
            "fcd-output.attributes": "slope",
            "precision": 4,
            "ignore-route-errors": "true",
            "no-warnings": "true",
            "no-step-log": "true",
        }
        program = Path(sysconfig.get_path("scripts")) / "sumo"  # Importing the package would redirect PROJ.
        subprocess.run([program, *(f"--{key}={value}" for key, value in options.items())], check=True)
        values = {"energy": energy, "slopes": slopes, "mass_kg": VAN.mass_kg, "gravity": GRAVITY_MPS2}
        return duckdb.execute(PASSES_SQL, values).fetchall()


def write_table(path: Path, columns: dict[str, np.ndarray]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["id", *columns], *zip(range(10**9), *columns.values(), strict=False)])


def write_world(network: wl.Network, measured: list[tuple], out: Path) -> None:
    """Keeps the largest part in which often-driven edges lead everywhere."""
    index = {str(name): edge for edge, name in enumerate(network.edge_id)}
    figures = np.zeros((network.n_edges, 5))
    for name, *values in measured:
        figures[index[name]] = values
    driven = figures[:, 0] >= LEAST_PASSES
    links = csr_array(
        (figures[driven, 0], (network.tail[driven], network.head[driven])), (network.n_nodes,) * 2
    )
    part = connected_components(links, connection="strong")[1]
    nodes = part == np.bincount(part).argmax()
    edges, number = driven & nodes[network.tail] & nodes[network.head], np.cumsum(nodes) - 1
    _, loss_wh, energy_sd_wh, time_s, time_sd_s = figures.T
    node_columns = {name: getattr(network, name) for name in ("lat", "lon", "elevation_m", "traffic_signal")}
    edge_columns = {
        "source": number[network.tail],
        "target": number[network.head],
        "length_m": network.length_m,
        "speed_kph": network.speed_kph,
        "highway": np.array(ROAD_CLASSES)[network.road_class],
        "lanes": network.lanes,
    }
    energy_wh = loss_wh + potential_wh(VAN.mass_kg, edge_rise_m(network))
    truth = {"energy_wh": energy_wh, "energy_sd_wh": energy_sd_wh, "time_s": time_s, "time_sd_s": time_sd_s}
    out.mkdir(parents=True, exist_ok=True)
    for name, columns, kept in (
        ("nodes", node_columns, nodes),
        ("edges", edge_columns, edges),
        ("truth", truth, edges),
    ):
        write_table(out / f"{name}.csv", {key: values[kept] for key, values in columns.items()})
    print(f"Kept {edges.sum():,} of {network.n_edges:,} edges, each driven {LEAST_PASSES} times or more.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("net", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--trips", type=int, default=10_000)
    parser.add_argument("--hours", type=float, default=3.0, help="over which the trips set out")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    roads = wl.read_network(arguments.net)
    write_world(
        roads, simulate(arguments.net, roads, arguments.trips, arguments.hours, arguments.seed), arguments.out
    )
