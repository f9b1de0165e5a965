"""Compiled path searches over flat arrays."""
