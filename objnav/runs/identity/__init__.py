"""Checks whether two commands ran the same method, by its code, its files and its arguments."""
