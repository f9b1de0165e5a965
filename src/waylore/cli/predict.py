"""`waylore predict`."""

from waylore.cli.options import AsJson, Db, Logs, LogVehicle, Mapping, open_fleet
from waylore.cli.output import counted, kilo, minutes, print_json, print_table, say, warn_of_rejections


def command(
    db: Db, logs: Logs, mapping: Mapping = None, vehicle: LogVehicle = None, as_json: AsJson = False
) -> None:
    """Predict each logged trip's energy, charge and time, without learning from it."""
    with open_fleet(db) as fleet:
        result = fleet.predict(logs, mapping=mapping, vehicle=vehicle)
    warn_of_rejections(result.rejections)
    if as_json:
        print_json(result)
        return
    rows = (
        (
            *(t.vehicle, t.trip, *map(kilo, (t.length_m, t.energy_wh, t.low_wh, t.high_wh, t.measured_wh))),
            *(f"{t.used_percent:.1f}", minutes(t.duration_s)),
        )
        for t in result.trips
    )
    print_table(
        ("vehicle", "trip", "km", "kWh", "low", "high", "measured", "% used", "min"), rows, text_columns=2
    )
    if result.error is not None:
        measured = counted(sum(trip.measured_wh is not None for trip in result.trips), "measured trip")
        say(f"Over {measured}: error {result.error:.1%}; {result.coverage:.0%} lie in their 90% interval.")
