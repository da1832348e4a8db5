"""Judges a table's record. Nothing here does I/O or reads a clock."""
