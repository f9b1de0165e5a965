"""A belief with effects that all items share, and an offset for each item."""
