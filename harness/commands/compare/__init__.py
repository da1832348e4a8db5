"""Says whether a run or a capacity search is worse than earlier ones, beyond a tolerance and their noise."""

from harness.commands.compare.runs import StoredRun

__all__ = ["StoredRun"]
