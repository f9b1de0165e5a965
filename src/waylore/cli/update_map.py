"""`waylore update-map`."""

from waylore.cli.init import describe_import, silence_import
from waylore.cli.options import AsJson, Db, Elevation, ElevationUnit, Flat, Map, Workers, open_fleet
from waylore.cli.output import counted, print_json, say, warn


def command(
    db: Db,
    map: Map,
    elevation: Elevation = None,
    elevation_unit: ElevationUnit = None,
    flat: Flat = False,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Move to a newer map and relearn the stored trips."""
    silence_import()
    with open_fleet(db) as fleet:
        status = fleet.update_map(
            map, elevation=elevation or (), elevation_unit=elevation_unit, flat=flat, workers=workers
        )
        describe_import(fleet)
    if status.trips_unmatched:
        warn(
            f"This map does not fit {counted(status.trips_unmatched, 'stored trip')}; "
            "`waylore trips` says why. They are kept, and count again on a map that fits."
        )
    if as_json:
        print_json(status)
    else:
        relearned = counted(status.trips - status.trips_unmatched, "trip")
        say(f"Moved to {status.map}, with {counted(status.edges, 'edge')}, and relearned {relearned}.")
