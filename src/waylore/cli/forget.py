"""`waylore forget`."""

from typing import Annotated

from typer import Option

from waylore.cli.options import AsJson, Db, open_fleet, parse_time
from waylore.cli.output import counted, print_json, say


def command(
    db: Db,
    vehicle: Annotated[str | None, Option(metavar="ID", help="Alone: this vehicle and all it drove.")] = None,
    trip: Annotated[str | None, Option(metavar="LABEL", help="One trip, by its label in the log.")] = None,
    trip_id: Annotated[
        int | None, Option("--id", metavar="N", help="One trip, by its id in `trips`.")
    ] = None,
    before: Annotated[
        str | None, Option(metavar="DATE", help="All trips and charging reports that began earlier.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Erase a trip, a vehicle or all older trips for good, and unlearn it."""
    with open_fleet(db) as fleet:
        result = fleet.forget(
            vehicle=vehicle, trip=trip, trip_id=trip_id, before=parse_time(before, "--before")
        )
    if as_json:
        print_json(result)
    else:
        say(
            f"Erased {counted(result.trips, 'trip')}, {counted(result.samples, 'sample')} and "
            f"{counted(result.charging_reports, 'charging report')}."
        )
