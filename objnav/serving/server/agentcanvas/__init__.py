"""The simulator as AgentCanvas's graphs see it: a set of nodes, and a panel."""
