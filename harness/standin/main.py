"""The stand-in as a process: its settings, folder, ports and event loop."""

import argparse
import asyncio
import os
import shutil
import socket
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

from botclients.games import game_named
from harness.base.errors import STAND_IN_DISK_FAILED, CannotStart, ExitCode
from harness.base.limits import raise_open_file_limit
from harness.standin.context import make_context
from harness.standin.defects import planted
from harness.standin.server import Server
from harness.standin.settings import Settings, read_settings
from harness.standin.store import open_store

_BACKLOG = 65535  # the kernel cuts it down to its own limit
_OPEN_FILES = (1_048_576, 65_536, 10_240)  # macOS refuses the larger ones whatever its hard limit says


def serve(args: argparse.Namespace) -> int:
    """Serves until SIGTERM or SIGINT, and returns the exit code."""
    try:
        _serve(read_settings(args, os.environ))
    except CannotStart as error:
        print(f"stand-in: {error}", file=sys.stderr)
        return ExitCode.CANNOT_START
    return ExitCode.PASS


def _serve(settings: Settings) -> None:
    for wanted in _OPEN_FILES:
        if raise_open_file_limit(wanted) >= wanted:
            break
    with ExitStack() as stack:
        folder = settings.data or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="stand-in-")))
        store = stack.enter_context(
            open_store(folder, partial(_stop_for_the_disk, folder, not settings.data))
        )
        sock = stack.enter_context(_listen(settings.host, settings.port))
        metrics_sock = None
        if settings.metrics_port is not None:
            metrics_sock = stack.enter_context(_listen(settings.host, settings.metrics_port))
        context = make_context(settings, game_named("tien-len"), store)
        server = Server(context, planted(*settings.defects))
        with asyncio.Runner(loop_factory=_loop_factory()) as runner:
            runner.run(server.run(sock, metrics_sock))


def _stop_for_the_disk(folder: Path, temporary: bool, cause: str) -> NoReturn:
    """Exits without unwinding, since a client that got an error would count it against the server."""
    with suppress(OSError):  # The log may be on the same disk.
        line = f"stand-in: cannot write the database in {str(folder)!r}: {cause}"
        print(line, file=sys.stderr, flush=True)
    if temporary:
        shutil.rmtree(folder, ignore_errors=True)
    os._exit(STAND_IN_DISK_FAILED)


def _listen(host: str, port: int) -> socket.socket:
    """`create_server` sets SO_REUSEADDR, so a restart gets its port back at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise CannotStart(f"cannot listen on port {port} of {host!r}: {reason}") from None


def _loop_factory() -> Callable[[], asyncio.AbstractEventLoop]:
    try:
        import uvloop
    except ImportError:
        return asyncio.new_event_loop
    return uvloop.new_event_loop
