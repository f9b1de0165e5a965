"""The mountain map on which batteries are tried."""

from waylore.roads.read import read_network


def read_andorra(data):
    return read_network(data / "osm/andorra.osm.pbf", elevation=sorted(data.glob("elevation/N42E001*")))
