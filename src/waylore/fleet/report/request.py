"""What a report may be asked."""

from dataclasses import dataclass

from waylore.options import Options, option, same_as
from waylore.routing.request import ReachRequest, TripOptions


@dataclass(frozen=True, kw_only=True)
class ReportRequest(Options):
    """The electric vehicle that is to do the days of those whose logs have no energy."""

    type: str | None = option(
        None, "The electric vehicle to try. Default: the store's usual type.", metavar="PRESET_OR_TOML"
    )
    battery_kwh: float | None = option(
        None, "Its usable battery, if that is not its type's.", metavar="KWH", between=(0.1, 5000)
    )
    payload_kg: float | None = same_as(TripOptions, "payload_kg")
    temperature_c: float | None = option(
        None, "The outside temperature. Default: that of each day.", metavar="C", between=(-70, 70)
    )
    reserve_percent: float = same_as(ReachRequest, "reserve_percent")
