"""`waylore survey`."""

from typing import Annotated

from typer import Option

from waylore.cli import options
from waylore.cli.options import open_fleet, parse_point, parse_time
from waylore.cli.output import counted, kilo, minutes, print_json, print_table, say


def command(
    db: options.Db,
    origin: options.Origin,
    destination: Annotated[str, Option("--to", metavar="LAT,LON", help="Where it ends.")],
    confidence: Annotated[
        float, Option(metavar="P", help="How sure to be that an untried edge is no cheaper than assumed.")
    ] = 0.95,
    vehicle: options.VehicleId = None,
    payload_kg: options.PayloadKg = None,
    temperature_c: options.TemperatureC = None,
    departure: options.Departure = None,
    out: options.TrackFile = None,
    as_json: options.AsJson = False,
) -> None:
    """List the test drives that would prove a trip's best route."""
    with open_fleet(db) as fleet:
        result = fleet.survey(
            parse_point(origin, "--from"),
            parse_point(destination, "--to"),
            confidence=confidence,
            vehicle=vehicle,
            payload_kg=payload_kg,
            temperature_c=temperature_c,
            departure=parse_time(departure, "--departure"),
        )
        if out is not None:
            fleet.write_tracks(result, out)
    if as_json:
        print_json(result)
        return
    rows = (
        (
            str(n),
            kilo(d.length_m),
            minutes(d.duration_s),
            kilo(d.energy_wh),
            kilo(d.extra_wh),
            str(d.critical_edges),
        )
        for n, d in enumerate(result.drives, 1)
    )
    print_table(("drive", "km", "min", "kWh", "extra kWh", "edges to confirm"), rows)
    say(
        f"Drive 1 is the best known route. Proving it takes {counted(len(result.drives), 'drive')} and "
        f"{kilo(result.energy_wh)} kWh, which is {kilo(result.extra_wh)} kWh more than driving it each time."
    )
