"""Solve the published instances: once from the file, then again under changed costs as a learner does.

The last column is the time of a HiGHS model built anew for each solve over that of the kept problem.
Needs WAYLORE_DATA.
"""

import csv
import time

import numpy as np
from harness import data_folder

from waylore.problems.program import ProgramOracle
from waylore.problems.read import read_problem

FOLDERS = {"steiner": "steiner", "setcover": "set-cover", "knapsack": "knapsack"}
REPEATS = 5


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return result, time.process_time() - start


def solve_anew(problem, costs):
    return ProgramOracle(problem.formulation(), problem.n_items).solve(costs)


def measure(path, kind):
    (problem, costs), reading = timed(read_problem, path, kind)
    items, first = timed(problem.solve, costs)
    draws = costs * np.random.default_rng(0).normal(1, 0.1, (REPEATS, len(costs)))
    again = np.mean([timed(problem.solve, draw)[1] for draw in draws])
    anew = np.mean([timed(solve_anew, problem, draw)[1] for draw in draws])
    return abs(costs[items].sum()), reading + first, again, anew


def main():
    print("| Instance | Published | Found | Read and solve, s | Solve again, ms | Anew / kept |")
    print("|---|---|---|---|---|---|")
    for folder, kind in FOLDERS.items():
        directory = data_folder() / folder
        for row in csv.DictReader((directory / "optima.csv").read_text().splitlines()):
            found, first, again, anew = measure(directory / row["instance"], kind)
            print(
                f"| {row['instance']} | {row['optimum']} | {found:g} | {first:.3f} | {again * 1e3:.2f} "
                f"| {anew / again:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
