"""`repro`: acts a violation's story out again, or plays a script that `explore` saved."""

import dataclasses
import math
import os
import tempfile
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace
from rich.console import Console

from botclients.games import game_named
from botclients.guard import require_local
from botclients.user_code import CannotLoad, is_users
from harness.base.errors import CannotStart, ExitCode
from harness.base.words import counted
from harness.behaviours import behaviour_named
from harness.commands.scripts.reading import read_file, require_playable
from harness.commands.scripts.session import claim, open_session
from harness.commands.scripts.words import script_lines
from harness.config.flags import typed_flags
from harness.config.games import named_game
from harness.config.scenario_rules import checked
from harness.config.settings import Settings, read_settings
from harness.deploys.choose import service_of
from harness.deploys.kinds import Kind
from harness.engine.scripts.attempts import Missed
from harness.engine.scripts.exploring import SCRIPTS_WITH_ACCOUNTS
from harness.engine.scripts.repeating import Repeating
from harness.engine.scripts.stories import script_of
from harness.formats.script import Behave, Deploy, Script, accounts_in
from harness.judge import use_checks
from harness.master.server import Server, check_intent
from harness.outputs.terminal import say
from harness.scenario import API, Scenario
from harness.scenario import Deploy as PlannedDeploy

TABLES = 6
MOST_TABLES = 32
ABSENCES = 4  # how long it tries, in the target's longest absences
ENOUGH_TRIES = 60  # without --duration it makes no more


def repro(flags: Namespace) -> int:
    settings, console = read_settings(typed_flags(flags)), Console()
    if settings.target is not None:
        require_local(settings.target, settings.allow_remote)
    found = read_file(flags.file)
    if settings.target is None and not settings.stand_in:
        raise CannotStart("name the server to try it on: --target URL, --stand-in or --defect NAME")
    if (settings.tables or 0) > MOST_TABLES:
        raise CannotStart(f"--tables: at most {MOST_TABLES}")
    try:
        named_game(settings.game)
        use_checks(checks := [it.strip() for it in flags.check])
        behaviours = {behaviour_named(it.strip()).name: it.strip() for it in flags.behaviour if is_users(it)}
        script = found if isinstance(found, Script) else script_of(found)
        scenario = _scenario(script, settings, checks, behaviours)
    except (CannotStart, CannotLoad, LookupError) as error:
        raise CannotStart(f"cannot play {flags.file}: {error}") from error
    except Missed as missed:
        return _not_staged(console, str(missed))
    script = replace(script, table=script.table and scenario.kinds[0])
    say(console, f"{script.check}: {script.message}")
    for line in script_lines(script):
        say(console, line)
    try:
        return _try(console, script, scenario, settings)
    except Missed as missed:
        return _not_staged(console, str(missed))


def _tables(script: Script, settings: Settings) -> int:
    return settings.tables or (SCRIPTS_WITH_ACCOUNTS if accounts_in(script.steps) else TABLES)


def _scenario(
    script: Script, settings: Settings, checks: list[str], users_behaviours: dict[str, str]
) -> Scenario:
    """It names the profiles, the timers and the deploys that the script needs."""
    require_playable(script)
    game, tables = game_named(script.game), _tables(script, settings)
    services = {it.service or API for it in script.steps if isinstance(it, Deploy)}
    if settings.target is not None and (lacking := services - {service_of(it)[0] for it in settings.deploy}):
        service = "" if min(lacking) == API else f"{min(lacking)}="
        raise Missed(f"it has a deploy, so say how one is made: --deploy {service}docker:PROJECT/SERVICE")
    # An embedded stand-in has its short timers only if it may be deployed.
    services |= {API} if settings.target is None else set()
    deploys = [PlannedDeploy("kill", 0.5, service=it) for it in sorted(services)]
    scenario = Scenario(
        name="repro", game=settings.game or game.id, duration=1, deploys=deploys, tables=1, checks=checks
    )
    if accounts_in(script.steps):
        return checked(replace(scenario, families=tables, needs_accounts=True))
    if script.table is None:
        return checked(replace(scenario, walkers=tables))
    if foreign := [it for it in script.table.strategies if it not in game.strategies]:
        raise CannotStart(f"a script can name only a shipped strategy, not {foreign[0]!r}")
    behaviours = {
        users_behaviours.get(it.name, it.name): 0.0 for it in script.steps if isinstance(it, Behave)
    }
    kind = replace(script.table, behaviours=behaviours, hands_per_room=None)
    # Newcomers and bots that sit at no table take profiles of their own.
    return checked(replace(scenario, tables=tables, kinds=[kind], think=script.think, lobby_watchers=tables))


def _try(console: Console, script: Script, scenario: Scenario, settings: Settings) -> int:
    # The command that a run prints has all of that run's deploys, and a story may need fewer.
    wanted = {it.service for it in scenario.deploys}
    specs = tuple(it for it in settings.deploy if service_of(it)[0] in wanted)
    settings = dataclasses.replace(settings, deploy=specs)
    check_intent(scenario, settings)
    with ExitStack() as held:
        out = settings.out or Path(held.enter_context(tempfile.TemporaryDirectory()))
        session = held.enter_context(open_session(console, scenario, settings, claim(out, "repro")))
        _require_deploys(script, session.server)
        tables = _tables(script, settings)
        seconds = settings.duration or ABSENCES * session.server.timers.longest_absence
        # Nothing ends a deploy's hold early, not even Ctrl-C.
        if (hold_s := sum(it.hold_s for it in script.steps if isinstance(it, Deploy))) >= seconds:
            raise Missed(f"its deploys last {hold_s:g} s, so it needs a --duration longer than {seconds:g} s")
        say(
            console,
            f"Trying at {counted(tables, 'table')} for up to {seconds:g} s on {session.server.description}",
        )
        repeating = Repeating(script, session.keep)
        enough = math.inf if settings.duration else ENOUGH_TRIES
        cut_short = session.play(lambda attempts: repeating.run(attempts, tables, seconds, enough))
    code = _conclude(console, repeating, cut_short)
    if settings.out is not None and session.archive.violations:
        say(console, f"Evidence: {os.path.relpath(settings.out / 'evidence')}")
    return code


def _require_deploys(script: Script, server: Server) -> None:
    for step in [it for it in script.steps if isinstance(it, Deploy)]:
        if Kind(step.kind) not in (driver := server.drivers[step.service or API]).kinds:
            raise Missed(f"{driver.description} cannot do a {step.kind} deploy")


def _conclude(console: Console, it: Repeating, cut_short: str | None) -> int:
    check = it.script.check
    for why, times in it.not_staged.most_common(5):
        say(console, f"Not staged in {_tries(times)}: {why}")
    for other, times in it.others.items():
        say(console, f"Warning: {other} broke too, in {_tries(times)}", "yellow")
    if it.broke:
        say(console, f"REPRODUCED: {check} broke in {it.broke} of {_tries(it.broke + it.held)}", "bold red")
        say(console, f"  {it.messages[0]}")
        return ExitCode.FAIL
    if cut_short is not None or not it.held:
        return _not_staged(console, cut_short or "no try went as the story did")
    say(console, f"NOT REPRODUCED: {check} broke in 0 of {_tries(it.held)}", "bold green")
    return ExitCode.PASS


def _tries(number: int) -> str:
    return f"{number:,} {'try' if number == 1 else 'tries'}"


def _not_staged(console: Console, why: str) -> int:
    say(console, f"NOT STAGED: {why}", "bold yellow")
    return ExitCode.INCONCLUSIVE
