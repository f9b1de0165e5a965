"""What trips tell of the weather, and of each vehicle's load, battery and standing power."""
