"""Day plans, beside PyVRP on the same matrices, and driven in a simulator that shares nothing with the model.

python benchmarks/plans.py ample      # 120 jobs, 8 vans, full batteries
python benchmarks/plans.py scarce     # too little charge for all, and no station
python benchmarks/plans.py charging   # the same, with stations
python benchmarks/plans.py large      # 1,000 jobs and 60 vans, through the command line
"""

import argparse
import csv
import json
import resource
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyvrp
from harness import city, print_table

import waylore as wl

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.fleet.world import World

MIDNIGHT, MORNING = datetime(2025, 3, 4), datetime(2025, 3, 4, 8)
SHIFT_S, WINDOW_S, STOP_S, CAPACITY_KG, TEMPERATURE_C, RESERVE_PERCENT = 9 * 3600, 4 * 3600, 300, 600, 5, 10
DRIVES = 5


class Day(NamedTuple):
    """The depot is the first of `points`."""

    points: list
    opens_s: np.ndarray
    load_kg: np.ndarray
    soc_percent: np.ndarray

    def jobs(self):
        opens = [MORNING + timedelta(seconds=int(s)) for s in self.opens_s]
        window = timedelta(seconds=WINDOW_S)
        return [
            wl.Job(str(i), *point, stop_s=STOP_S, load_kg=float(kg), earliest=at, latest=at + window)
            for i, (point, at, kg) in enumerate(zip(self.points[1:], opens, self.load_kg, strict=True))
        ]

    def shifts(self):
        hours = MORNING, MORNING + timedelta(seconds=SHIFT_S)
        return [
            wl.Shift(f"van-{i}", *self.points[0], *hours, float(percent), CAPACITY_KG)
            for i, percent in enumerate(self.soc_percent)
        ]


def random_points(fleet, rng, count):
    """Junctions that can be reached from the middle of the map, and left again."""
    network = fleet.network
    nodes = rng.choice(network.n_nodes, 2 * count, replace=False)
    points = np.column_stack([network.lat[nodes], network.lon[nodes]])
    middle = points[np.argmin(((points - np.median(points, axis=0)) ** 2).sum(axis=1))].tolist()
    points = [middle, *points.tolist()]
    both_ways = fleet.matrix([middle], points).length_m[0] + fleet.matrix(points, [middle]).length_m[:, 0]
    return [tuple(point) for point, m in zip(points, both_ways, strict=True) if m < np.inf][:count]


def random_day(fleet, seed, n_jobs, soc_percent):
    rng = np.random.default_rng(seed)
    points = random_points(fleet, rng, n_jobs + 1)
    return Day(points, 3600 * rng.integers(0, 5, n_jobs), rng.integers(2, 40, n_jobs), np.array(soc_percent))


def learned_fleet(name, folder, days=40):
    """A store that has learned from simulated logs, and the true vans, whose batteries are worn unequally."""
    network, db = city(name), Path(folder, f"{name}.db")
    world = World(network, seed=len(name))
    sizes_kwh = np.linspace(50, 42, 8)
    vans = [
        world.vehicle(f"van-{i}", battery_kwh=kwh, payload_kg=(0, 600)) for i, kwh in enumerate(sizes_kwh)
    ]
    if not db.exists():
        log = world.write_log(db.with_suffix(".parquet"), vans, MIDNIGHT - timedelta(days), days)
        with wl.Fleet.create(db, network, flat=True, vehicle="van", chargers=[]) as fleet:
            fleet.learn(log, workers=1)
    return wl.Fleet(db), world, vans


def matrix_of(fleet, day):
    noon = MORNING + timedelta(seconds=SHIFT_S / 2)
    return fleet.matrix(
        day.points, objective="time", temperature_c=TEMPERATURE_C, payload_kg=150, departure=noon
    )


def pyvrp_tours(day, duration_s, cost, limits, seconds, *, counts_hours):
    """Per van, its departure and its jobs. `cost` is PyVRP's distance, and `limits` bound it for each van."""
    clients = [
        pyvrp.Client(
            i + 1,
            [int(kg)],
            [0],
            STOP_S,
            int(opens),
            int(opens) + WINDOW_S,
            prize=200_000,
            required=limits is None,
        )
        for i, (opens, kg) in enumerate(zip(day.opens_s, day.load_kg, strict=True))
    ]
    each = {"capacity": [CAPACITY_KG], "tw_late": SHIFT_S, "unit_duration_cost": int(counts_hours)}
    limits = np.full(len(day.soc_percent), 10**9) if limits is None else limits
    vans = [pyvrp.VehicleType(max_distance=int(limit), **each) for limit in limits]
    matrices = ([np.rint(values.clip(0)).astype(int)] for values in (cost, duration_s))
    data = pyvrp.ProblemData([pyvrp.Location(0, 0)] * len(cost), clients, [pyvrp.Depot(0)], vans, *matrices)
    best = pyvrp.solve(data, pyvrp.stop.MaxRuntime(seconds), collect_stats=False).best
    return {
        route.vehicle_type(): (route.start_time(), [visit.idx for visit in route if visit.is_client()])
        for route in best.routes()
        if route.is_feasible()
    }


