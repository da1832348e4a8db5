"""A stand-in for the rooms platform. Nothing is imported here, so that `--help` stays quick."""
