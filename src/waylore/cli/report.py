"""`waylore report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from waylore.cli import options
from waylore.cli.options import open_fleet
from waylore.cli.output import counted, print_json, say
from waylore.cli.requests import takes
from waylore.fleet.report.request import ReportRequest


@takes(ReportRequest)
def command(
    db: options.Db,
    request: ReportRequest,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="An .html or .json file. Without --json: report.html.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Report on past predictions, each vehicle and battery, and what electric vehicles could do."""
    out = out or (None if as_json else Path("report.html"))
    with open_fleet(db) as fleet:
        report = fleet.report(**vars(request))
        if out is not None:
            fleet.write_report(report, out)
    if as_json:
        print_json(report)
        return
    say(f"Wrote {out}, on {counted(report.trips, 'trip')} and {report.distance_km:,.0f} km.")
    for month in report.months[-1:]:
        errors = (("energy", month.energy_error), ("travel time", month.time_error))
        if known := [f"{error:.1%} for {name}" for name, error in errors if error is not None]:
            say(f"In {month.month}, the error of the predictions was {' and '.join(known)}.")
    if electric := report.electrification:
        say(
            f"Of {counted(electric.vehicle_days, 'vehicle-day')} without energy, "
            f"{electric.share_fitting:.1%} would fit one charge of {electric.battery_kwh:g} kWh. For 95%, "
            f"{electric.battery_needed_kwh:g} kWh are needed."
        )
