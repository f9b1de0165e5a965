"""What OpenStreetMap's tags say about a charging station."""

import math
import re

from waylore.roads.build import MAX_NAME_CHARACTERS, Charger
from waylore.roads.readers.osm_access import CAR_MODES, Permission, Tags, read_rules, word
from waylore.roads.readers.osm_values import parse_power_kw

CHARGER_TAG = ("amenity", "charging_station")

_NOT_PUBLIC = frozenset(("no", "private", "employees", "staff", "permit", "residents", "delivery"))
_CAR_SOCKETS = ("type1", "type2", "type3", "chademo", "tesla", "nacs", "mcs", "ccs", "gb_", "chaoji")
_BICYCLE_SOCKETS = ("bosch", "shimano", "yamaha", "xlr", "ropd", "rosenberger", "energybus", "usb", "bike")
_TWO_WHEELERS = ("bicycle", "scooter", "kick_scooter", "moped", "motorcycle")
_POWER_KEY = re.compile(r"(socket:.+|charging_station):output|output|maxpower")


def _is_meant_for(tags: Tags, modes: tuple[str, ...]) -> bool:
    return any(word(tags, mode) in ("yes", "designated") for mode in modes)


def _charges_cars(tags: Tags) -> bool:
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


def map_charger(label: str, tags: Tags, lat: float = math.nan, lon: float = math.nan) -> Charger | None:
    """The station with its strongest socket's power, if these tags are those of one for cars."""
    if CHARGER_TAG not in tags.items() or not _charges_cars(tags):
        return None
    powers = (parse_power_kw(value) for key, value in tags.items() if _POWER_KEY.fullmatch(key))
    power_kw = max((power for power in powers if power > 0), default=math.nan)
    return Charger(
        label[:MAX_NAME_CHARACTERS], lat, lon, power_kw, tags.get("name", "")[:MAX_NAME_CHARACTERS]
    )
