"""One module per map format."""
