"""`capacity`: one run a step, all against one server."""

import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from rich.console import Console

from botclients.guard import require_local
from harness.base.errors import CannotStart, ExitCode, MachineLimit
from harness.base.parsing import parse_duration, parse_share
from harness.base.questions import collecting_questions, question, read_value
from harness.base.shipped import IMPORT_PATH, users_folders
from harness.commands.capacity import (
    Capacity,
    Criteria,
    Search,
    Step,
    StepOutcome,
    print_capacity,
    write_capacity,
)
from harness.commands.capacity.interruption import noting_signals
from harness.commands.capacity.page import PAGE
from harness.commands.compare import StoredRun
from harness.commands.launch import launch, locust_command
from harness.commands.progress import ProgressDisplay
from harness.commands.run import engine_flags
from harness.commands.scenarios import describe, find_scenario, shipped_scenarios
from harness.config.flags import typed_flags
from harness.config.settings import Settings, parse_tables, read_settings
from harness.formats.capacity import CAPACITY
from harness.formats.folder import RunFolder
from harness.formats.summary import Reason, Summary
from harness.master.server import failure_of
from harness.outputs.terminal import say
from harness.target.embedded import EmbeddedStandIn
from harness.target.probe import probe
from harness.verdict.thresholds import parse_threshold

DEFAULT_THRESHOLD = "act.p95<250ms"
# The timeline has a line a second, and the tables need one to open.
SHORTEST_PART_S = 2.0
_USUAL_PART_S = 3600.0
CACHE_VARIABLE = "ROOMS_HARNESS_CACHE"
_SET_BY_THE_SEARCH = ("tables", "ramp", "duration", "thresholds")


def capacity(flags: Namespace) -> int:
    locustfile = find_scenario(flags.scenario)
    described, typed = describe(locustfile), typed_flags(flags)
    if described.host is not None and "stand-in" not in typed:
        typed.setdefault("target", described.host)
    with collecting_questions() as warnings:
        settings = read_settings(typed, users_checks=locustfile not in shipped_scenarios().values())
        search = Search(
            start=read_value("--start", flags.start, parse_tables),
            most=read_value("--most", flags.most, parse_tables),
            within=read_value("--within", flags.within, parse_share),
        )
        settle_s, hold_s = (
            read_value("--settle", flags.settle, _part),
            read_value("--hold", flags.hold, _part),
        )
    for warning in warnings:
        question(warning)
    thresholds = settings.thresholds or (parse_threshold(DEFAULT_THRESHOLD),)
    criteria = Criteria(thresholds, settle_s, hold_s, server_is_local=not settings.allow_remote)
    out = settings.out or Path("runs", f"{datetime.now():%Y%m%d-%H%M%S}-capacity").absolute()
    console = Console()
    with (
        _server(settings, locustfile, described.game, out) as (server_flags, kind, failure),
        noting_signals() as interrupted,
    ):
        runner = _StepRunner(flags, locustfile, settings, server_flags, criteria, out, console, failure)
        found = Capacity(
            answer=search.answer([]),
            scenario=flags.scenario,
            target=server_flags["target"],
            target_kind=kind,
            seed=settings.seed,
            thresholds=[it.text for it in thresholds],
            settle_s=criteria.settle_s,
            hold_s=criteria.hold_s,
            steps=[],
            warnings=warnings,
        )
        while (tables := search.next_tables(found.steps)) is not None:
            step = runner.run(len(found.steps) + 1, tables, interrupted)
            if (reason := failure()) is not None:
                step = Step(tables, StepOutcome.UNKNOWN, [reason.text], step.folder)
            say(console, "; ".join([f"Step of {tables:,}: {step.outcome}", *step.reasons]), "bold")
            found.steps.append(step)
            if len(found.steps) == 1 and runner.summary is not None:
                _describe(found, runner.summary)
            if search.next_tables(found.steps) == tables and not interrupted():
                say(console, "That may have been chance, so the step is tried again.")
            found.answer = search.answer(found.steps)
            with _writing_to(out):
                write_capacity(RunFolder(out), found)
            if interrupted():
                break
    print_capacity(console, found)
    say(console, f"Results: {(out if settings.out else Path(os.path.relpath(out))) / PAGE}")
    return ExitCode.CRASHED if runner.crashed else found.answer.exit_code


def _describe(found: Capacity, first: Summary) -> None:
    found.started_at, found.versions = first.started_at, first.versions
    found.settings = {name: it for name, it in first.settings.items() if name not in _SET_BY_THE_SEARCH}


