"""PointNav, as an example of an objnav plug-in."""
