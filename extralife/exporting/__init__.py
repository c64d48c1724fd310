"""Writes an agent in a format that runs without extralife."""
