"""Leads a run from the Locust master: its target, engines, deploys and results. Imports no Locust."""
