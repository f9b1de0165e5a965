"""A learner on a road network."""
