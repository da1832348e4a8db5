"""Puts text from a file on a terminal without letting it act on the terminal."""

import sys

from harness.base.errors import CannotStart, ExitCode


def harmless(value: object, limit: int = 2000) -> str:
    """One line, with every control character spelt out."""
    text = str(value)
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text[:limit])
    return shown + "…" * (len(text) > limit)


def refuse(error: CannotStart) -> int:
    print(harmless(error), file=sys.stderr)
    return ExitCode.CANNOT_START
