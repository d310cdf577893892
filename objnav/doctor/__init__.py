"""Finds out whether this machine can run the benchmark, and if not, why."""
