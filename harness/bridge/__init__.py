"""Joins Locust to the engines. Only locustfiles import this, as Locust patches the whole process."""

from harness.bridge.user import TableUser

__all__ = ["TableUser"]
