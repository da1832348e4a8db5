"""`repro` and `explore`, the commands that play scripts."""
