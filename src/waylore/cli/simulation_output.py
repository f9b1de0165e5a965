"""The progress bar and the summary table of `demo` and `run`."""

import contextlib
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

from waylore.cli.output import print_table, say
from waylore.experiments.report.summary import Summary


@contextlib.contextmanager
def progress_bar(what: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on standard error, which appears with the first report. A log file gets a line per quarter."""
    console = Console(stderr=True)
    columns = what, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=console, transient=True, refresh_per_second=4)
    task, quarters = bar.add_task(what), set()

    def tell(done: int, total: int) -> None:
        if console.is_terminal:
            bar.update(task, completed=done, total=total)
            bar.start()
        elif 4 * done // total not in quarters:
            quarters.add(4 * done // total)
            console.print(f"{what}: {done} of {total} runs", highlight=False)

    try:
        yield tell
    finally:
        if console.is_terminal:
            bar.stop()


def print_summary(summary: Summary) -> None:
    for place, (title, rows) in enumerate(summary.groups.items()):
        if place:
            print()
        headers = [title or summary.headers[0], *summary.headers[1:]]
        print_table(headers, ([row.policy, row.regret, *row.others] for row in rows))
        if summary.verdicts[title]:
            say(summary.verdicts[title])
