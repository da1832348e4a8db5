"""Turns a violation into the contents of its evidence file."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec

from harness.formats.evidence import Evidence, Message
from harness.judge.findings import LONGEST_TEXT, Violation
from harness.judge.history import Recorder
from harness.judge.observations import ActionAnswered, ActionSent, RoomPushed, ViewPushed

KEPT_MESSAGES = 12
LARGEST_VALUE_BYTES = 8000


def gather(
    name: str, violation: Violation, recorder: Recorder, history: str, server_version: str | None
) -> Evidence:
    state, move = recorder.judge.state, violation.move
    client = state.clients.get(violation.connection or 0)
    return Evidence(
        id=name,
        check=violation.check.name,
        message=violation.message[:LONGEST_TEXT],
        time=datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        room=violation.room or state.room_id,
        hand=violation.hand or state.latest or None,
        move=move if move is None or 0 <= move < 2**31 else None,
        profile_id=client.profile if client else None,
        connection_id=client.connection_id if client else None,
        trace_id=violation.trace_id,
        server_version=server_version,
        game=recorder.judge.game.id,
        game_version=state.version_played,
        expected=_plain(violation.expected),
        seen=_plain(violation.seen),
        history=history,
        messages=list(_messages(recorder))[-KEPT_MESSAGES:],
    )


def _messages(recorder: Recorder) -> Iterator[Message]:
    state = recorder.judge.state
    for seen in recorder.recent():
        body: object
        match seen:
            case ViewPushed():
                kind, body = "View", seen.raw
            case RoomPushed():
                kind, body = "Room", seen.raw
            case ActionSent():
                kind, body = "Act", seen.action
            case ActionAnswered():
                kind, body = "answer", seen.code
            case _:
                continue
        client = state.clients.get(seen.connection)
        yield Message(
            at_s=round(seen.at - state.now, 4),
            seat=state.room.seat_of(client.profile) if client and state.room else None,
            direction="sent" if kind == "Act" else "received",
            text=f"{kind} {msgspec.json.encode(body)[:LONGEST_TEXT].decode(errors='replace')}",
        )


def _plain(value: object) -> Any:
    text = msgspec.json.encode(value, enc_hook=repr)
    if len(text) > LARGEST_VALUE_BYTES:
        return text[:LARGEST_VALUE_BYTES].decode(errors="replace")
    return msgspec.json.decode(text)
