"""`waylore stations`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from waylore.cli.options import AsJson, Chargers, Db, open_fleet
from waylore.cli.output import counted, minutes, print_json, print_table, warn
from waylore.errors import InputError

if TYPE_CHECKING:
    from waylore.fleet.fleet import Fleet

_SKIPPED_SHOWN = 5


def command(
    db: Db,
    chargers: Chargers = None,
    from_map: Annotated[bool, Option("--from-map", help="Go back to the map's own stations.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the charging stations, or replace them."""
    if from_map and chargers is not None:
        raise InputError("Give either --chargers or --from-map, but not both.")
    with open_fleet(db) as fleet:
        if from_map or chargers is not None:
            fleet.set_stations(chargers)
        stations = fleet.stations()
        warn_of_skipped(fleet)
    if as_json:
        print_json({"stations": stations})
        return
    rows = (
        (
            each.id,
            each.name,
            f"{each.lat:.5f},{each.lon:.5f}",
            "" if each.power_kw is None else f"{each.power_kw:g}",
            f"{each.expected_power_kw:.1f}",
            minutes(each.expected_queue_s),
            str(each.reports),
        )
        for each in stations
    )
    print_table(
        ("station", "name", "place", "rated kW", "expected kW", "queue min", "reports"), rows, text_columns=3
    )


def warn_of_skipped(fleet: "Fleet") -> None:
    if skipped := fleet.skipped_stations():
        some = ", ".join(station.id for station in skipped[:_SKIPPED_SHOWN])
        warn(f"Left out {counted(len(skipped), 'station')} too far from any connected road, such as: {some}")
