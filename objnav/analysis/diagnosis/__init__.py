"""Explains each episode of a run from what its agent saw. docs/reference/diagnosis.md has the rules."""
