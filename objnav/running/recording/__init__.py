"""Scoring an evaluation that has its own habitat: `hook/` writes a journal there, and the rest replays it."""
