"""`waylore forget`."""

from typing import Annotated

from typer import Option

from waylore.cli.options import AsJson, Db, open_fleet
from waylore.cli.output import counted, print_json, say


def command(
    db: Db,
    vehicle: Annotated[str | None, Option(metavar="ID", help="Alone: this vehicle and all it drove.")] = None,
    trip: Annotated[str | None, Option(metavar="LABEL", help="One trip, by its label in the log.")] = None,
    trip_id: Annotated[
        int | None, Option("--id", metavar="N", help="One trip, by its id in `trips`.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Erase a trip or a vehicle for good, and unlearn it."""
    with open_fleet(db) as fleet:
        result = fleet.forget(vehicle=vehicle, trip=trip, trip_id=trip_id)
    if as_json:
        print_json(result)
    else:
        say(
            f"Erased {counted(result.trips, 'trip')}, {counted(result.samples, 'sample')} and "
            f"{counted(result.charging_reports, 'charging report')}."
        )
