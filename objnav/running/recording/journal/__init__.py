"""Reads the journals that the hook writes, and divides them into plays."""
