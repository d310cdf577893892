"""Scoring an agent over many episodes, on workers that may fail."""
