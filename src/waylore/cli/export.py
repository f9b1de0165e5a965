"""`waylore export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from waylore.cli import options
from waylore.cli.options import open_fleet
from waylore.cli.output import counted, print_json, say
from waylore.cli.requests import takes
from waylore.routing.request import TripOptions


@takes(TripOptions)
def command(
    db: options.Db,
    out: Annotated[Path, Option(metavar="FILE", help="A .csv or .geojson file to write.")],
    request: TripOptions,
    driven_only: Annotated[
        bool, Option("--driven-only", help="Leave out edges that no trip has used.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Write what has been learned about each edge."""
    with open_fleet(db) as fleet:
        n_edges = fleet.export(out, driven_only=driven_only, **vars(request))
    if as_json:
        print_json({"edges": n_edges, "file": str(out)})
    else:
        say(f"Wrote {counted(n_edges, 'edge')} to {out}.")
