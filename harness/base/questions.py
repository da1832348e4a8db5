"""A value that is accepted, but may not mean what was meant, is questioned: a warning says how it was read.

Whatever reads a value calls `question`, and the command that listens decides where the warning is shown.
"""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, TypeVar

from botclients.text import printable
from harness.base.errors import CannotStart

T = TypeVar("T")
_listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def question(text: str) -> None:
    if (listener := _listener.get()) is not None:
        listener(text)


@contextmanager
def _listening(listener: Callable[[str], None]) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def collecting_questions() -> Iterator[list[str]]:
    """They go into the list, and no further."""
    heard: list[str] = []
    with _listening(heard.append):
        yield heard


@contextmanager
def printing_questions(earlier: Iterable[str] = ()) -> Iterator[None]:
    """Prints each once, to standard error, which leaves an answer in JSON whole."""
    printed: set[str] = set()

    def show(text: str) -> None:
        if text not in printed:
            printed.add(text)
            with suppress(OSError):
                print(f"Warning: {printable(text)}", file=sys.stderr, flush=True)

    for text in earlier:
        show(text)
    with _listening(show):
        yield


def read_value(name: str, text: str, read: Callable[[str], T]) -> T:
    """Reads the value of a flag or a variable, whose name goes in front of any refusal or question."""
    if not text.strip():
        raise CannotStart(f"{name} is empty: give it a value, or leave it out")
    try:
        with collecting_questions() as heard:
            value = read(text)
    except CannotStart as error:
        raise CannotStart(f"{name}: {error}") from error
    for it in heard:
        question(f"{name}: {it}")
    return value


def or_default(name: str, text: str | None, default: str) -> str:
    """For the few flags that release 0.1.0 let be empty, as an unset shell variable leaves them."""
    if text is not None and not text.strip():
        question(f"{name} is empty, so it was read as {default}")
        return default
    return default if text is None else text


class LastCounts(argparse.Action):
    """Stores a value as argparse does, and remembers whether it replaced another."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        value: Any,
        flag: str | None = None,
    ) -> None:
        setattr(namespace, self.dest, value)
        if flag is not None:
            # pytest parses more than once, into shallow copies, so nothing is changed in place.
            given = values_given(namespace)
            namespace.values_given = {**given, flag: [*given.get(flag, []), str(value)]}


def values_given(namespace: object) -> dict[str, list[str]]:
    """By flag, in the order of typing."""
    return getattr(namespace, "values_given", {})


def repeated_flags(namespace: object) -> list[str]:
    """The questions about flags that take one value and got several."""
    return [
        f"{flag} was given more than once, and only the last counts: {values[-1]}"
        for flag, values in values_given(namespace).items()
        if len(set(values)) > 1
    ]
