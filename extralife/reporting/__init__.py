"""Compares the runs in a folder: as a page, a plot or a table."""
