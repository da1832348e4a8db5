"""Identities for a run. Profiles are slow to make on a real server, so they are kept between runs."""

from harness.identities.cleanup import CleanupReport, clean_up
from harness.identities.family import Family, Member
from harness.identities.family_pool import FamilyPool
from harness.identities.pool import IdentityPool

__all__ = ["CleanupReport", "Family", "FamilyPool", "IdentityPool", "Member", "clean_up"]
