"""The agent's own process, and the messages that create the agent there."""
