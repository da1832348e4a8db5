"""`judge`: judges stored histories again, with no server."""

import gzip
import json
import zlib
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import msgspec

from botclients.games import UnknownGame
from botclients.text import printable
from botclients.user_code import CannotLoad
from harness.base.errors import CannotStart, ExitCode
from harness.base.meter import Family, Meter
from harness.commands.replays.own_files import OwnFile, refuse_other_files
from harness.formats.evidence import FORMAT, Evidence
from harness.formats.folder import CHECKPOINT, SUMMARY, RunFolder
from harness.formats.numbers import NewerFormat, refuse_newer
from harness.formats.summary import Ground
from harness.judge import CHECKS, Judge, use_checks
from harness.judge.findings import LONGEST_TEXT, Counts, Request, Violation
from harness.judge.history import Found, judge_again, require_few
from harness.judge.run import is_deals_file, judge_deals_again

# A line holds one answer of the server at most, and the client takes none over 16 MiB.
LONGEST_LINE_BYTES = 17 * 2**20
LARGEST_EVIDENCE_BYTES = 2**20
MOST_BLANK_LINES = 100_000
SHOWN_A_TABLE = 10


@dataclass
class Rejudged:
    """One history, judged again. It is also its judge's listener."""

    path: Path
    allowed: set[str]
    found: list[Found] = field(default_factory=list)
    found_live: list[Found] = field(default_factory=list)
    forgiven: Counter[str] = field(default_factory=Counter)  # those that another version may explain
    judge: Judge | None = None
    began: float = 0.0
    users_checks: tuple[str, ...] = ()  # those of its run

    def on_violation(self, violation: Violation) -> None:
        assert self.judge is not None
        self.found.append(Found(self.judge.state.now, violation.check.name, violation.message[:LONGEST_TEXT]))
        self.forgiven[violation.check.name] += violation.other_version
        require_few(self.found)

    @property
    def fails(self) -> bool:
        return bool((Counter(it.check for it in self.found) - self.forgiven).keys() - self.allowed)

    def on_request(self, request: Request) -> None:
        """What the table did about it is in the history."""


def judge(flags: Namespace) -> int:
    counts = Counts(Meter())
    try:
        named = use_checks(name.strip() for name in flags.check)
    except CannotLoad as error:
        raise CannotStart(f"--check: {error}") from error
    files = (file for path in flags.paths for file in _histories(path.expanduser()))
    tables = [_rejudge(file, counts, flags.same_rules) for file in files]
    for name in sorted({name for table in tables for name in table.users_checks} - named.keys()):
        text = f"the run also had the check {name[:200]}, which is imported only if you name it with --check"
        counts.doubt(Ground.COVERAGE, text)
    counts.flush_checked()
    for check in named.values():
        if not counts.meter.value(Family.CHECKED, check.name):
            counts.doubt(Ground.COVERAGE, f"the check {check.name} never ran on these histories")
    violations = Counter(found.check for table in tables for found in table.found)
    if flags.json:
        print(json.dumps(_as_json(tables, violations, counts)))
    else:
        _show(tables, violations, counts)
    if any(table.fails for table in tables):
        return ExitCode.FAIL
    return ExitCode.INCONCLUSIVE if counts.doubts else ExitCode.PASS


def _histories(path: Path) -> list[Path]:
    """`path` is a history, an evidence file, a run folder, its summary or its `history` folder."""
    if path.name in (SUMMARY, CHECKPOINT):
        path = path.parent
    if path.is_dir():
        folder = path / "history" if (path / "history").is_dir() else path
        files = sorted(it for it in folder.glob("*.jsonl*") if not it.name.startswith("timeline"))
        if not files:
            raise CannotStart(
                f"{path} holds no history: a run stores those of tables that broke a check, "
                "or all with --history all"
            )
        return files
    if path.suffix != ".json" or path.parent.name != "evidence":
        return [path]
    try:
        with path.open("rb") as file:
            refuse_newer(path, text := file.read(LARGEST_EVIDENCE_BYTES), FORMAT)
        history = msgspec.json.decode(text, type=Evidence).history
    except (OSError, ValueError, RecursionError) as error:
        raise CannotStart(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}") from error
    if history is None:
        raise CannotStart(f"{path} is evidence for which its run stored no history")
    return [path.parents[1] / "history" / Path(history).name]


