"""Environments, simulation, the runner and its report."""
