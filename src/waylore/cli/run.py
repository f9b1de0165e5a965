"""`waylore run`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from waylore.cli.options import AsJson
from waylore.cli.output import say, warn
from waylore.errors import InputError


def command(
    experiment: Annotated[Path, typer.Argument(metavar="EXPERIMENT.toml", help="See docs/experiments.md.")],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where the results go. Finished runs there are reused.")
    ],
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Local processes. [default: one per core]")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, such as tcp://127.0.0.1:8786.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Compare policies as an experiment file says, and write tables, figures and a report."""
    if workers is not None and scheduler is not None:
        raise InputError("Give --workers for this machine or --scheduler for a cluster, not both.")

    from waylore.cli.simulation_output import print_summary, progress_bar
    from waylore.executors import available_cores
    from waylore.experiments.report.summary import research_wording, summarise
    from waylore.experiments.runner import run_experiment

    try:
        with progress_bar("Simulating") as progress:
            count = available_cores() if workers is None else workers
            results = run_experiment(experiment, out, workers=count, scheduler=scheduler, progress=progress)
    except KeyboardInterrupt:
        warn("Interrupted. Finished runs are kept: the same command goes on from here.")
        raise typer.Exit(130) from None
    for warning in results.experiment.inputs.warnings():
        warn(warning)
    if results.resumed:
        warn(f"Reused {results.resumed:,} finished runs from {out / 'runs'}.")
    files = {"report": str(out / "report.html"), "regret_csv": str(out / "regret.csv")}
    if as_json:
        print(json.dumps({**files, "resumed": results.resumed, "results": results.summary()}, indent=2))
    else:
        print_summary(summarise(results, research_wording(results)))
        print()
        say(f"Report: {files['report']}")
