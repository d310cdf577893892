"""Agents written as graphs: the file format, the built-in nodes, the runner and the probe."""
