"""Playing a run's records again, and verifying the run by them."""
