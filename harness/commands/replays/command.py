"""The commands that read replay files."""

from argparse import Namespace

from harness.base.parsing import parse_count
from harness.base.questions import read_value
from harness.commands.replays import audit_files, show_replay


def audit(flags: Namespace) -> int:
    return audit_files(flags.files, flags.json, flags.same_rules)


def replay(flags: Namespace) -> int:
    index = read_value("--index", flags.index, lambda text: parse_count(text, 0, 10**9))
    return show_replay(flags.file, index, flags.same_rules, flags.all)
