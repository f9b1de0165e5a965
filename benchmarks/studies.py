"""Run experiment files without their figures, and keep each one's `summary.csv` and finished runs.

    python benchmarks/studies.py results experiments/*.toml

It prints each policy's mean regret with its 95% interval, its median and its growth, as the docs quote them.
"""

import sys
import time
from pathlib import Path

from waylore.experiments.experiment import read_experiment
from waylore.experiments.records import Journal
from waylore.experiments.report.summary import research_wording, summarise
from waylore.experiments.runner import gather


def main():
    for path in map(Path, sys.argv[2:]):
        folder, start = Path(sys.argv[1]) / path.stem, time.process_time()
        results = gather(read_experiment(path), Journal(folder / "runs"))
        results.write_tables(folder)
        summary = summarise(results, research_wording(results))
        print(f"\n## {path.stem} ({time.process_time() - start:.0f} CPU seconds)")
        for title, rows in summary.groups.items():
            for row in rows:
                cells = dict(zip(summary.headers[2:], row.others, strict=True))
                print(f"| {title} | {row.policy} | {row.regret} | {cells['Median']} | {cells['Growth']} |")
            print(summary.verdicts[title], flush=True)


if __name__ == "__main__":
    main()
