"""What is known about the items' costs."""
