"""The environment as a set of nodes and a panel. All of it runs on the simulator's thread."""
