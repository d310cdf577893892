"""Furnished homes and their episodes, made from a seed.

A reviewer builds the scenes again and needs a run's hashes, so every byte must come out alike on any machine.
Hence there is no BLAS, no vectorised sine, no numpy generator and no compressor here.
"""
