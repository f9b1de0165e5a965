"""The fleet report: past predictions, each vehicle, and what electric vehicles could do."""
