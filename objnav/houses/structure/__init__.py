"""The empty house: its plan, stairs, walls and paint."""
