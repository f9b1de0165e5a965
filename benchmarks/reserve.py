"""Whether plans keep the reserve.

    WAYLORE_DATA=... python benchmarks/reserve.py [WORLDS [ROUNDS [TRIAL...]]]

Each fleet of tests/fleet/reserve_trials.py plans rounds of three places in Andorra on default settings, with
the least charge that is accepted. The simulator of tests/fleet/world.py then drives them.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

import waylore as wl

sys.path.append(str(Path(__file__).parent.parent))
from tests.andorra import read_andorra
from tests.fleet.reserve_trials import TRIALS, run_trial


def main(worlds="10", rounds="40", *names):
    print("| The fleet | Reserve kept | In the worst world | Charge asked over used |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        empty = Path(scratch) / "empty.db"
        wl.Fleet.create(empty, read_andorra(Path(os.environ["WAYLORE_DATA"])), chargers=[]).close()
        for trial in (each for each in TRIALS if each.__name__ in names or not names):
            with tempfile.TemporaryDirectory() as folder:
                runs = [
                    run_trial(trial, empty, Path(folder), seed, int(rounds)) for seed in range(int(worlds))
                ]
            kept, asked, used, _ = np.moveaxis(runs, 1, 0)
            figures = f"{kept.mean():.1%} | {kept.mean(axis=1).min():.1%} | {asked.sum() / used.sum():.2f}"
            print(f"| {trial.__doc__} | {figures} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
