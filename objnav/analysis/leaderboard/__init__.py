"""A static site that ranks packs by their replays."""
