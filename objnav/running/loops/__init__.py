"""Runs in which other code controls the loop: the user's script, Gymnasium, or a model through MCP."""
