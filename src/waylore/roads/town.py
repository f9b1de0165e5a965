"""The town that ships with the package, for demos and examples."""

from importlib import resources

from waylore.roads.network import Network
from waylore.roads.packing import unpack_network

TOWN_NAME = "Downtown Denver"
ATTRIBUTION = (
    "Roads © OpenStreetMap contributors (ODbL); heights from the U.S. Geological Survey; "
    "prepared for NREL's RouteE Compass."
)


def demo_town() -> Network:
    """Downtown Denver, with heights, signals and street names."""
    return unpack_network((resources.files("waylore.roads") / "town_data" / "denver.waylore").read_bytes())
