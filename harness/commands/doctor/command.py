"""`doctor`: a line for each step of the contract."""

import asyncio
from argparse import Namespace
from contextlib import ExitStack
from functools import partial

from rich.console import Console

from harness.base.errors import CannotStart, ExitCode
from harness.base.signals import noting_stops
from harness.commands.cleanup import named_target
from harness.commands.doctor import Outcome, Status, examine
from harness.deploys.choose import choose_drivers
from harness.outputs.terminal import say

_STYLES = {
    Status.OK: "",
    Status.FAULT: "red",
    Status.MACHINE_LIMIT: "yellow",
    Status.UNREACHABLE: "red",
    Status.LIMITED: "yellow",
    Status.SKIPPED: "dim",
}


def doctor(flags: Namespace) -> int:
    target, settings = named_target(flags, "doctor")
    console = Console()
    notify = partial(say, console)
    with ExitStack() as held, noting_stops() as was_stopped:
        drivers = choose_drivers(settings.deploy, notify=notify, allow_remote=settings.allow_remote)
        for driver in drivers.values():
            held.callback(driver.close)
        outcomes = asyncio.run(examine(target, settings, drivers, partial(_show, console), notify))
    if was_stopped() and any(it.status in (Status.FAULT, Status.UNREACHABLE) for it in outcomes):
        say(console, "Cannot tell, because the command was suspended meanwhile: run it again.", "bold yellow")
        return ExitCode.INCONCLUSIVE
    if unreachable := [it.found for it in outcomes if it.status is Status.UNREACHABLE]:
        raise CannotStart(unreachable[0])
    if faults := [it.step for it in outcomes if it.status is Status.FAULT]:
        say(console, f"Not ready: see {', '.join(faults)} above.", "bold red")
        return ExitCode.FAIL
    if limited := [it.step for it in outcomes if it.status is Status.LIMITED]:
        say(console, f"Cannot tell, because of a rate limit: see {', '.join(limited)} above.", "bold yellow")
        return ExitCode.INCONCLUSIVE
    if limits := [it.found for it in outcomes if it.status is Status.MACHINE_LIMIT]:
        raise CannotStart(limits[0])
    say(console, f"All is well: {target} is ready for a run.", "bold green")
    return ExitCode.PASS


def _show(console: Console, outcome: Outcome) -> None:
    say(console, f"{outcome.step:9}{outcome.status:12}{outcome.found}", _STYLES[outcome.status])
    if outcome.advice:
        say(console, f"{'':9}{'to do':12}{outcome.advice}")
