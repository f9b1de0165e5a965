"""`waylore reach`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from waylore.cli import options
from waylore.cli.options import open_fleet
from waylore.cli.output import assumed_text, kilo, print_json, say
from waylore.cli.requests import takes
from waylore.routing.request import ReachRequest


@takes(ReachRequest)
def command(
    db: options.Db,
    request: ReachRequest,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the area as .geojson.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Find where a vehicle can get to on its charge, as GeoJSON."""
    with open_fleet(db) as fleet:
        result = fleet.reach(**vars(request))
        if out is not None:
            fleet.write_reach(result, out)
    if as_json:
        print_json(result)
        return
    figures = result.features[0]["properties"]
    say(
        f"With {request.confidence:.0%} confidence it reaches {kilo(figures['road_length_m'])} km of road"
        f"{' and gets back' * request.round_trip}, up to {kilo(figures['farthest_m'])} km away."
    )
    say(assumed_text(result.assumed, request.vehicle))
    if out is None:
        say("Add --out FILE.geojson or --json for the area.")
