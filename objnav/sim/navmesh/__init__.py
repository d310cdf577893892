"""Navmeshes: reading their files, walking on them, and planning over them."""