def _allowed(history: Path) -> set[str]:
    """The checks that only warn: by the history's own run, if it is still in its folder."""
    warning = {name for name, check in CHECKS.items() if check.warns}
    try:
        summary = RunFolder(history.absolute().parents[1]).read_summary()
    except NewerFormat:
        raise
    except (CannotStart, IndexError):
        return warning
    return {*summary.allowed, *(warning - summary.checked.keys())}


def _rejudge(path: Path, counts: Counts, same_rules: bool) -> Rejudged:
    table = Rejudged(path, _allowed(path))
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            if is_deals_file(path.name):
                table.found, table.found_live = judge_deals_again(_lines(file), counts.meter)
                table.began = min((it.at for it in table.found), default=0.0)
                return table
            for header, segment_judge in judge_again(_lines(file), counts, table, same_rules):
                if table.judge is None:
                    table.began = segment_judge.state.now
                table.judge, table.users_checks = segment_judge, header.setup.users_checks
                table.found_live += header.found
                require_few(table.found_live)
                counts.deals.clear()
    except (OSError, EOFError, zlib.error, ValueError, RecursionError) as error:
        refuse_other_files(path, "a history", OwnFile.HISTORY, OwnFile.DEALS)
        raise CannotStart(
            f"{path} cannot be read as a history: {getattr(error, 'strerror', None) or error}"
        ) from error
    except UnknownGame as error:
        raise CannotStart(f"{path} cannot be judged: {error}") from error
    except (LookupError, AttributeError, TypeError, AssertionError) as error:
        raise CannotStart(f"{path} is damaged: its observations do not fit together ({error!r})") from error
    if table.judge is None:
        raise CannotStart(f"{path} is empty")
    return table


def _lines(file: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    blank = 0
    while line := file.readline(LONGEST_LINE_BYTES):
        if (blank := blank + 1 if line.isspace() else 0) > MOST_BLANK_LINES:
            raise ValueError(f"it has more than {MOST_BLANK_LINES:,} blank lines in a row")
        if len(line) == LONGEST_LINE_BYTES:
            raise ValueError(f"a line is longer than {LONGEST_LINE_BYTES // 2**20} MiB")
        yield line.removeprefix(b"\xef\xbb\xbf")


def _as_json(tables: list[Rejudged], violations: Counter[str], counts: Counts) -> dict[str, object]:
    return {
        "violations": dict(sorted(violations.items())),
        "other_version": counts.meter.labels(Family.OTHER_VERSION),
        "excused": counts.meter.labels(Family.EXCUSED),
        "doubts": [doubt.text for doubt in counts.doubts],
        "tables": [
            {
                "file": str(it.path),
                "found": msgspec.to_builtins(it.found),
                "as_in_the_run": it.found == it.found_live,
            }
            for it in tables
        ],
    }


def _show(tables: list[Rejudged], violations: Counter[str], counts: Counts) -> None:
    for table in tables:
        if table.found or table.found_live:
            same = (
                "as in the run"
                if table.found == table.found_live
                else f"the run found {len(table.found_live)}"
            )
            print(printable(f"{table.path}: {len(table.found)} found, {same}"))
        for found in table.found[:SHOWN_A_TABLE]:
            print(printable(f"  {found.at - table.began:7.2f} s  {found.check}: {found.message}"))
        if len(table.found) > SHOWN_A_TABLE:
            print(f"  and {len(table.found) - SHOWN_A_TABLE} more, which --json lists")
    for doubt in counts.doubts:
        print(printable(f"Inconclusive: {doubt.text}"))
    broken = ", ".join(f"{check} {times}" for check, times in sorted(violations.items())) or "none"
    print(f"{len(tables)} {'history' if len(tables) == 1 else 'histories'} judged; violations: {broken}")
