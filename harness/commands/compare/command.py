"""`compare`: is a run worse than an earlier one?"""

from argparse import Namespace

from rich.console import Console

from harness.base.errors import CannotStart
from harness.base.parsing import parse_share
from harness.commands.compare import StoredRun, as_markdown, compare_runs, print_comparison


def compare(flags: Namespace) -> int:
    try:
        tolerance = parse_share(flags.tolerance)
    except CannotStart as error:
        raise CannotStart(f"--tolerance: {error}") from error
    comparison = compare_runs(StoredRun.read(flags.old), StoredRun.read(flags.new), tolerance)
    print_comparison(Console(), comparison)
    if flags.markdown is not None:
        path = flags.markdown.expanduser()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(as_markdown(comparison), encoding="utf-8")
        except OSError as error:
            raise CannotStart(f"--markdown: {path} cannot be written: {error.strerror}") from error
    return comparison.exit_code
