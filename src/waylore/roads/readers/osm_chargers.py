"""What OpenStreetMap's tags say about a charging station."""

import math
import re

from waylore.roads.readers.osm_access import CAR_MODES, Permission, Tags, read_rules, word
from waylore.roads.readers.osm_values import parse_power_kw

_NOT_PUBLIC = frozenset(("no", "private", "employees", "staff", "permit", "residents", "delivery"))
_CAR_SOCKETS = ("type1", "type2", "type3", "chademo", "tesla", "nacs", "mcs", "ccs", "gb_", "chaoji")
_BICYCLE_SOCKETS = ("bosch", "shimano", "yamaha", "xlr", "ropd", "rosenberger", "energybus", "usb", "bike")
_TWO_WHEELERS = ("bicycle", "scooter", "kick_scooter", "moped", "motorcycle")
_POWER_KEY = re.compile(r"(socket:.+|charging_station):output|output|maxpower")


def _is_meant_for(tags: Tags, modes: tuple[str, ...]) -> bool:
    return any(word(tags, mode) in ("yes", "designated") for mode in modes)


def charges_cars(tags: Tags) -> bool:
    """Whether anybody may charge a car there. `motorcar=yes` tells what fits, not who is let in."""
    if any(set(word(tags, key).split(";")) <= _NOT_PUBLIC for key in ("access", "motorcar")):
        return False
    if read_rules(tags).car == Permission.CLOSED:
        return False
    sockets = [key[7:] for key in tags if key.startswith("socket:") and word(tags, key) not in ("no", "0")]
    if sockets and all(socket.startswith(_BICYCLE_SOCKETS) for socket in sockets):
        return False
    is_for_cars = _is_meant_for(tags, CAR_MODES) or any(name.startswith(_CAR_SOCKETS) for name in sockets)
    return is_for_cars or not _is_meant_for(tags, _TWO_WHEELERS)


def charging_power_kw(tags: Tags) -> float:
    """The strongest socket's power, or NaN."""
    powers = (parse_power_kw(value) for key, value in tags.items() if _POWER_KEY.fullmatch(key))
    return max((power for power in powers if power > 0), default=math.nan)
