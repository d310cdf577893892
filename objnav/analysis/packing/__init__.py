"""Turns a verified run into a pack."""
