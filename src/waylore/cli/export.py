"""`waylore export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from waylore.cli import options
from waylore.cli.options import open_fleet, parse_time
from waylore.cli.output import counted, print_json, say


def command(
    db: options.Db,
    out: Annotated[Path, Option(metavar="FILE", help="A .csv or .geojson file to write.")],
    driven_only: Annotated[
        bool, Option("--driven-only", help="Leave out edges that no trip has used.")
    ] = False,
    vehicle: options.VehicleId = None,
    payload_kg: options.PayloadKg = None,
    temperature_c: options.TemperatureC = None,
    departure: options.Departure = None,
    as_json: options.AsJson = False,
) -> None:
    """Write what has been learned about each edge."""
    with open_fleet(db) as fleet:
        n_edges = fleet.export(
            out,
            driven_only=driven_only,
            vehicle=vehicle,
            payload_kg=payload_kg,
            temperature_c=temperature_c,
            departure=parse_time(departure, "--departure"),
        )
    if as_json:
        print_json({"edges": n_edges, "file": str(out)})
    else:
        say(f"Wrote {counted(n_edges, 'edge')} to {out}.")
