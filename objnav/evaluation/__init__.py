"""Scoring an agent over many episodes, the run folder that holds the result, and verifying it."""
