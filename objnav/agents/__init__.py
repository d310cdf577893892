"""Agents: the interface that users write to, the built-in ones, and the player that drives one."""
