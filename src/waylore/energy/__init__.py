"""Vehicles, their physics, and the features of edges."""
