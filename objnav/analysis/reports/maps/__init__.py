"""Top-down maps of episodes."""
