"""A manoeuvre in plain English."""

import functools

_COMPASS = ("north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest")
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
_TURNS = {"straight": "go straight", "uturn": "make a U-turn"} | {
    f"{grade}{side}": f"{verb} {side}"
    for grade, verb in (("slight ", "bear"), ("", "turn"), ("sharp ", "turn sharp"))
    for side in ("left", "right")
}
_SENTENCES = {
    "depart": "head {compass}{on}",
    "turn": "{turn}{onto}",
    "continue": "{turn}{to_stay_on}",
    "new name": "continue{onto}",
    "end of road": "at the end of the road, {turn}{onto}",
    "fork": "keep {side} at the fork{onto}",
    "merge": "merge {side}{onto}",
    "on ramp": "take the ramp on the {side}{onto}",
    "off ramp": "take the exit on the {side}{onto}",
    "roundabout": "at the roundabout, take {exit}{onto}",
    "enter roundabout": "enter the roundabout",
    "exit roundabout": "leave the roundabout{onto}",
    "board": "take the ferry{called}",
    "notification": "leave the ferry{onto}",
}


def road_label(name: str, ref: str) -> str:
    numbers = ref.replace(";", " / ")
    return f"{name} ({numbers})" if name and numbers else name or numbers


@functools.lru_cache(maxsize=2**14)
def instruction(
    kind: str, modifier: str | None, road: str, bearing_deg: float, exit_number: int | None, is_ferry: bool
) -> str:
    """`road` names what follows the manoeuvre, if it has a name."""
    if is_ferry and kind in ("depart", "notification"):
        kind = "board"
    elif kind == "roundabout" and exit_number is None:
        kind = "enter roundabout"
    number = exit_number or 1
    links = {"on": " on ", "onto": " onto ", "to_stay_on": " to stay on ", "called": " "}
    sentence = _SENTENCES[kind].format(
        **{key: link + road if road else "" for key, link in links.items()},
        compass=_COMPASS[round(bearing_deg / 45) % 8],
        turn=_TURNS.get(modifier or ""),
        side=(modifier or "").rpartition(" ")[2],
        exit=f"the {_ORDINALS[number - 1]} exit" if number <= len(_ORDINALS) else f"exit {number}",
    )
    return sentence[0].upper() + sentence[1:]
