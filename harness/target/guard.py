"""The guard is in `botclients.guard`."""

from botclients.guard import require_local

__all__ = ["require_local"]
