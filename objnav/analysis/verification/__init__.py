"""Checking a run by replaying it."""
