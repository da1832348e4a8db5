"""`doctor`: a line for each step of the contract."""

import asyncio
from argparse import Namespace
from contextlib import ExitStack
from functools import partial

from rich.console import Console

from harness.base.errors import CannotStart, ExitCode
from harness.commands.cleanup import named_target
from harness.commands.doctor import Outcome, Status, examine
from harness.deploys.choose import choose_drivers
from harness.outputs.terminal import say

_STYLES = {
    Status.OK: "",
    Status.FAULT: "red",
    Status.LIMIT: "yellow",
    Status.UNREACHABLE: "red",
    Status.LIMITED: "yellow",
    Status.SKIPPED: "dim",
}


def doctor(flags: Namespace) -> int:
    target, settings = named_target(flags, "doctor")
    console = Console()
    notify = partial(say, console)
    with ExitStack() as held:
        drivers = choose_drivers(settings.deploy, notify=notify, allow_remote=settings.allow_remote)
        for driver in drivers.values():
            held.callback(driver.close)
        outcomes = asyncio.run(examine(target, settings, drivers, partial(_show, console), notify))
    if unreachable := [it.found for it in outcomes if it.status is Status.UNREACHABLE]:
        raise CannotStart(unreachable[0])
    if faults := [it.step for it in outcomes if it.status is Status.FAULT]:
        say(console, f"Not ready: see {', '.join(faults)} above.", "bold red")
        return ExitCode.FAIL
    if limited := [it.step for it in outcomes if it.status is Status.LIMITED]:
        say(console, f"Cannot tell, because of a rate limit: see {', '.join(limited)} above.", "bold yellow")
        return ExitCode.INCONCLUSIVE
    if limits := [it.found for it in outcomes if it.status is Status.LIMIT]:
        raise CannotStart(limits[0])
    say(console, f"All is well: {target} is ready for a run.", "bold green")
    return ExitCode.PASS


def _show(console: Console, outcome: Outcome) -> None:
    say(console, f"{outcome.step:9}{outcome.status:12}{outcome.found}", _STYLES[outcome.status])
    if outcome.advice:
        say(console, f"{'':9}{'to do':12}{outcome.advice}")
