"""Reads replays from JSON, a JSON array or JSON Lines, gzipped or not."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.base.errors import CannotStart

MIB = 2**20
LARGEST_FILE = 256 * MIB  # packed or unpacked; about 70,000 replays
LARGEST_REPLAY = MIB  # characters of one line or array item; a real one has about 4,000
DEEPEST_NESTING = 64

_GZIP_MAGIC = b"\x1f\x8b"
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()


def read_replays(path: Path) -> Iterator[dict[str, Any]]:
    """Yields one object at a time, at least one, or raises CannotStart with the cause."""
    try:
        values = _values(_text(path))
        first = next(values, None)
        if first is None:
            raise ValueError("it holds no replays")
        yield first
        yield from values
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise CannotStart(f"cannot read {path}: {where}: {error.msg}") from error
    except UnicodeError as error:
        raise CannotStart(f"cannot read {path}: it is not UTF-8 or UTF-16 text; save it as UTF-8") from error
    except (OSError, EOFError, zlib.error, ValueError) as error:
        raise CannotStart(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def _text(path: Path) -> str:
    too_large = f"larger than {LARGEST_FILE // MIB} MiB; split it"
    if path.stat().st_size > LARGEST_FILE:
        raise ValueError(f"it is {too_large}")
    with path.open("rb") as file:
        source = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
        data = source.read(LARGEST_FILE + 1)
    if len(data) > LARGEST_FILE:
        raise ValueError(f"unpacked, it is {too_large}")
    return data.decode(json.detect_encoding(data))


def _values(text: str) -> Iterator[dict[str, Any]]:
    """Objects and arrays of objects, one after another. An array is never held whole."""
    at = _skip_space(text, 0)
    while at < len(text):
        if text[at] != "[":
            value, at = _object(text, at)
            yield value
            continue
        at = _skip_space(text, at + 1)
        more = not text.startswith("]", at)
        while more:
            value, at = _object(text, at)
            yield value
            if more := text.startswith(",", at):
                at = _skip_space(text, at + 1)
        if not text.startswith("]", at):
            raise json.JSONDecodeError("expected a comma or the end of the array", text, at)
        at = _skip_space(text, at + 1)


def _object(text: str, at: int) -> tuple[dict[str, Any], int]:
    """The object that starts here, and where the next thing starts."""
    if not text.startswith("{", at):
        raise json.JSONDecodeError("expected a replay, which is a JSON object", text, at)
    too_deep = f"nested more than {DEEPEST_NESTING} levels deep"
    # Parsing a window keeps an endless value from being built; the small one fits every real replay.
    for size in (LARGEST_REPLAY // 32, LARGEST_REPLAY):
        try:
            value, length = _DECODER.raw_decode(text[at : at + size])
        except RecursionError:
            raise json.JSONDecodeError(too_deep, text, at) from None
        except json.JSONDecodeError as error:
            # A value that the window cut short fails in its last token, or at the start of a string.
            was_cut = error.pos > size - 16 or error.msg.startswith("Unterminated")
            if at + size >= len(text) or not was_cut:
                raise json.JSONDecodeError(f"not valid JSON ({error.msg})", text, at + error.pos) from None
        else:
            if _is_too_deep(value):
                raise json.JSONDecodeError(too_deep, text, at)
            return value, _skip_space(text, at + length)
    raise json.JSONDecodeError(f"a replay is longer than {LARGEST_REPLAY // MIB} MiB", text, at)


def _is_too_deep(value: object) -> bool:
    level: list[Any] = [value]
    for _ in range(DEEPEST_NESTING):
        inside = (item for outer in level for item in (outer.values() if type(outer) is dict else outer))
        if not (level := [item for item in inside if type(item) in (dict, list)]):
            return False
    return True


def _skip_space(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at
