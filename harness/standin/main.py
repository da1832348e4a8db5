"""The stand-in as a process: its settings, folder, ports and event loop."""

import argparse
import asyncio
import os
import resource
import socket
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from botclients.games import game_named
from harness.base.errors import CannotStart, ExitCode
from harness.standin.context import make_context
from harness.standin.defects import PLANTED
from harness.standin.server import Parts, Server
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
    _raise_open_file_limit()
    with ExitStack() as stack:
        folder = settings.data or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="stand-in-")))
        store = stack.enter_context(open_store(folder))
        listener = stack.enter_context(_listen(settings.host, settings.port))
        metrics_listener = None
        if settings.metrics_port is not None:
            metrics_listener = stack.enter_context(_listen(settings.host, settings.metrics_port))
        context = make_context(settings, game_named("tien-len"), store)
        server = Server(context, PLANTED[settings.defect] if settings.defect else Parts())
        with asyncio.Runner(loop_factory=_loop_factory()) as runner:
            runner.run(server.run(listener, metrics_listener))


def _listen(host: str, port: int) -> socket.socket:
    """`create_server` sets SO_REUSEADDR, so a restart gets its port back at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise CannotStart(f"cannot listen on port {port} of {host!r}: {reason}") from None


def _raise_open_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in _OPEN_FILES:
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))
            return


def _loop_factory() -> Callable[[], asyncio.AbstractEventLoop]:
    try:
        import uvloop
    except ImportError:
        return asyncio.new_event_loop
    return uvloop.new_event_loop
