"""`report`: builds a run's pages again from what its folder holds."""

from argparse import Namespace

from rich.console import Console

from harness.base.errors import CannotStart, ExitCode
from harness.formats.folder import CHECKPOINT, SUMMARY, TIMELINE, RunFolder
from harness.outputs.files import BRIEF, FAILURE_LOG, REPORT, write_outputs
from harness.outputs.report.pages import headline
from harness.outputs.terminal import say


def report(flags: Namespace) -> int:
    """Exits 0 once the pages are written, whatever the run's verdict."""
    path = flags.folder.expanduser()
    try:
        names_a_file = path.name in (SUMMARY, CHECKPOINT, TIMELINE, REPORT, BRIEF) and not path.is_dir()
        folder = RunFolder(path.parent if names_a_file else path)
        summary = folder.read_summary()
        folder.refuse_newer_parts()
        failed = write_outputs(folder, summary)
    except OSError as error:
        raise CannotStart(f"the report cannot be written to {path}: {error.strerror}") from error
    if failed:
        raise CannotStart(f"{' and '.join(failed)} could not be made: {folder.path / FAILURE_LOG} says why")
    console = Console()
    say(console, f"{headline(summary).words}: {summary.scenario} against the {summary.target_kind}")
    say(console, f"Report: {folder.path / REPORT}")
    return ExitCode.PASS
