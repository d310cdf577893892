"""Generates furnished homes and their episodes from a seed.

A reviewer rebuilds the scenes and must get the hashes in a run, so every byte must be the same on any
machine. This package therefore uses no BLAS, vectorised sine, numpy generator or compressor.
"""
