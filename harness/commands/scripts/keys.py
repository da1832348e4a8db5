"""Finds the keys of a script that nothing reads, which in a hand-written one are mostly misspelt."""

from collections.abc import Iterator
from typing import Any, get_args

from msgspec import Struct
from msgspec.structs import fields

from botclients.rooms import RoomSettings
from harness.base.errors import CannotStart
from harness.base.parsing import nearest
from harness.formats.script import AnyStep, Script
from harness.scenario import TableKind, Timers

_STEPS = {it.__struct_config__.tag: it for it in get_args(AnyStep)}


def unknown_keys(script: dict[str, Any]) -> Iterator[str]:
    """A sentence for each. Refuses an unknown step, and leaves wrong types to the conversion that follows."""
    yield from _unknown(script, Script, "")
    yield from _unknown(script.get("timers"), Timers, "timers: ")
    yield from _unknown(script.get("table"), TableKind, "table: ")
    steps = script.get("steps")
    for number, step in enumerate(steps if isinstance(steps, list) else (), 1):
        if not isinstance(step, dict):
            continue
        if (kind := _STEPS.get(str(step.get("do")))) is None:
            raise CannotStart(f'step {number}: its "do" must be one of {", ".join(map(str, _STEPS))}')
        yield from _unknown(step, kind, f"step {number}: ")
        if step.get("name") == "create_room":
            yield from _unknown(step.get("fields"), RoomSettings, f"step {number}: fields: ")


def _unknown(value: object, kind: type[Struct], place: str) -> Iterator[str]:
    known = [it.encode_name for it in fields(kind)]
    for key in value if isinstance(value, dict) else ():
        if key not in known and key != kind.__struct_config__.tag_field:
            near = nearest(key, known)
            advice = f"did you mean {near}?" if near else f"this release knows {', '.join(known)}"
            yield f"{place}the key {key!r:.60} was ignored: {advice}"
