"""The stand-in as a process: its settings, folder, ports and event loop."""

import argparse
import asyncio
import logging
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

from botclients.game import Game
from botclients.games import load_game
from botclients.rules.guard import hearing_mistakes
from botclients.text import printable
from botclients.user_code import is_users
from harness.base.errors import STAND_IN_DISK_FAILED, STAND_IN_GAME_FAILED, CannotStart, ExitCode
from harness.base.limits import raise_open_file_limit
from harness.base.shipped import IMPORT_PATH
from harness.standin.context import make_context
from harness.standin.defects import planted
from harness.standin.machine import LimitHandler, end_at_limit
from harness.standin.options import DEFECTS_OF_SECRETS
from harness.standin.server import Server
from harness.standin.settings import Settings, read_settings
from harness.standin.store import Store, open_store

_BACKLOG = 65535  # the kernel cuts it down to its own limit
_OPEN_FILES = (1_048_576, 65_536, 10_240)  # macOS refuses the larger ones whatever its hard limit says


def serve(args: argparse.Namespace) -> int:
    """Serves until SIGTERM or SIGINT, and returns the exit code."""
    try:
        _serve(read_settings(args, os.environ))
    except CannotStart as error:
        print(f"stand-in: {printable(str(error))}", file=sys.stderr)
        return ExitCode.CANNOT_START
    except Exception as error:
        end_at_limit(error)
        raise
    return ExitCode.PASS


def _serve(settings: Settings) -> None:
    for wanted in _OPEN_FILES:
        if raise_open_file_limit(wanted) >= wanted:
            break
    logging.basicConfig(format="%(message)s", handlers=[LimitHandler()])
    game = _game(settings)
    with ExitStack() as stack:
        folder = settings.data or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="stand-in-")))
        stop = partial(_stop, None if settings.data else folder)
        unwritable = f"cannot write the database in {str(folder)!r}"
        store = stack.enter_context(
            open_store(folder, lambda cause: stop(f"{unwritable}: {cause}", STAND_IN_DISK_FAILED))
        )
        _require_rooms_of(game, store)
        stack.enter_context(hearing_mistakes(lambda it: stop(printable(str(it)), STAND_IN_GAME_FAILED)))
        sock = stack.enter_context(_listen(settings.host, settings.port))
        metrics_sock = None
        if settings.metrics_port is not None:
            metrics_sock = stack.enter_context(_listen(settings.host, settings.metrics_port))
        context = make_context(settings, game, store)
        server = Server(context, planted(*(it for it in settings.defects if not is_users(it))))
        with asyncio.Runner(loop_factory=_loop_factory()) as runner:
            runner.run(server.run(sock, metrics_sock))


def _game(settings: Settings) -> Game:
    sys.path += [it for it in os.environ.get(IMPORT_PATH, "").split(os.pathsep) if it and it not in sys.path]
    try:
        right = load_game(settings.game)
        game = load_game(next(filter(is_users, settings.defects), settings.game))
    except LookupError as error:
        raise CannotStart(str(error)) from error
    if game.id != right.id:
        raise CannotStart(f"the defect is one of {game.id}, and the game is {right.id}: give --game too")
    for defect in settings.defects:
        if defect in DEFECTS_OF_SECRETS and not game.has_secrets:
            raise CannotStart(f"the defect {defect} needs hidden cards, and {game.id} hides nothing")
    return game


def _require_rooms_of(game: Game, store: Store) -> None:
    """Another game would close the stored rooms. They are all of one game, so the first tells which."""
    room_id = next(iter(store.room_ids_by_code().values()), None)
    if room_id is not None and (stored := store.room(room_id).game_id) != game.id:
        raise CannotStart(
            f"the database has open rooms of {stored!r:.60}, not of {game.id}: "
            "name that game with --game, or give another --data"
        )


def _stop(temporary: Path | None, why: str, exit_code: int) -> NoReturn:
    """Exits without unwinding, since a client that got an error would count it against the server."""
    with suppress(OSError):  # The log may be on the same disk.
        print(f"stand-in: {why}", file=sys.stderr, flush=True)
    if temporary:
        shutil.rmtree(temporary, ignore_errors=True)
    os._exit(exit_code)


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
