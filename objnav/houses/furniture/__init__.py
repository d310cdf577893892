"""The models of furniture, and where they stand in a room."""
