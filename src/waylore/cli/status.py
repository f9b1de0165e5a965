"""`waylore status`."""

from waylore.cli.options import AsJson, Db, open_fleet
from waylore.cli.output import counted, print_json, say


def command(db: Db, as_json: AsJson = False) -> None:
    """Show what a store holds."""
    with open_fleet(db) as fleet:
        status = fleet.status()
    if as_json:
        print_json(status)
        return
    lines = {
        "Store": fleet.label,
        "Map": f"{status.map}, {counted(status.edges, 'edge')}{'' if status.has_heights else ', flat'}",
        "Time zone": status.timezone,
        "Model": status.model,
        "Vehicles": f"{status.vehicles:,} (default type: {status.default_vehicle})",
        "Trips": f"{status.trips:,} ({status.distance_km:,.1f} km, {counted(status.samples, 'sample')})",
        "Unmatched": status.trips_unmatched and f"{counted(status.trips_unmatched, 'trip')} of no use now",
        "Period": status.trips and f"{status.first_trip} to {status.last_trip}",
        "Driven": f"{counted(status.edges_driven, 'edge')} ({status.edges_driven / status.edges:.0%})",
        "Stations": f"{status.stations:,} ({counted(status.charging_reports, 'reported stop')})",
    }
    for name, text in lines.items():
        if text:
            say(f"{name:<10} {text}")
