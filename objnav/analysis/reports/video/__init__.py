"""Pictures and videos of episodes, rendered from their recorded actions."""
