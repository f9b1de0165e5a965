"""The optimality cover: greedy against exact on the small families, and greedy across Heidelberg.

The second table needs WAYLORE_DATA.
"""

import time

import numpy as np
from harness import city

import waylore as wl
from waylore.energy.physics import edge_loss_wh
from waylore.experiments.instances import GENERATORS


def timed_cover(problem, means, lower, method):
    start = time.process_time()
    cover = wl.optimality_cover(problem, means, lower, method)
    return cover, time.process_time() - start


def small_families():
    print("| Instance | Greedy regret | Exact regret | Exact method | Greedy, ms | Exact / greedy time |")
    print("|---|---|---|---|---|---|")
    for name, generate in GENERATORS.items():
        instance = generate()
        arguments = instance.problem, instance.means, instance.lower
        timed_cover(*arguments, "greedy")  # Loads the compiled code.
        (greedy, quick), (exact, slow) = (timed_cover(*arguments, method) for method in ("greedy", "exact"))
        print(
            f"| {name} | {greedy.regret:.3f} | {exact.regret:.3f} | {exact.method} | {quick * 1e3:.1f} "
            f"| {slow / quick:.0f} |",
            flush=True,
        )


def across_heidelberg():
    network = city("heidelberg")
    van = wl.Vehicle.preset("van")
    nodes, means = wl.Router(network, van).connected_nodes, edge_loss_wh(network, van)
    north, east = network.lat[nodes], network.lon[nodes]
    trips = {"south to north": north, "west to east": east, "south-west to north-east": north + east / 1.5}
    print("\n| Trip, lower bounds at 70% | km | Routes | Critical edges | Regret, Wh | Greedy cover, s |")
    print("|---|---|---|---|---|---|")
    for name, progress in trips.items():
        ends = nodes[[np.argmin(progress), np.argmax(progress)]]
        problem = wl.ShortestPath(network.tail, network.head, *ends)
        problem.solve(means)
        cover, seconds = timed_cover(problem, means, 0.7 * means, "greedy")
        print(
            f"| {name} | {network.length_m[cover.best].sum() / 1000:.1f} | {len(cover.solutions)} "
            f"| {len(cover.critical)} | {cover.regret:.0f} | {seconds:.2f} |"
        )


if __name__ == "__main__":
    small_families()
    across_heidelberg()
