"""A run's results for people: `report.html` and `summary.md`.

Import from the modules. Nothing is gathered here, so that only those who draw charts pay for loading them.
"""
