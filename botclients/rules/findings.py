"""Turns a disagreement into a finding that says, in words, what differs."""

from collections.abc import Callable
from typing import Any

import msgspec

from botclients.game import Finding, Mismatch, View


def plain(value: object) -> Any:
    """The JSON value of a view or of any part of one."""
    return msgspec.json.decode(msgspec.json.encode(value))


def who(seat: int | None) -> str:
    return "a watcher" if seat is None else f"seat {seat}"


class Contradiction(Exception):
    """What the server showed cannot be right."""

    def __init__(self, kind: Mismatch, message: str, expected: object = None, seen: object = None) -> None:
        super().__init__(message)
        self.finding = Finding(kind, message, plain(expected), plain(seen))


def require_view(
    expected: View, seen: View, source: str, kind: Mismatch, field_words: Callable[[str, Any], str]
) -> None:
    """`source` says where the expected view comes from, as in "the rules give"."""
    if expected == seen:
        return
    ours, theirs = plain(expected), plain(seen)
    # Views that differ only in Python, as a list does from a tuple, are the same on the wire.
    if not (fields := [field for field in ours if ours[field] != theirs[field]]):
        return
    field = fields[0]
    message = (
        f"at move {seen.moves} {field} is {field_words(field, theirs[field])}, "
        f"but {source} {field_words(field, ours[field])}"
    )
    raise Contradiction(
        kind, message, {key: ours[key] for key in fields}, {key: theirs[key] for key in fields}
    )


def holds(seen: object, expected: object) -> bool:
    """Whether a JSON value is the expected one, but for fields that its objects add. True is not 1."""
    if isinstance(expected, dict):
        return isinstance(seen, dict) and all(
            key in seen and holds(seen[key], expected[key]) for key in expected
        )
    if isinstance(expected, list):
        return isinstance(seen, list) and len(seen) == len(expected) and all(map(holds, seen, expected))
    return seen == expected and isinstance(seen, bool) == isinstance(expected, bool)
