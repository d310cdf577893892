"""Finds the episodes of a split that cannot be won or are trivial, without running an agent."""
