"""Road classes: their names in maps, and the speeds and lanes that stand in for missing ones."""

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Bools, Ints
from waylore.roads.network import ROAD_CLASSES

DEFAULT_CLASS = ROAD_CLASSES.index("unclassified")
CLASS_SPEED_KPH = np.array([110.0, 80.0, 60.0, 50.0, 50.0, 40.0, 30.0, 10.0, 15.0])
LINK_SPEED_KPH = np.minimum(CLASS_SPEED_KPH, [60.0, 50.0, 40.0, 40.0, 30.0, 30.0, 30.0, 30.0, 30.0])
CLASS_LANES = np.array([2, 1, 1, 1, 1, 1, 1, 1, 1])

CLASS_OF_HIGHWAY = {
    **{name: index for index, name in enumerate(ROAD_CLASSES)},
    **{f"{name}_link": index for index, name in enumerate(ROAD_CLASSES[:5])},
    "road": DEFAULT_CLASS,
}
"""The values of OpenStreetMap's `highway` tag that cars drive on."""


SPECIAL_ROADS = frozenset(("track", "busway", "escape", "raceway"))
"""Wide enough for a car, but not meant for its through routes."""
NOT_ROADS = (
    SPECIAL_ROADS
    | {"footway", "path", "pedestrian", "steps", "cycleway", "bridleway", "corridor", "elevator", "platform"}
    | {"bus_guideway", "construction", "proposed", "abandoned"}
)
"""For formats in which a line without a known `highway` counts as a road."""


def classify(highway: ArrayLike) -> tuple[Ints, Bools]:
    """The class of each name, and whether it is a slip road. An unknown name counts as unclassified."""
    spellings, which = np.unique(np.asarray(highway, dtype=np.str_), return_inverse=True)
    names = [spelling.strip().lower().replace(" ", "_") for spelling in spellings]
    road_class = np.array([CLASS_OF_HIGHWAY.get(name, DEFAULT_CLASS) for name in names], dtype=np.int64)
    return road_class[which], np.array([name.endswith("_link") for name in names], dtype=np.bool_)[which]
