"""Runs whose loop is someone else's: the user's own, Gymnasium's, or a model's through MCP."""
