"""Server bugs as data, and what plants, shows and hunts them. `planted_bugs.py` is the command."""
