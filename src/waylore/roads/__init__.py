"""The road network, its readers, elevation and snapping."""
