"""The commands that read replay files."""

from argparse import Namespace

from harness.base.parsing import parse_count
from harness.commands.replays import audit_files, show_replay


def audit(flags: Namespace) -> int:
    return audit_files(flags.files, flags.json, flags.same_rules)


def replay(flags: Namespace) -> int:
    return show_replay(flags.file, parse_count(flags.index, 0, 10**9), flags.same_rules, flags.all)
