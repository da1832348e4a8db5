"""Reads the flags of `join`, plays until a signal or the room's end, and says what the judge saw."""

import asyncio
import signal
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

from rich.console import Console

from botclients.bots.joining import read_code
from botclients.bots.opening import MOST_BOTS
from harness.base.errors import ExitCode
from harness.base.parsing import parse_count
from harness.base.questions import read_value
from harness.base.signals import ending_signals
from harness.commands.join.screen import Screen
from harness.commands.join.visit import Visit
from harness.config.flags import typed_flags
from harness.config.settings import read_settings
from harness.formats.folder import RunFolder
from harness.master.single_table import find_server


def join(flags: Namespace) -> int:
    code, settings = read_code(" ".join(flags.code)), read_settings(typed_flags(flags))
    bots = read_value("--bots", flags.bots, lambda text: parse_count(text, 1, MOST_BOTS - 1))
    screen = Screen(Console())
    with ExitStack() as held:
        server = find_server(settings, RunFolder(Path()), held, screen.say)
        visit = Visit(server, settings, code, bots, screen)
        asyncio.run(_until_signalled(visit))
    reasons = visit.conclude()
    if any(reason.fails for reason in reasons):
        return ExitCode.FAIL
    return ExitCode.INCONCLUSIVE if reasons else ExitCode.PASS


async def _until_signalled(visit: Visit) -> None:
    loop, playing = asyncio.get_running_loop(), asyncio.create_task(visit.play())
    numbers = set(ending_signals())

    def stop() -> None:
        """A second signal ends the process at once, but not SIGHUP: a closing terminal sends it twice."""
        loop.add_signal_handler(signal.SIGHUP, lambda: None)
        for number in numbers - {signal.SIGHUP}:
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)
        visit.stop(playing)

    for number in numbers:
        loop.add_signal_handler(number, stop)
    await asyncio.wait([playing])
    if not playing.cancelled():
        playing.result()
