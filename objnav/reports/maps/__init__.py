"""Episodes seen from above."""
