"""A run's flags, and the rules that a scenario must keep."""
