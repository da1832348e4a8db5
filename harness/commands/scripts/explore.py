"""`explore`: plays random sequences against the room model, and shrinks the first that breaks a check."""

import os
import shlex
from argparse import Namespace
from collections import Counter

from rich.console import Console
from rich.table import Table

from harness.base.errors import ExitCode, MachineLimit
from harness.base.words import counted
from harness.commands.scripts.session import SCRIPT, Session, claim, open_session
from harness.commands.scripts.words import script_lines
from harness.config.flags import typed_flags
from harness.config.games import with_game
from harness.config.scenario_rules import checked
from harness.config.settings import Settings, read_settings
from harness.deploys.kinds import Kind
from harness.engine.scripts.attempts import Attempts
from harness.engine.scripts.exploring import SCRIPTS_AT_ONCE, Exploring
from harness.engine.scripts.sequences import STATUSES, Pair, possible_pairs
from harness.formats.folder import RunFolder
from harness.master.server import check_intent
from harness.outputs.terminal import say
from harness.scenario import ACCOUNT_CHECKS, API, Deploy, Scenario

DURATION_S = 120.0
# A search in which the model lost track of more sequences than this, and two more, says too little.
MOST_NOT_FOLLOWED = 0.1
# A few seconds on the stand-in cover most pairs, so a search with less was kept from its work.
LEAST_COVERED = 0.5
# A graceful stop waits for its clients, so it is the rarer. A freeze is no restart.
_RESTARTS = (Kind.KILL, Kind.KILL, Kind.KILL, Kind.GRACEFUL)


def explore(flags: Namespace) -> int:
    settings, console = read_settings(typed_flags(flags)), Console()
    deploys = [Deploy("kill", 0.5)] if settings.deploy or settings.target is None else []
    scenario = Scenario(
        name="explore", tables=1, duration=1, walkers=SCRIPTS_AT_ONCE, families=1, deploys=deploys
    )
    scenario = checked(with_game(scenario, settings.game))
    check_intent(scenario, settings)
    folder, seconds = claim(settings.out, "explore"), settings.duration or DURATION_S
    with open_session(console, scenario, settings, folder) as session:
        driver = session.server.drivers.get(API)
        kinds = [it.value for it in _RESTARTS if driver is not None and it in driver.kinds]
        say(console, f"Exploring {session.server.description} for {seconds:g} s, seed {settings.seed}")
        exploring, restarts = Exploring(settings.allow, session.keep), 0

        async def work(attempts: Attempts) -> None:
            nonlocal restarts
            began = attempts.now()
            try:
                await exploring.search(attempts, seconds, kinds)
            finally:
                restarts = attempts.deploys
            if exploring.found is not None and (script := exploring.script) is not None:
                took = attempts.now() - began
                say(
                    console,
                    f"{script.check} broke after {took:.0f} s. Shrinking its {len(script.steps)} steps",
                )
                await exploring.shrink(attempts)

        try:
            cut_short = session.play(work)
        except MachineLimit as limit:
            # What was found before the limit stands.
            if exploring.found is None:
                raise
            say(console, cut_short := f"The search was cut short: {limit}", "yellow")
        possible = possible_pairs(bool(kinds), accounts=session.server.mailpit is not None)
        _show_coverage(console, exploring.covered, possible)
        say(
            console,
            f"Judged: {counted(exploring.followed, 'sequence')}, with {counted(restarts, 'restart')}",
        )
        if unmet := [it for it in ACCOUNT_CHECKS if not exploring.ran[it]]:
            why = "" if session.server.mailpit else " (they need accounts: see --mailpit)"
            say(console, f"Not met: {', '.join(unmet)}{why}")
        for why, times in exploring.not_followed.most_common(5):
            say(console, f"Not judged to their ends: {times:,} ({why})")
        for check, times in exploring.allowed_broke.items():
            say(
                console,
                f"Warning: {check}, which is allowed, broke in {counted(times, 'sequence')}",
                "yellow",
            )
        if exploring.found is not None:
            return _show_finding(session, exploring, folder, settings)
    if doubt := cut_short or doubt_of(exploring, possible, bool(kinds) and not restarts):
        say(console, f"INCONCLUSIVE: {doubt}", "bold yellow")
        return ExitCode.INCONCLUSIVE
    say(console, f"PASS: nothing broke on the {session.server.kind} at {session.server.url}", "bold green")
    return ExitCode.PASS


def doubt_of(it: Exploring, possible: set[Pair], lacks_restart: bool) -> str | None:
    if not it.followed or it.not_followed.total() > 2 + MOST_NOT_FOLLOWED * it.followed:
        return "too few sequences were judged to their ends"
    if not it.covered["play", "playing"]:
        return "the time was up before any hand was played"
    if len(possible & set(+it.covered)) < LEAST_COVERED * len(possible):
        return f"under {LEAST_COVERED:.0%} of the pairs of operation and room state were covered"
    return "the time was up before the first restart" if lacks_restart else None


def _show_coverage(console: Console, covered: Counter[Pair], possible: set[Pair]) -> None:
    table = Table("Times tried in a room that is", box=None, pad_edge=False)
    for status in STATUSES:
        table.add_column(status, justify="right")
    for name in sorted({name for name, _ in possible}):
        pairs = [(name, status) for status in STATUSES]
        table.add_row(name, *(f"{covered[it]:,}" if it in possible else "" for it in pairs))
    console.print(table)
    say(
        console,
        f"Covered: {len(possible & set(+covered))} of {len(possible)} pairs of operation and room state",
    )


def _show_finding(session: Session, exploring: Exploring, folder: RunFolder, settings: Settings) -> int:
    console, found, script, shrinker = session.console, exploring.found, exploring.script, exploring.shrinker
    assert found is not None
    say(console, f"FAIL: {found.check}: {(script or found).message}", "bold red")
    if script is not None:
        for line in script_lines(script):
            say(console, line)
        if shrinker is None or not shrinker.broke_again:
            say(
                console,
                "Not shrunk, as it was not seen to break again. It may depend on the deal, or on a race.",
            )
        try:
            folder.write_json(SCRIPT, script)
        except OSError as error:
            say(console, f"Warning: the script cannot be written: {error.strerror}", "yellow")
        else:
            command = [
                "rooms-harness",
                "repro",
                os.path.relpath(folder.path / SCRIPT),
                *settings.repro_flags(),
            ]
            say(console, f"Repro: {shlex.join(command)}")
    if (kept := session.archive.violations.get(found.id)) is not None:
        say(console, f"Evidence: {os.path.relpath(folder.path / kept.file)}")
    return ExitCode.FAIL
