"""What is measured: the tasks, and the episodes of their corpora."""
