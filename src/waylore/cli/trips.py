"""`waylore trips`."""

from waylore.cli.options import AsJson, Db, VehicleId, open_fleet
from waylore.cli.output import kilo, print_json, print_table, warn


def command(db: Db, vehicle: VehicleId = None, as_json: AsJson = False) -> None:
    """List the stored trips."""
    with open_fleet(db) as fleet:
        trips = fleet.trips(vehicle=vehicle)
    if as_json:
        print_json({"trips": trips})
        return
    rows = (
        (str(t.id), t.vehicle, t.trip, t.start, f"{t.samples:,}", kilo(t.length_m), kilo(t.energy_wh))
        for t in trips
    )
    print_table(("id", "vehicle", "trip", "start", "samples", "km", "kWh"), rows, text_columns=4)
    for trip in trips:
        if trip.fault:
            warn(f"Trip {trip.id} teaches nothing now: {trip.fault}")
