"""Where the master's updates go: down a pipe to the CLI or, under plain Locust, to the terminal."""

import atexit
import logging
import os
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import gevent
import gevent.os
import msgspec

from botclients.text import printable
from harness.base.streams import Outlet, replace_streams
from harness.formats.messages import Notice
from harness.master.updates import LAUNCH_VARIABLE, Began, Ended, Launch, NotStarted, Update, Warned

logger = logging.getLogger("rooms-harness")


@cache
def safe_output() -> Outlet:
    """From the first call on, no reader and no full disk makes one of Locust's prints fail."""
    with suppress(OSError, AttributeError):  # What the locustfile has printed comes first.
        sys.stdout.flush()
    return replace_streams(queued=False)[0]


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


def to_terminal(options: Namespace) -> Callable[[Update], None]:
    # Under our own command, that does the printing, and this process is spared the memory.
    from rich.console import Console

    from harness.outputs.closing import print_summary

    console = Console(stderr=options.json)  # a program reads --json from the standard output
    last: list[Ended] = []  # the locustfile's listeners may still change a verdict

    def show_last() -> None:
        for ended in last:
            print_summary(console, ended.summary, ended.folder)

    # After Locust's own tables, which would scroll the verdict away.
    atexit.register(show_last)

    def tell(update: Update) -> None:
        match update:
            case Notice(text) | Warned(text) | Began(_, text):
                logger.info("%s", printable(text))
            case NotStarted(message, _):
                logger.error("%s", printable(message))
            case Ended() if options.headless:
                last[:] = [update]
            case Ended(folder, summary):
                print_summary(console, summary, folder)

    return tell
