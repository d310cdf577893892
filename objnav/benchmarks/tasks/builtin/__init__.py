"""The tasks that come with objnav."""
