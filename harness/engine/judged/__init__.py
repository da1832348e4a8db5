"""A table of `botclients.bots` with a judge, for `join` and the pytest fixtures. It needs no master."""

from harness.engine.judged.table import JudgedTable

__all__ = ["JudgedTable"]
