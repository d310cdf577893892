"""The browser page. It is a client of the simulator's server, so keys and tokens stay in this process."""
