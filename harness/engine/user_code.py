"""Names the place in a user's own code at which it went wrong."""

import inspect
import sysconfig
import traceback
from pathlib import Path

import botclients
import harness

_OURS = tuple(f"{Path(package.__file__ or '').parent}/" for package in (botclients, harness))
_STANDARD, _INSTALLED = sysconfig.get_path("stdlib"), sysconfig.get_path("purelib")


def describe_mistake(error: BaseException, function: object = None) -> str:
    """`function` is named instead if the error was raised only after it had returned."""
    frames = [(it.filename, it.lineno) for it in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        frames.append((error.filename, error.lineno))
    others = [frame for frame in frames if not frame[0].startswith((*_OURS, "<"))]
    # The user's code may itself be an installed package, so a library's frame is better than none.
    places = [frame for frame in others if not frame[0].startswith((_STANDARD, _INSTALLED))]
    places = places or [frame for frame in others if frame[0].startswith(_INSTALLED)][:1]
    if not places and inspect.isfunction(function):
        places = [(function.__code__.co_filename, function.__code__.co_firstlineno)]
    where = f" at {places[-1][0]}, line {places[-1][1]}" if places else ""
    return f"{type(error).__name__}: {error}{where}"
