"""Replays the actions of a run's records."""
