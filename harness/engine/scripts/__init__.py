"""Plays scripts, each under a judge of its own, and finds and shrinks those that break a check."""
