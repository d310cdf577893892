"""What a split can and cannot measure, told before any agent plays it."""
