"""Lets a locustfile's listeners fail a run by Locust's exit code, and never lets them pass one."""

from collections.abc import Callable
from typing import Any

from locust.env import Environment
from locust.event import EventHook

from harness.base.errors import ExitCode
from harness.bridge.listeners import LISTENER_RAISED, listeners
from harness.formats.summary import Ground, Reason
from harness.master.run import Run


def around(
    event: EventHook,
    environment: Environment,
    before: Callable[[], None] = lambda: None,
    after: Callable[[], None] = lambda: None,
) -> None:
    """Calls these before and after all the listeners, in whatever order those were added.

    A listener's `sys.exit` would end Locust with no verdict, so it only asks for that exit code.
    """
    fire: Callable[..., None] = event.fire

    def fire_between(**arguments: Any) -> None:
        before()
        try:
            fire(**arguments)
        except SystemExit as wish:
            environment.process_exit_code = wish.code if isinstance(wish.code, int) else int(bool(wish.code))
        after()

    vars(event).update(fire=fire_between)


def settle(environment: Environment, run: Run | None) -> int:
    """Takes what the listeners asked for into the run's verdict, and returns the exit code of that."""
    asked = environment.process_exit_code
    if run is not None and run.done.is_set():
        if asked and asked != run.exit_code and run.exit_code != ExitCode.FAIL:
            run.doubt(Reason(Ground.LOCUSTFILE, f"the locustfile asked for exit code {asked}", fails=True))
        elif asked == 0 and run.exit_code != ExitCode.PASS:
            run.warn("the locustfile asked for exit code 0, which cannot overrule the verdict")
        if listeners.raised:
            run.doubt(LISTENER_RAISED)
    code = environment.process_exit_code = int(run.exit_code if run else ExitCode.CANNOT_START)
    return code
