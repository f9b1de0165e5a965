"""`waylore route`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from waylore.charging.constraints import NotEnoughCharge
from waylore.cli import options
from waylore.cli.options import open_fleet
from waylore.cli.output import assumed_text, kilo, minutes, print_json, print_table, say
from waylore.cli.requests import takes
from waylore.routing.request import RouteRequest

if TYPE_CHECKING:
    from waylore.fleet.results import RouteResult

_FAR_FROM_ROAD_M = 100


@takes(RouteRequest)
def command(
    db: options.Db,
    request: RouteRequest,
    out: options.TrackFile = None,
    seed: options.Seed = None,
    as_json: options.AsJson = False,
) -> None:
    """Plan a route, with charging stops if the battery needs them."""
    with open_fleet(db, seed) as fleet:
        try:
            result = fleet.answer(request if out is None else replace(request, profile=True, steps=True))
        except NotEnoughCharge as error:
            if charger := error.nearest_charger:
                way = f"--to {charger.lat:.5f},{charger.lon:.5f} --objective energy --no-explore --steps"
                error.args = (f"{error} For the way to the likeliest charger, give {way} and no charge.",)
            raise
        if out is not None:
            fleet.write_tracks(result, out)
    unasked: dict[str, Any] = {name: None for name in ("profile", "steps") if not getattr(request, name)}
    result = replace(result, **unasked)
    if as_json:
        print_json(result)
    else:
        _describe(result, request)


def _describe(route: "RouteResult", request: RouteRequest) -> None:
    say(
        f"{kilo(route.energy_wh)} kWh (90% between {kilo(route.low_wh)} and {kilo(route.high_wh)}), "
        f"{kilo(route.length_m, 1)} km, {minutes(route.duration_s)} min"
    )
    fastest = route.fastest
    if fastest.duration_s < route.duration_s:
        say(f"The fastest route takes {minutes(fastest.duration_s)} min and {kilo(fastest.energy_wh)} kWh")
    else:
        say("This is also the fastest route")
    say(assumed_text(route.assumed, request.vehicle))
    for number, point in enumerate(route.waypoints, 1):
        if point.distance_m > _FAR_FROM_ROAD_M:
            say(
                f"Place {number} is {point.distance_m:.0f} m from the road at {point.lat:.5f},{point.lon:.5f}"
            )
    for number, leg in enumerate(route.legs if len(route.legs) > 1 else (), 1):
        charge = "" if leg.arrival_soc_percent is None else f", arriving with {leg.arrival_soc_percent:.1f}%"
        figures = f"{kilo(leg.energy_wh)} kWh, {kilo(leg.length_m, 1)} km, {minutes(leg.duration_s)} min"
        say(f"Leg {number}: {figures}{charge}")
    for stop in route.stops:
        say(
            f"Charge at {stop.name or stop.station} after {kilo(stop.distance_m, 1)} km: from "
            f"{int(stop.arrival_soc_percent)}% to {stop.target_percent}% in "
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
    if route.steps:
        say("")
        print_table(
            ("Directions", "Then drive"),
            ((step.instruction, _distance(step.length_m)) for step in route.steps),
        )


def _distance(length_m: float) -> str:
    if not length_m:
        return ""
    return f"{max(round(length_m, -1), 10):.0f} m" if length_m < 995 else f"{kilo(length_m, 1)} km"
