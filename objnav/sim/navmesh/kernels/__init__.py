"""The compiled half of `Navmesh`.

Habitat works in float32, and which side of a wall a body lies on can depend on the last bit. So these
kernels keep to float32, and the order of their sums and products is deliberate.
"""
