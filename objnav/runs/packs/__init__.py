"""A pack: a run, or its seeds, as one zip file that is safe to publish."""
