"""Telling whether two commands ran the same method: its code, its files and its arguments."""