def along(matrix, jobs):
    path = [0, *(int(job) + 1 for job in jobs), 0]
    return matrix[path[:-1], path[1:]].sum()


def timed_plan(fleet, day, seconds):
    began = time.perf_counter()
    plan = fleet.plan(day.jobs(), day.shifts(), temperature_c=TEMPERATURE_C, seconds=seconds)
    return plan, time.perf_counter() - began


def ample(name, folder, arguments):
    fleet, _, _ = learned_fleet(name, folder)
    timed_plan(fleet, random_day(fleet, 0, 10, [100]), 0.1)  # Loads the compiled code.
    for seed in arguments.seeds:
        day = random_day(fleet, seed, 120, [100] * 8)
        duration_s = matrix_of(fleet, day).duration_s
        plan, took_s = timed_plan(fleet, day, arguments.seconds)
        tours = pyvrp_tours(day, duration_s, duration_s, None, arguments.seconds, counts_hours=False)
        theirs = sum(along(duration_s, jobs) for _, jobs in tours.values())
        ours = sum(along(duration_s, each.jobs) for each in plan.rounds)
        yield {
            "seed": seed,
            "seconds": f"{took_s:.1f}",
            "jobs served": 120 - len(plan.unassigned),
            "driving on the matrix, to PyVRP's": f"{ours / theirs:.3f}",
            "hours": f"{sum(each.duration_s for each in plan.rounds) / 3600:.1f}",
        }


def kept_reserve(world, van, route, soc_percent, load_kg):
    """For each of several drives, whether the gauge stayed above the reserve."""
    visits = [wl.Visit(0, 0, leg.stop_s, -kg) for leg, kg in zip(route.legs, load_kg, strict=False)]
    start, known = (
        datetime.fromisoformat(route.departure),
        {"payload_kg": sum(load_kg), "temperature_c": TEMPERATURE_C},
    )
    drives = (world.drive_plan(van, route, start, soc_percent, visits, **known) for _ in range(DRIVES))
    return [drive.lowest_percent >= RESERVE_PERCENT for drive in drives]


def score_plan(world, vans, plan):
    kept = []
    for each in plan.rounds:
        van, load_kg = vans[int(each.vehicle[4:])], [visit.load_kg for visit in each.visits]
        kept += kept_reserve(world, van, each, each.start_soc_percent, load_kg)
    return sum(len(r.jobs) for r in plan.rounds), sum(r.duration_s for r in plan.rounds), sum(kept), len(kept)


def score_tours(fleet, world, vans, day, duration_s, tours):
    """PyVRP's tours, on the fastest roads and with their waits."""
    kept, worked_s = [], 0.0
    for van, (start_s, jobs) in tours.items():
        visits, now_s, before = [], start_s, 0
        for job in jobs:
            now_s += duration_s[before, job + 1]
            stop_s = STOP_S + max(day.opens_s[job] - now_s, 0)
            visits.append(wl.Visit(*day.points[job + 1], float(stop_s), -float(day.load_kg[job])))
            now_s, before = now_s + stop_s, job + 1
        departure, options = MORNING + timedelta(seconds=start_s), {"objective": "time", "explore": False}
        route = fleet.route(day.points[0], via=visits, round_trip=True, departure=departure, **options)
        kept += kept_reserve(world, vans[van], route, day.soc_percent[van], day.load_kg[jobs].tolist())
        worked_s += route.duration_s
    return sum(len(jobs) for _, jobs in tours.values()), worked_s, sum(kept), len(kept)


def scarce_day(fleet, seed):
    """The vans have, above their reserves, about 60% of the energy that all jobs take."""
    day = random_day(fleet, seed, 120, [100] * 8)
    energy_wh = sum(each.energy_wh for each in timed_plan(fleet, day, 1)[0].rounds)
    shares = np.random.default_rng(seed).permutation(np.linspace(0.6, 1.4, 8))
    return day._replace(soc_percent=np.round(RESERVE_PERCENT + shares * 0.6 * energy_wh / 8 / 460))


def summary(label, scores):
    served, worked_s, kept, drives = np.sum(scores, axis=0)
    return {
        "planner": label,
        "jobs served": f"{served / len(scores):.1f}",
        "hours worked": f"{worked_s / len(scores) / 3600:.1f}",
        "rounds that kept the reserve": f"{kept / drives:.1%} of {drives:.0f}",
    }


