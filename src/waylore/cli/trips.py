"""`waylore trips`."""

from typing import TYPE_CHECKING

from waylore.cli.options import AsJson, Db, VehicleId, open_fleet
from waylore.cli.output import kilo, print_json_list, print_table, warn

if TYPE_CHECKING:
    from waylore.fleet.results import TripInfo


def command(db: Db, vehicle: VehicleId = None, as_json: AsJson = False) -> None:
    """List the stored trips."""
    with open_fleet(db) as fleet:
        trips = fleet.iter_trips(vehicle=vehicle)
        if as_json:
            print_json_list("trips", trips)
        else:
            print_table(
                ("id", "vehicle", "trip", "start", "samples", "km", "kWh"), map(_row, trips), text_columns=4
            )


def _row(trip: "TripInfo") -> tuple[str, ...]:
    if trip.fault:
        warn(f"Trip {trip.id} teaches nothing now: {trip.fault}")
    figures = f"{trip.samples:,}", kilo(trip.length_m), kilo(trip.energy_wh)
    return str(trip.id), trip.vehicle, trip.trip, trip.start, *figures
