"""Reads replays from JSON, a JSON array or JSON Lines, gzipped or not, holding little at a time."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from harness.base.errors import CannotStart

MIB = 2**20
LARGEST_FILE = 256 * MIB  # packed or unpacked; about 70,000 replays
MOST_REPLAYS = 1_000_000  # A real one is too long for the largest file to hold as many.
LARGEST_REPLAY = MIB  # characters of one line or array item; a real one has about 4,000
DEEPEST_NESTING = 64

_GZIP_MAGIC = b"\x1f\x8b"
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()


def read_replays(path: Path, what: str = "replay") -> Iterator[dict[str, Any]]:
    """Yields one object at a time, at least one, or raises CannotStart with the cause. `what` names them."""
    try:
        with _opened(path) as text:
            values = _values(_Window(text), what)
            first = next(values, None)
            if first is None:
                raise ValueError(f"it holds no {what}s")
            yield first
            yield from islice(values, MOST_REPLAYS - 1)
            if next(values, None) is not None:
                raise ValueError(f"it holds more than {MOST_REPLAYS:,} records; split it")
    except UnicodeError as error:
        raise CannotStart(f"cannot read {path}: it is not UTF-8 or UTF-16 text; save it as UTF-8") from error
    except (OSError, EOFError, zlib.error, ValueError) as error:
        raise CannotStart(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def _too_large(unpacked: bool = False) -> ValueError:
    return ValueError(f"{unpacked * 'unpacked, '}it is larger than {LARGEST_FILE // MIB} MiB; split it")


@contextmanager
def _opened(path: Path) -> Iterator[io.TextIOWrapper]:
    if path.stat().st_size > LARGEST_FILE:
        raise _too_large()
    with path.open("rb") as file:
        packed = file.peek(2).startswith(_GZIP_MAGIC)
        source = gzip.GzipFile(fileobj=file) if packed else file
        if packed and file.seekable():
            if source.seek(LARGEST_FILE + 1) > LARGEST_FILE:
                raise _too_large(unpacked=True)
            source.seek(0)
        with io.TextIOWrapper(source, json.detect_encoding(source.peek(4)[:4]), newline="") as text:
            yield text


class _Window:
    """The part of a file's text that is being read. It reaches a whole replay beyond `at`."""

    def __init__(self, source: io.TextIOWrapper) -> None:
        self.text, self.at = "", 0
        self._source, self._ended = source, False
        self._read = 0
        self._line = self._column = 1  # of the start of `text`
        self.advance(0)

    def advance(self, length: int) -> None:
        """Also passes the space that follows."""
        self.at += length
        while True:
            space = _SPACE.match(self.text, self.at)
            self.at = space.end() if space else self.at
            if self._ended or len(self.text) - self.at > LARGEST_REPLAY:
                return
            more = self._source.read(LARGEST_REPLAY)
            self._read += len(more)
            if self._read > LARGEST_FILE:  # A pipe cannot be measured beforehand.
                raise _too_large()
            self._line, self._column = self._place(self.at)
            self.text, self.at, self._ended = self.text[self.at :] + more, 0, not more

    def take(self, mark: str) -> bool:
        if found := self.text.startswith(mark, self.at):
            self.advance(len(mark))
        return found

    def error(self, what: str, ahead: int = 0) -> ValueError:
        line, column = self._place(self.at + ahead)
        return ValueError(f"line {line}, column {column}: {what}")

    def _place(self, at: int) -> tuple[int, int]:
        if breaks := self.text.count("\n", 0, at):
            return self._line + breaks, at - self.text.rfind("\n", 0, at)
        return self._line, self._column + at


def _values(window: _Window, what: str) -> Iterator[dict[str, Any]]:
    """Objects and arrays of objects, one after another. An array is never held whole."""
    while window.at < len(window.text):
        if not window.take("["):
            yield _object(window, what)
        elif not window.take("]"):
            yield _object(window, what)
            while window.take(","):
                yield _object(window, what)
            if not window.take("]"):
                raise window.error("expected a comma or the end of the array")


def _object(window: _Window, what: str) -> dict[str, Any]:
    text, at = window.text, window.at
    if not text.startswith("{", at):
        raise window.error(f"expected a {what}, which is a JSON object")
    too_deep = f"nested more than {DEEPEST_NESTING} levels deep"
    # Parsing a slice keeps an endless value from being built; the small one fits every real replay.
    for size in (LARGEST_REPLAY // 32, LARGEST_REPLAY):
        try:
            value, length = _DECODER.raw_decode(text[at : at + size])
        except RecursionError:
            raise window.error(too_deep) from None
        except json.JSONDecodeError as error:
            # A value that the slice cut short fails in its last token, or at the start of a string.
            was_cut = error.pos > size - 16 or error.msg.startswith("Unterminated")
            if at + size >= len(text) or not was_cut:
                raise window.error(f"not valid JSON ({error.msg})", error.pos) from None
        else:
            if _is_too_deep(value):
                raise window.error(too_deep)
            window.advance(length)
            return dict(value)
    raise window.error(f"a {what} is longer than {LARGEST_REPLAY // MIB} MiB")


def _is_too_deep(value: object) -> bool:
    level: list[Any] = [value]
    for _ in range(DEEPEST_NESTING):
        inside = (item for outer in level for item in (outer.values() if type(outer) is dict else outer))
        if not (level := [item for item in inside if type(item) in (dict, list)]):
            return False
    return True
