"""`compare`: is the last of these runs, or of these capacity searches, worse than those before it?"""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from harness.base.errors import CannotStart
from harness.base.parsing import parse_share
from harness.base.questions import read_value
from harness.commands.compare.comparison import Comparison
from harness.commands.compare.of_runs import compare_runs
from harness.commands.compare.of_searches import compare_searches
from harness.commands.compare.page import as_html
from harness.commands.compare.runs import StoredRun
from harness.commands.compare.show import as_markdown, print_comparison
from harness.formats.capacity import CAPACITY, Capacity, read_capacity
from harness.outputs.terminal import say

MOST_RESULTS = 200


def compare(flags: Namespace) -> int:
    tolerance = read_value("--tolerance", flags.tolerance, parse_share)
    comparison = _compared([path.expanduser() for path in (flags.old, *flags.later)], tolerance)
    console = Console()
    print_comparison(console, comparison)
    for flag, render in (("markdown", as_markdown), ("html", as_html)):
        if (path := getattr(flags, flag)) is not None:
            _write(flag, path.expanduser(), render(comparison))
    if comparison.is_trend and flags.html is None:
        say(console, "For a chart of each figure, add --html FILE.", "dim")
    return comparison.exit_code


def _compared(paths: Sequence[Path], tolerance: float) -> Comparison:
    if len(paths) > MOST_RESULTS:
        raise CannotStart(f"at most {MOST_RESULTS} runs or searches can be compared, not {len(paths):,}")
    files = {path: file for path in paths if (file := _search_file(path))}
    runs = [StoredRun.read(path) for path in paths if path not in files]
    if not files:
        return compare_runs(runs, tolerance)
    if runs:
        raise CannotStart(
            f"{next(iter(files))} is a capacity search and {runs[0].path} is a run: give only one kind"
        )
    return compare_searches(paths, [_search(files[path]) for path in paths], tolerance)


def _search(file: Path) -> Capacity:
    try:
        return read_capacity(file)
    except CannotStart as error:
        hint = (
            "" if file.name == CAPACITY else " (it was taken for a search; of a run, give the whole folder)"
        )
        raise CannotStart(f"{error}{hint}") from error


def _search_file(path: Path) -> Path | None:
    """A search's file stands alone, so it may have been kept under any name, such as `capacity-41.json`."""
    try:
        if path.is_file():
            return path if path.suffix == ".json" and not StoredRun.is_summary(path) else None
        return path / CAPACITY if (path / CAPACITY).is_file() else None
    except OSError as error:
        raise CannotStart(f"{path} cannot be read: {error.strerror}") from error


def _write(flag: str, path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise CannotStart(f"--{flag}: {path} cannot be written: {error.strerror}") from error
