"""Where the master's updates go: down a pipe to the CLI or, under plain Locust, to the terminal."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress

import gevent
import gevent.os
import msgspec
from locust.env import Environment
from rich.console import Console

from botclients.text import printable
from harness.formats.messages import Notice
from harness.master.updates import LAUNCH_VARIABLE, Began, Ended, Launch, NotStarted, Update
from harness.outputs.terminal import print_summary

logger = logging.getLogger("rooms-harness")


def read_launch() -> Launch | None:
    """What the CLI passed, if it started this Locust."""
    text = os.environ.pop(LAUNCH_VARIABLE, None)  # so that no deploy command inherits it
    return None if text is None else msgspec.json.decode(text, type=Launch)


def to_cli(launch: Launch, stop: Callable[[str], None]) -> Callable[[Update], None]:
    os.set_inheritable(launch.updates_fd, False)
    pipe = os.fdopen(launch.updates_fd, "wb")

    def await_input() -> None:
        gevent.os.make_nonblocking(0)
        stop("it was interrupted" if gevent.os.nb_read(0, 1) else "the CLI was killed")

    def tell(update: Update) -> None:
        with suppress(OSError):  # the results are in the folder too
            pipe.write(msgspec.json.encode(update) + b"\n")
            pipe.flush()

    gevent.spawn(await_input)
    return tell


def to_terminal(environment: Environment, headless: bool) -> Callable[[Update], None]:
    def tell(update: Update) -> None:
        match update:
            case Notice(text) | Began(_, text):
                logger.info("%s", printable(text))
            case NotStarted(message, _):
                logger.error("%s", printable(message))
            case Ended(folder, summary) if headless:
                # After Locust's own tables, which would scroll the verdict away.
                environment.events.quit.add_listener(lambda **_: print_summary(Console(), summary, folder))
            case Ended(folder, summary):
                print_summary(Console(), summary, folder)

    return tell
