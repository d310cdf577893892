"""Finds the goal in a view, whether it is a category, a description or a photograph."""
