"""A violation's story and its likely cause, in words, for the terminal and the reports."""
