"""Talking to a server. Nothing here imports a simulator or the server."""
