"""Walks the platform's contract one step at a time, and says for each what it found and what to do."""

from harness.commands.doctor.examination import examine
from harness.commands.doctor.steps import Outcome, Status

__all__ = ["Outcome", "Status", "examine"]
