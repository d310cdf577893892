"""Agents: the interface that users write to, the built-in ones, and playing an episode with one."""
