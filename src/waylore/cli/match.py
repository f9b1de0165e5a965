"""`waylore match`."""

from typing import Annotated, Any

from typer import Option

from waylore.cli.options import AsJson, Elevation, Logs, Map, Mapping
from waylore.cli.output import kilo, print_json, print_table, warn_of_rejections


def _row(trip: dict[str, Any]) -> tuple[str, ...]:
    totals_wh = [stretch["energy_wh"] for stretch in trip["stretches"] if stretch["energy_wh"] is not None]
    energy_wh = sum(totals_wh) if totals_wh else None
    figures = kilo(trip["length_m"]), f"{trip['matched_share']:.0%}", trip["pieces"], len(trip["edges"])
    return trip["vehicle"], trip["trip"], *map(str, figures), kilo(energy_wh)


def command(
    map: Map,
    logs: Logs,
    mapping: Mapping = None,
    elevation: Elevation = None,
    vehicle: Annotated[str, Option(metavar="PRESET_OR_TOML", help="Gives mass and battery size.")] = "van",
    as_json: AsJson = False,
) -> None:
    """Lay logged trips onto a map's roads, without a store. With --json, the result is GeoJSON."""
    from waylore.energy.vehicle import Vehicle
    from waylore.fleet.account import rejection_of
    from waylore.fleet.logs import log_files, log_options, read_drives
    from waylore.fleet.results import Rejection
    from waylore.roads.read import read_network
    from waylore.telemetry.features import trip_feature
    from waylore.telemetry.matcher import Matcher
    from waylore.telemetry.trip import RejectedTrip, TripRejected

    files, options = log_files(logs), log_options(mapping, None, None, None)
    driven, matcher = Vehicle.load(vehicle), Matcher(read_network(map, elevation=elevation or ()))
    found, rejections = [], []
    for file, trip in read_drives(files, options):
        if isinstance(trip, RejectedTrip):
            rejections.append(rejection_of(file, trip))
            continue
        try:
            found.append(trip_feature(trip, matcher, driven))
        except TripRejected as error:
            rejections.append(Rejection(file, trip.vehicle, trip.label, str(error), str(error.cause)))
    warn_of_rejections(rejections)
    if as_json:
        print_json({"type": "FeatureCollection", "features": found, "rejections": rejections})
    else:
        header = ("vehicle", "trip", "km", "on roads", "pieces", "edges", "kWh")
        print_table(header, (_row(feature["properties"]) for feature in found), text_columns=2)
