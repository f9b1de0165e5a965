"""Run an experiment, or what is left of it."""

import contextlib
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path

from waylore.checks import whole_number
from waylore.errors import InputError
from waylore.executors import run_tasks
from waylore.experiments.experiment import Experiment, read_experiment
from waylore.experiments.records import Journal
from waylore.experiments.results import Results
from waylore.experiments.worker import carry_out, forget_scenario

MAX_WORKERS = 1024

Progress = Callable[[int, int], None]
"""Is told how many tasks are done, and how many there are."""


def run_experiment(
    path: str | PathLike[str],
    out: str | PathLike[str],
    *,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Results:
    """Run an experiment file, and write `regret.csv`, `summary.csv`, `report.html` and figures into `out`.

    Runs that an earlier call finished in the same folder are not repeated.
    """
    whole_number(workers, "workers", 1, MAX_WORKERS)
    experiment, folder = read_experiment(path), Path(out)
    with writing(folder):
        results = gather(experiment, Journal(folder / "runs"), workers, scheduler, progress)
        results.write_tables(folder)
        from waylore.experiments.report.page import write_report  # Only now, since Matplotlib loads slowly.

        write_report(results, folder)
    return results


@contextlib.contextmanager
def writing(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write into {folder}: {error.strerror or error}. Choose another folder."
        ) from None


def gather(
    experiment: Experiment,
    journal: Journal | None,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Results:
    tasks = list(experiment.tasks())
    names = dict(zip(tasks, experiment.fingerprints(tasks), strict=True)) if journal else {}
    records = {task: record for task in tasks if journal and (record := journal.read(names[task]))}
    resumed, waiting = len(records), [task for task in tasks if task not in records]
    tell = progress or (lambda done, total: None)
    tell(resumed, len(tasks))
    finished = run_tasks(carry_out, experiment, waiting, workers=workers, scheduler=scheduler)
    try:
        for index, record in finished:
            records[waiting[index]] = record
            if journal:
                journal.write(names[waiting[index]], record)
            tell(len(records), len(tasks))
    finally:
        finished.close()
        forget_scenario()
    return Results(experiment, records, resumed)
