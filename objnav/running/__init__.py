"""The ways to produce a run: `eval`, a loop of your own, and `record`."""
