"""Charge along a route, stations, and plans with stops."""
