"""Turns a table's observations into violations and excuses. Nothing here does I/O or reads a clock."""

# Tracking is imported first, so that each check sees a state that already holds the observation.
from harness.judge import tracking  # isort: skip
from harness.judge import checks
from harness.judge.check import CHECKS
from harness.judge.checks.calls import body_of
from harness.judge.excuses import EXCUSES
from harness.judge.judge import Judge
from harness.judge.users_checks import use_checks

__all__ = ["CHECKS", "EXCUSES", "Judge", "body_of", "checks", "tracking", "use_checks"]
