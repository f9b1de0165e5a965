"""Times of `waylore demo` and `waylore run`, and memory against the horizon. Prints Markdown tables.

Run it as `python benchmarks/experiments.py`. The Luxembourg rows need WAYLORE_DATA.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

LUXEMBOURG = Path(__file__).parent / "studies" / "luxembourg.toml"
HORIZONS = (5_000, 50_000, 500_000)
GROWING = """
horizon = {horizon}
runs = 1
problem = {{ kind = "roads" }}
policy = [{{ name = "thompson", model = "rectified" }}]
"""


class Usage(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


def waylore(*arguments: object, cache: Path) -> Usage:
    """One command in a process of its own, with `cache` holding the compiled code."""
    command = [sys.executable, "-m", "waylore", *map(str, arguments)]
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache)}
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            sys.exit(output.read().decode())
    peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Usage(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak_mb)


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        cache = folder / "cache"
        jobs = {
            "`waylore demo`, cold cache": ("demo", "--out", folder / "cold"),
            "`waylore demo`, warm": ("demo", "--out", folder / "warm"),
        }
        if os.environ.get("WAYLORE_DATA"):
            name = "Luxembourg: 4 policies, 10 runs, 2,000 rounds"
            for label, workers in (("first call", 2), ("warm", 2), ("warm, 1 worker", 1)):
                jobs[f"{name}, {label}"] = ("run", LUXEMBOURG, "--out", folder / label, "--workers", workers)
        print("| Job, with its report | Seconds | CPU seconds | Largest process, MB |\n|---|---|---|---|")
        for name, arguments in jobs.items():
            usage = waylore(*arguments, cache=cache)
            print(f"| {name} | {usage.wall_s:.1f} | {usage.cpu_s:.1f} | {usage.peak_mb:.0f} |", flush=True)

        print("\n| Rounds of one run on the demo town | Seconds | Peak memory, MB |\n|---|---|---|")
        for horizon in HORIZONS:
            (file := folder / f"{horizon}.toml").write_text(GROWING.format(horizon=horizon))
            usage = waylore("run", file, "--out", folder / str(horizon), "--workers", 1, cache=cache)
            print(f"| {horizon:,} | {usage.wall_s:.1f} | {usage.peak_mb:.0f} |", flush=True)


if __name__ == "__main__":
    main()
