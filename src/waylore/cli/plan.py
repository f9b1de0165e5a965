"""`waylore plan`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from waylore.cli import options
from waylore.cli.options import open_fleet
from waylore.cli.output import counted, kilo, print_json, print_table, say
from waylore.cli.requests import takes
from waylore.rounds.request import PlanOptions

if TYPE_CHECKING:
    from waylore.fleet.rounds import PlanProgress, PlanResult, Round

_JOBS_HELP = "A table: id, lat, lon, and perhaps stop_s, load_kg, earliest, latest."
_SHIFTS_HELP = "A table: vehicle, lat, lon, start, end, soc_percent, and perhaps capacity_kg."


@takes(PlanOptions)
def command(
    db: options.Db,
    jobs: Annotated[Path, Argument(metavar="JOBS", help=_JOBS_HELP)],
    shifts: Annotated[Path, Argument(metavar="SHIFTS", help=_SHIFTS_HELP)],
    request: PlanOptions,
    out: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Also write a .csv, .geojson or .json file. Repeat it."),
    ] = None,
    gpx: Annotated[Path | None, Option(metavar="FOLDER", help="Also write a GPX file per driver.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Plan a day's rounds: the most jobs that the batteries and the hours allow, in the least time."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    console, columns = Console(stderr=True), (BarColumn(), TimeElapsedColumn(), "{task.description}")
    with (
        open_fleet(db) as fleet,
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as display,
    ):
        from waylore.fleet.files import format_of
        from waylore.fleet.round_files import FORMATS

        for path in out or ():
            format_of(path, FORMATS)
        task = display.add_task("Working out the matrices", total=None)

        def show(now: "PlanProgress") -> None:
            served = f"{now.served:,} of {counted(now.jobs, 'job')} served"
            display.update(task, total=now.limit_s, completed=now.elapsed_s, description=served)

        asked = request if gpx is None else replace(request, profile=True, steps=True)
        plan = fleet.plan(jobs, shifts, progress=show, **vars(asked))
        if gpx is not None:
            fleet.write_rounds(plan, gpx)
        unasked = {name: None for name in ("profile", "steps") if not getattr(request, name)}
        plan = replace(plan, rounds=[replace(each, **unasked) for each in plan.rounds])  # type: ignore[arg-type]
        for path in out or ():
            fleet.write_plan(plan, path)
    if as_json:
        print_json(plan)
    else:
        _describe(plan)


def _describe(plan: "PlanResult") -> None:
    for each in plan.rounds:
        _describe_round(each)
    for job in plan.unassigned:
        say(f"Left out {job.id}: {job.reason}")
    served = sum(len(each.jobs) for each in plan.rounds)
    duration_s, length_m, energy_wh = (
        sum(getattr(each, name) for each in plan.rounds) for name in ("duration_s", "length_m", "energy_wh")
    )
    say(
        f"{served:,} of {counted(served + len(plan.unassigned), 'job')} in "
        f"{counted(len(plan.rounds), 'round')}: {duration_s / 3600:,.1f} h, "
        f"{kilo(length_m, 1)} km, {kilo(energy_wh, 1)} kWh"
    )


def _describe_round(route: "Round") -> None:
    from waylore.fleet.round_files import timetable

    say(
        f"{route.vehicle} on {route.departure[:10]}: {counted(len(route.jobs), 'job')}, "
        f"{kilo(route.length_m, 1)} km, {kilo(route.energy_wh, 1)} kWh at "
        f"{route.assumed.temperature_c:.0f} C; chance of keeping the reserve: "
        f"{min(route.reserve_probability or 0, 0.999):.1%} or more"
    )
    rows = (
        (f"  {time[11:16]}", name if kind == "job" else kind, f"{percent:.0f}%".rjust(6), note)
        for _, kind, name, time, _, _, percent, _, _, note in timetable(route)
    )
    print_table(("  time", "stop", "charge", ""), rows, text_columns=4)
    if route.steps:
        for step in route.steps:
            say(f"    {step.instruction}")
    say("")
