"""What follows from where a map lies: its time zone, and the side of the road that is driven on."""

import dataclasses
from importlib import resources

import numpy as np

from waylore.roads.network import Network

_LEFT_HAND_TRAFFIC = (
    "CY GB GG IE IM JE MT "  # Europe
    "BD BN BT CC CX HK ID IN JP LK MO MV MY NP PK SG TH TL "  # Asia
    "BW KE LS MU MW MZ NA SC SH SZ TZ UG ZA ZM ZW "  # Africa
    "AU CK FJ KI NF NR NU NZ PG PN SB TK TO TV WS "  # Oceania
    "AG AI BB BM BS DM FK GD GS GY JM KN KY LC MS SR TC TT VC VG VI"  # The Americas
)
"""ISO 3166 codes."""


def zone_of(network: Network) -> str:
    """The IANA time zone of the node in the middle of the map. The middle itself may lie at sea."""
    from tzfpy import get_tz

    node = np.argmin(np.hypot(network.lat - np.median(network.lat), network.lon - np.median(network.lon)))
    return get_tz(float(network.lon[node]), float(network.lat[node])) or "UTC"


def drives_left_in(zone: str) -> bool:
    """Whether traffic keeps left in the country of that time zone."""
    table = resources.files("tzdata.zoneinfo").joinpath("zone.tab").read_text("utf-8")
    rows = (line.split("\t") for line in table.splitlines())
    return any(row[2:3] == [zone] and row[0] in _LEFT_HAND_TRAFFIC.split() for row in rows)


def with_driving_side(network: Network) -> Network:
    """The network, driven on the left if it says so itself or lies where traffic keeps left."""
    if network.drives_left or not network.has_positions:
        return network
    return dataclasses.replace(network, drives_left=drives_left_in(zone_of(network)))
