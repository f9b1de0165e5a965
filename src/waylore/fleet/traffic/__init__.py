"""Closures and live speeds: as users give them, on the map's edges, and in the store."""
