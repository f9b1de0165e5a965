"""From a belief to a decision."""
