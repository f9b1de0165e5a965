"""`waylore report-charging`."""

from datetime import UTC, datetime
from typing import Annotated

from typer import Argument, Option

from waylore.cli.options import AsJson, Db, open_fleet, parse_time
from waylore.cli.output import print_json, say


def command(
    db: Db,
    station: Annotated[str, Argument(metavar="STATION", help="Its id, as `stations` lists it.")],
    queue_s: Annotated[float | None, Option(metavar="S", help="The wait for a free charger.")] = None,
    energy_kwh: Annotated[float | None, Option(metavar="KWH", help="The energy charged.")] = None,
    charge_s: Annotated[float | None, Option(metavar="S", help="How long that took.")] = None,
    power_kw: Annotated[float | None, Option(metavar="KW", help="Or else the mean power.")] = None,
    arrival_soc_percent: Annotated[float | None, Option(metavar="N", help="The charge on arrival.")] = None,
    departure_soc_percent: Annotated[
        float | None, Option(metavar="N", help="The charge on leaving, which tells the battery's size.")
    ] = None,
    vehicle: Annotated[str, Option(metavar="ID", help="The vehicle that stopped.")] = "default",
    time: Annotated[
        str | None, Option("--time", metavar="TIME", help="The arrival, as ISO 8601. Default: now.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Learn a station's queue and power from one stop."""
    from waylore.fleet.requests import ChargingReport

    report = ChargingReport(
        station,
        queue_s=queue_s,
        energy_kwh=energy_kwh,
        charge_s=charge_s,
        power_kw=power_kw,
        arrival_soc_percent=arrival_soc_percent,
        departure_soc_percent=departure_soc_percent,
        vehicle=vehicle,
        time=parse_time(time, "--time") or datetime.now(UTC),
    )
    with open_fleet(db) as fleet:
        result = fleet.report_charging([report])
    if as_json:
        print_json(result)
    else:
        say("Stored the report." if result.stored else "That stop was reported before.")
