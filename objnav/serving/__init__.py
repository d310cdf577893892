"""The server that holds a simulator, its client, and the messages between them."""
