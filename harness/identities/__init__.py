"""Identities for a run. Profiles are slow to make on a real server, so they are kept between runs."""

from harness.identities.cleanup import CleanupReport, clean_up
from harness.identities.pool import IdentityPool

__all__ = ["CleanupReport", "IdentityPool", "clean_up"]
