"""One simulator, and the episode in progress. All of it runs on the simulator's thread."""