def scarce(name, folder, arguments):
    fleet, world, vans = learned_fleet(name, folder)
    fleet.set_stations([])
    days = [scarce_day(fleet, seed) for seed in arguments.seeds]
    ours = [score_plan(world, vans, timed_plan(fleet, day, arguments.seconds)[0]) for day in days]
    yield summary("waylore", ours)
    matrices, nominal_kwh = [matrix_of(fleet, day) for day in days], wl.Vehicle.preset("van").battery_kwh

    def rival(energy_wh):
        for day, matrix in zip(days, matrices, strict=True):
            limits_wh = 10 * nominal_kwh * (day.soc_percent - RESERVE_PERCENT)
            figures = matrix.duration_s, energy_wh(matrix), limits_wh
            tours = pyvrp_tours(day, *figures, arguments.seconds, counts_hours=False)
            yield score_tours(fleet, world, vans, day, matrix.duration_s, tours)

    yield summary(
        "PyVRP, the matrix's energies times 1.5", list(rival(lambda matrix: 1.5 * matrix.energy_wh))
    )
    wh_per_m = sum(matrix.energy_wh.sum() for matrix in matrices) / sum(m.length_m.sum() for m in matrices)
    _, _, kept, drives = np.sum(ours, axis=0)
    tenths, is_safe = 15, {}
    while tenths not in is_safe:  # Down while the rival is as safe, and up while it is not.
        scores = list(rival(lambda matrix, rate=tenths / 10 * wh_per_m: rate * matrix.length_m))
        yield summary(f"PyVRP, {1000 * wh_per_m:.0f} Wh/km times {tenths / 10}", scores)
        is_safe[tenths] = np.divide(*np.sum(scores, axis=0)[2:]) >= kept / drives
        tenths += -1 if is_safe[tenths] else 1


def charging(name, folder, arguments):
    fleet, world, vans = learned_fleet(name, folder)
    days = [scarce_day(fleet, seed) for seed in arguments.seeds]
    points = random_points(fleet, np.random.default_rng(99), 7)[1:]
    for power_kw in 50, 11:
        fleet.set_stations([wl.Station(f"s{i}", *point, power_kw) for i, point in enumerate(points)])
        plans = [timed_plan(fleet, day, arguments.seconds)[0] for day in days]
        stops = sum(len(each.stops) for plan in plans for each in plan.rounds) / len(plans)
        label = f"waylore, six stations of {power_kw} kW"
        yield summary(label, [score_plan(world, vans, plan) for plan in plans]) | {"stops": f"{stops:.1f}"}


def large(name, folder, arguments):
    """On a store that has learned nothing, and so plans with wide margins."""
    with (
        tempfile.TemporaryDirectory() as own,
        wl.Fleet.create(f"{own}/day.db", city(name), flat=True) as fleet,
    ):
        for index in range(60):
            fleet.set_vehicle(f"van-{index}", type="van")
        points = random_points(fleet, np.random.default_rng(99), 21)[1:]
        fleet.set_stations([wl.Station(f"s{i}", *point, 50) for i, point in enumerate(points)])
        for soc_percent in 100, 35:
            day = random_day(fleet, arguments.seeds[0], 1000, [soc_percent] * 60)
            for table, rows in ("jobs", day.jobs()), ("shifts", day.shifts()):
                with Path(own, f"{table}.csv").open("w", newline="") as file:
                    csv.writer(file).writerows([vars(rows[0]), *(vars(row).values() for row in rows)])
            command, began = ["plan", "day.db", "jobs.csv", "shifts.csv", "--json"], time.perf_counter()
            plan = json.loads(subprocess.check_output([sys.executable, "-m", "waylore", *command], cwd=own))
            yield {
                "starting charge": f"{soc_percent}%",
                "seconds": f"{time.perf_counter() - began:.1f}",
                "peak MB so far": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024,
                "jobs served": 1000 - len(plan["unassigned"]),
                "rounds": len(plan["rounds"]),
                "charging stops": sum(len(each["stops"]) for each in plan["rounds"]),
                "hours": f"{sum(each['duration_s'] for each in plan['rounds']) / 3600:.1f}",
            }


def main():
    studies = {study.__name__: study for study in (ample, scarce, charging, large)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--cities", nargs="+", default=["heidelberg", "porto"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[21, 22, 23], help="One for each day.")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--keep", help="A folder in which the learned stores stay for the next run.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            {"map": name} | row
            for name in arguments.cities
            for row in studies[arguments.study](name, arguments.keep or folder, arguments)
        ]
    print_table(list(rows[0]), [[str(cell) for cell in row.values()] for row in rows])


if __name__ == "__main__":
    main()
