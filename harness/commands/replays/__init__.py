"""The commands that read stored replays and evidence files."""

from harness.commands.replays.audit import audit_files
from harness.commands.replays.show import show_replay

__all__ = ["audit_files", "show_replay"]
