"""The time and memory of `waylore learn` on 3.4 million real positions, beside those of release 0.1.

    git worktree add ../release ef2f341
    WAYLORE_DATA=... python benchmarks/learning.py [../release]

Each figure is that of the whole command. Memory is the peak of the sum over all its processes. The release
needs energy, so its log gets a power of 6 kW throughout.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import psutil
from harness import data_folder, print_table


def waylore(source, *arguments):
    """The command's JSON result, its wall and processor seconds, and its peak memory in MB."""
    command = [sys.executable, "-m", "waylore", *map(str, arguments), "--json"]
    paths = os.pathsep.join(filter(None, [source, os.environ.get("PYTHONPATH")]))
    start_s, peak_bytes, processor_s = time.perf_counter(), 0, {}
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen(
            command, stdout=output, stderr=subprocess.DEVNULL, env=os.environ | {"PYTHONPATH": paths}
        )
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(each.memory_info().rss for each in family))
                processor_s |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
            time.sleep(0.1)
        output.seek(0)
        return json.load(output), time.perf_counter() - start_s, sum(processor_s.values()), peak_bytes / 1e6


def learn(source, log, folder):
    """A few trips go first, so that compiling is not timed."""
    roads, store = (
        data_folder() / "telemetry" / "ann-arbor-roads.geojson.gz",
        Path(tempfile.mkdtemp(dir=folder)),
    )
    duckdb.execute(f"COPY (FROM '{log}' LIMIT 2000) TO '{store}/few.parquet'")
    for name, path in (("few.db", store / "few.parquet"), ("all.db", log)):
        waylore(source, "init", store / name, roads, "--flat", "--vehicle", "car")
        figures = waylore(source, "learn", store / name, path)
    return figures


def main(release):
    positions, rows = data_folder() / "telemetry" / "ved-positions.parquet", []
    with tempfile.TemporaryDirectory() as folder:
        runs = {"Today": (None, positions)}
        if release:
            duckdb.execute(f"COPY (SELECT *, 6.0 AS power_kw FROM '{positions}') TO '{folder}/power.parquet'")
            runs["Release 0.1"] = (str(Path(release, "src")), f"{folder}/power.parquet")
        for name, (source, log) in runs.items():
            result, wall_s, processor_s, peak_mb = learn(source, log, folder)
            rows.append(
                [name, f"{result['learned']:,}", f"{wall_s:.1f}", f"{processor_s:.1f}", f"{peak_mb:.0f}"]
            )
            if "lost_km" in result:
                share = result["time_only_km"] / (result["time_only_km"] + result["lost_km"])
    print_table(["Run", "Trips learned", "Seconds", "Processor seconds", "Peak MB"], rows)
    print(f"\n{share:.1%} of the distance was learned.")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else None)
