"""`waylore survey`."""

from waylore.cli import options
from waylore.cli.options import open_fleet
from waylore.cli.output import counted, kilo, minutes, print_json, print_table, say
from waylore.cli.requests import takes
from waylore.routing.request import SurveyRequest


@takes(SurveyRequest)
def command(
    db: options.Db, request: SurveyRequest, out: options.TrackFile = None, as_json: options.AsJson = False
) -> None:
    """List the test drives that would prove a trip's best route."""
    with open_fleet(db) as fleet:
        result = fleet.survey(**vars(request))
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
