"""`waylore learn`."""

from typing import TYPE_CHECKING

from waylore.cli.options import AsJson, Db, Logs, LogVehicle, Mapping, Workers, open_fleet
from waylore.cli.output import counted, print_json, say, warn, warn_of_rejections

if TYPE_CHECKING:
    from waylore.fleet.results import LearnResult

_REJECTIONS_SHOWN, _COLUMNS_SHOWN = 5, 20


def command(
    db: Db,
    logs: Logs,
    mapping: Mapping = None,
    vehicle: LogVehicle = None,
    workers: Workers = None,
    as_json: AsJson = False,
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

        result = fleet.learn(logs, mapping=mapping, vehicle=vehicle, workers=workers, progress=show)
    _warn(result)
    if as_json:
        print_json(result)
    else:
        _print_account(result)


def _warn(result: "LearnResult") -> None:
    """A verdict stands for all the trips that it concerns. Of the other rejections, a few of each cause."""
    for verdict in result.verdicts:
        warn(f"Vehicle {verdict.vehicle!r}, {counted(verdict.trips, 'trip')}: {verdict.reason}")
    judged = {(verdict.vehicle, verdict.cause) for verdict in result.verdicts}
    for loss in result.losses:
        own = [r for r in result.rejections if r.cause == loss.cause and (r.vehicle, r.cause) not in judged]
        warn_of_rejections(own[:_REJECTIONS_SHOWN])
        if len(own) > _REJECTIONS_SHOWN:
            warn(f"And {len(own) - _REJECTIONS_SHOWN:,} more: {loss.cause}. --json lists them all.")
    for warning in result.warnings:
        warn(warning)


def _print_account(result: "LearnResult") -> None:
    duplicates = counted(result.duplicates, "duplicate")
    say(f"Learned {counted(result.learned, 'trip')}; {duplicates}, {result.rejected:,} rejected.")
    if result.energy_km or result.time_only_km or result.lost_km:
        used = f"{result.energy_km:,.1f} km with energy, {result.time_only_km:,.1f} km with time only"
        say(f"Used {used}; lost {result.lost_km:,.1f} km.")
    for loss in result.losses:
        if loss.trips or loss.km >= 0.05:
            rejected = f", {counted(loss.trips, 'trip')} rejected" if loss.trips else ""
            say(f"  {loss.cause}: {loss.km:,.1f} km{rejected}")
    if result.loggers:
        say(f"Read as the export of {' and '.join(result.loggers)}.")
    if result.parked:
        say(f"Set aside {counted(result.parked, 'parked period')}.")
    if result.waiting_samples:
        say(
            f"Stored {counted(result.waiting_samples, 'battery sample')} without positions. They are learned "
            "when a log with lat and lon for the same vehicle and time arrives."
        )
    if result.bad_cells:
        counts = ", ".join(f"{name} {count:,}" for name, count in result.bad_cells.items())
        say(f"Dropped {counted(sum(result.bad_cells.values()), 'bad cell')}: {counts}.")
    if unused := result.unused_columns:
        more = f" and {len(unused) - _COLUMNS_SHOWN} more" * (len(unused) > _COLUMNS_SHOWN)
        say(f"Columns not used: {', '.join(unused[:_COLUMNS_SHOWN])}{more}.")
