"""`waylore route`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Option

from waylore.cli import options
from waylore.cli.options import open_fleet, parse_point, parse_time
from waylore.cli.output import kilo, minutes, print_json, say

if TYPE_CHECKING:
    from waylore.fleet.results import RouteResult


def command(
    db: options.Db,
    origin: options.Origin,
    destination: Annotated[str | None, Option("--to", metavar="LAT,LON", help="Where it ends.")] = None,
    via: Annotated[
        list[str] | None, Option(metavar="LAT,LON", help="A stop on the way. Repeat, in order.")
    ] = None,
    round_trip: Annotated[bool, Option("--round-trip", help="Return to the start at the end.")] = False,
    vehicle: options.VehicleId = None,
    payload_kg: options.PayloadKg = None,
    temperature_c: options.TemperatureC = None,
    departure: options.Departure = None,
    objective: Annotated[str, Option(metavar="NAME", help="energy, time or distance.")] = "energy",
    explore: Annotated[bool, Option(help="Try promising roads, to learn about them.")] = True,
    max_extra_percent: Annotated[float, Option(metavar="N", help="The most that exploring may add.")] = 5.0,
    soc_percent: Annotated[float | None, Option(metavar="N", help="The charge at the start.")] = None,
    reserve_percent: Annotated[float, Option(metavar="N", help="The charge never to fall below.")] = 10.0,
    confidence: Annotated[float, Option(metavar="P", help="The least chance of keeping the reserve.")] = 0.95,
    arrival_soc_percent: Annotated[
        float | None, Option(metavar="N", help="The charge wanted at the end.")
    ] = None,
    profile: Annotated[
        bool, Option("--profile", help="Add height and charge by distance to the JSON.")
    ] = False,
    out: options.TrackFile = None,
    seed: options.Seed = None,
    as_json: options.AsJson = False,
) -> None:
    """Plan a route, with charging stops if the battery needs them."""
    start = parse_point(origin, "--from")
    end = None if destination is None else parse_point(destination, "--to")
    with open_fleet(db, seed) as fleet:
        result = fleet.route(
            start,
            end,
            via=[parse_point(place, "--via") for place in via or ()],
            round_trip=round_trip,
            vehicle=vehicle,
            payload_kg=payload_kg,
            temperature_c=temperature_c,
            departure=parse_time(departure, "--departure"),
            objective=objective,
            explore=explore,
            max_extra_percent=max_extra_percent,
            soc_percent=soc_percent,
            reserve_percent=reserve_percent,
            confidence=confidence,
            arrival_soc_percent=arrival_soc_percent,
            profile=profile or out is not None,
        )
        if out is not None:
            fleet.write_tracks(result, out)
    if as_json:
        print_json(result if profile else replace(result, profile=None))
    else:
        _describe(result)


def _describe(route: "RouteResult") -> None:
    say(
        f"{kilo(route.energy_wh)} kWh (90% between {kilo(route.low_wh)} and {kilo(route.high_wh)}), "
        f"{kilo(route.length_m, 1)} km, {minutes(route.duration_s)} min"
    )
    for number, leg in enumerate(route.legs if len(route.legs) > 1 else (), 1):
        charge = "" if leg.arrival_soc_percent is None else f", arriving with {leg.arrival_soc_percent:.1f}%"
        figures = f"{kilo(leg.energy_wh)} kWh, {kilo(leg.length_m, 1)} km, {minutes(leg.duration_s)} min"
        say(f"Leg {number}: {figures}{charge}")
    for stop in route.stops:
        say(
            f"Charge at {stop.name or stop.station} after {kilo(stop.distance_m, 1)} km: from "
            f"{stop.arrival_soc_percent:.1f}% to {stop.departure_soc_percent:.1f}% in "
            f"{minutes(stop.charge_s)} min, after a queue of {minutes(stop.queue_s)} min"
        )
    if route.reserve_probability is not None:
        say(
            f"Arrives with {route.arrival_soc_percent:.1f}% (90% between {route.arrival_low_percent:.1f} and "
            f"{route.arrival_high_percent:.1f}); chance of keeping the reserve: "
            f"{min(route.reserve_probability, 0.999):.1%} or more"
        )
    if route.explored:
        say(
            f"This route explores: it is expected to take {route.extra_wh:+.0f} Wh against the best "
            "known one, which --no-explore gives."
        )
