"""Playing a run's records again."""
