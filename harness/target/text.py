"""What a server or a command said, made fit for one line of a message."""

import os
from typing import IO

_MAX_CHARACTERS = 200
_TAIL_BYTES = 4096


def one_line(text: str) -> str:
    """Control characters become spaces, so that they cannot steer a terminal."""
    printable = "".join(c if c.isprintable() else " " for c in text[:_TAIL_BYTES])
    return " ".join(printable.split())[:_MAX_CHARACTERS]


def last_line(output: IO[bytes]) -> str:
    size = os.fstat(output.fileno()).st_size
    tail = os.pread(output.fileno(), _TAIL_BYTES, max(0, size - _TAIL_BYTES))
    lines = tail.decode(errors="replace").strip().splitlines()
    return one_line(lines[-1]) if lines else "no output"
