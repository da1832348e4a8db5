"""Load tests and bot tables for the rooms platform. Importing this never imports Locust.

A scenario is written with `harness.scenario` and `harness.bridge`; the rest of the package is internal.
"""