def _part(text: str) -> float:
    if (seconds := parse_duration(text, _USUAL_PART_S)) < SHORTEST_PART_S:
        raise CannotStart(f"{text!r} is too short: give at least {SHORTEST_PART_S:g}s")
    return seconds


@contextmanager
def _writing_to(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CannotStart(f"the results cannot be written to {out}: {error.strerror}") from error


@contextmanager
def _server(
    settings: Settings, locustfile: Path, game: str, out: Path
) -> Iterator[tuple[dict[str, str], str, Callable[[], Reason | None]]]:
    """Yields the flags that name the server to a step, its kind, and why it has ended for a cause of ours."""
    with _writing_to(out):
        if (out / CAPACITY).exists():
            raise CannotStart(f"{out} already holds a search, which is not overwritten: choose another --out")
    if settings.target is not None:
        require_local(settings.target, settings.allow_remote)
        is_stand_in = probe(settings.target, settings.ca_file).stand_in is not None
        yield {"target": settings.target}, "stand-in" if is_stand_in else "server", lambda: None
        return
    with ExitStack() as held:
        arguments = ["--seed", str(settings.seed % 2**31), f"--game={settings.game or game}"]
        # A game of the user's may lie beside the locustfile.
        variables = {IMPORT_PATH: os.pathsep.join([*users_folders([locustfile]), *sys.path])}
        stand_in = held.enter_context(closing(EmbeddedStandIn(arguments, out / "stand-in.log", variables)))
        stand_in.start()
        held.enter_context(_passing_identity_cache())
        metrics = settings.server_metrics or stand_in.metrics_url
        yield (
            {"target": stand_in.url, "server-metrics": metrics},
            "embedded stand-in",
            lambda: failure_of(stand_in),
        )


@contextmanager
def _passing_identity_cache() -> Iterator[None]:
    """The steps share their profiles, which end with the stand-in and so stay out of the user's cache."""
    before = os.environ.get(CACHE_VARIABLE)
    with tempfile.TemporaryDirectory(prefix="rooms-identities-") as cache:
        os.environ[CACHE_VARIABLE] = cache
        try:
            yield
        finally:
            os.environ.pop(CACHE_VARIABLE)
            os.environ.update({} if before is None else {CACHE_VARIABLE: before})


@dataclass
class _StepRunner:
    flags: Namespace
    locustfile: Path
    settings: Settings
    server_flags: dict[str, str]
    criteria: Criteria
    out: Path
    console: Console
    failure: Callable[[], Reason | None]  # of an embedded stand-in
    crashed: bool = False
    summary: Summary | None = None  # of the latest step that started
    warned: set[str] = field(default_factory=set)

    def run(self, number: int, tables: int, interrupted: Callable[[], bool]) -> Step:
        processes = self.flags.processes
        engines = engine_flags(Namespace(processes=processes, expect_workers=None), "127.0.0.1", True)
        command = locust_command(self.locustfile, *engines, "--headless")
        extra = ("--processes", processes) if processes else ()
        try:
            with closing(ProgressDisplay(self.console, self.warned)) as display:
                ended = launch(
                    command,
                    self._typed(number, tables),
                    self.flags.scenario,
                    extra,
                    display.show,
                    is_pointless=self.failure,
                )
        except CannotStart as refusal:
            if number == 1:
                raise
            return self._not_started(tables, refusal, interrupted())
        self.summary = ended.summary
        self.crashed |= ended.summary.exit_code == ExitCode.CRASHED
        return self.criteria.judge(tables, StoredRun.read(Path(ended.folder)))

    def _typed(self, number: int, tables: int) -> dict[str, Any]:
        criteria = self.criteria
        return {
            **{flag: value for flag, value in self.settings.typed.items() if flag != "stand-in"},
            **self.server_flags,
            "tables": str(tables),
            "arrivals": "0",  # A step holds its number of tables, so each that goes is replaced at once.
            "ramp": f"{criteria.settle_s / 2 * 1000:.0f}ms",
            "duration": f"{(criteria.settle_s + criteria.hold_s) * 1000:.0f}ms",
            "threshold": [it.text for it in criteria.thresholds],
            "seed": str(self.settings.seed),
            "out": str(self.out / f"step-{number:02}-{tables}-tables"),
        }

    def _not_started(self, tables: int, refusal: CannotStart, interrupted: bool) -> Step:
        local = isinstance(refusal, MachineLimit)
        outcome = StepOutcome.GENERATOR if local and not interrupted else StepOutcome.UNKNOWN
        return Step(tables, outcome, [str(refusal)])
