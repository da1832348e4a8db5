"""Load tests and bot tables for the rooms platform."""
