"""`waylore learn`."""

from waylore.cli.options import AsJson, Db, Logs, Mapping, Workers, open_fleet
from waylore.cli.output import counted, print_json, say, warn, warn_of_rejections


def command(
    db: Db, logs: Logs, mapping: Mapping = None, workers: Workers = None, as_json: AsJson = False
) -> None:
    """Store the trips in vehicle logs, and learn from them."""
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    from waylore.fleet.results import LearnProgress

    console = Console(stderr=True)
    columns = SpinnerColumn(), "{task.description}", TimeElapsedColumn()
    with (
        open_fleet(db) as fleet,
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as display,
    ):
        task = display.add_task("Reading", total=None)

        def show(now: LearnProgress) -> None:
            counts = (
                f"{now.learned:,} trips learned, {now.duplicates:,} duplicates, {now.rejected:,} rejected"
            )
            display.update(
                task, description=f"File {min(now.files_read + 1, now.files)} of {now.files}: {counts}"
            )

        result = fleet.learn(logs, mapping=mapping, workers=workers, progress=show)
    warn_of_rejections(result.rejections)
    for warning in result.warnings:
        warn(warning)
    if as_json:
        print_json(result)
    else:
        say(
            f"Learned {counted(result.learned, 'trip')}; {counted(result.duplicates, 'duplicate')}, "
            f"{result.rejected:,} rejected."
        )
