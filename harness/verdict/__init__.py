"""Thresholds, and the verdict on a run."""
