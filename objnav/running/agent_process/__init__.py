"""The agent's own process, and what is sent there to make the agent."""
