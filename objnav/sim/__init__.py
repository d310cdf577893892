"""The simulators, their scenes and navmeshes, and the episode in progress."""
