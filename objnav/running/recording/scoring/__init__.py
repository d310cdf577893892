"""Turns a play into a record, by replaying its moves."""
