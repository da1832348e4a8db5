"""Loads what a user names as `module:name`, and names the place in their code at which it went wrong."""

import inspect
import pkgutil
import sys
import sysconfig
import traceback
from pathlib import Path
from typing import Any

# A user's code may call `sys.exit`, which must not end our process.
MISTAKES = (Exception, SystemExit)

_OURS = tuple(f"{Path(__file__).parents[1] / package}/" for package in ("botclients", "harness"))
_STANDARD, _INSTALLED = sysconfig.get_path("stdlib"), sysconfig.get_path("purelib")


class CannotLoad(LookupError):
    """The message is one line for the user."""


def is_users(name: str) -> bool:
    return ":" in name


def load(name: str, what: str, shape: Any = object) -> Any:
    """Imports `module:name`, which may also be in the working directory. `what` is "game", say.

    This runs the module's code, so the name must come from the user, never from a stored file or a server.
    """
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        found = pkgutil.resolve_name(name)
    except MISTAKES as error:
        raise CannotLoad(f"the {what} {name!r} cannot be loaded: {describe_mistake(error)}") from error
    if not isinstance(found, shape):
        raise CannotLoad(f"{name!r} is a {type(found).__name__}, not a {what}")
    return found


def describe_mistake(error: BaseException, function: object = None) -> str:
    """`function` is named instead if the error was raised only after it had returned."""
    place = users_place(error)
    if place is None and inspect.isfunction(function):
        place = function.__code__.co_filename, function.__code__.co_firstlineno
    where = f" at {place[0]}, line {place[1]}" if place else ""
    return " ".join(f"{type(error).__name__}: {error}".split()) + where


def users_place(error: BaseException) -> tuple[str, int | None] | None:
    """The innermost file and line of the error's traceback that is neither ours nor a library's."""
    frames = [(it.filename, it.lineno) for it in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        frames.append((error.filename, error.lineno))
    others = [frame for frame in frames if not frame[0].startswith((*_OURS, "<"))]
    # The user's code may itself be an installed package, so a library's frame is better than none.
    places = [frame for frame in others if not frame[0].startswith((_STANDARD, _INSTALLED))]
    places = places or [frame for frame in others if frame[0].startswith(_INSTALLED)][:1]
    return places[-1] if places else None
