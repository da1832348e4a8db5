"""Turns a violation into the contents of its evidence file."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import msgspec

from harness.engine.story import StoryKeeper, Telling
from harness.engine.story_play import EarlierMove, bounded, find_move
from harness.formats.evidence import Evidence, Message
from harness.formats.story import Place, Story
from harness.judge.findings import LONGEST_TEXT, Violation
from harness.judge.history import OBSERVATIONS_A_MEMBER, Recorder
from harness.judge.observations import ActionAnswered, ActionSent, Observation, RoomPushed, ViewPushed
from harness.judge.state import TableState

KEPT_MESSAGES = 12
LARGEST_VALUE_BYTES = 8000


def earlier_move(violation: Violation, recorder: Recorder) -> EarlierMove | None:
    """What is found wrong with a move after its hand, as in the replay, went wrong when the move was made."""
    hand = recorder.judge.state.hands.get(violation.hand or 0)
    if hand is None or hand.ended_at is None or (move := _move_of(violation)) is None:
        return None
    return find_move(recorder.segment(), hand.number, move)


def _move_of(violation: Violation) -> int | None:
    """The number may be the server's, and so may be none that a move can have."""
    return move if (move := violation.move) is not None and 0 <= move < 2**31 else None


def gather(
    name: str,
    violation: Violation,
    recorder: Recorder,
    keeper: StoryKeeper,
    server_version: str | None,
    earlier: EarlierMove | None = None,
) -> tuple[Evidence, Telling]:
    state = recorder.judge.state
    client = state.clients.get(violation.connection or 0)
    room, recent = violation.room or state.room_id, recorder.recent()
    call = getattr(recent[-1], "call", None) if recent else None
    # A walker makes dozens of calls before the room model is sure, and they would hide the one that mattered.
    at = violation.shown_at if keeper.walk and violation.shown_at is not None else state.now
    profile = client.profile if client else call and call.profile
    telling = keeper.tell(at, state.now, room, profile, earlier.play if earlier else recent)
    telling.told.move_s = round(earlier.at - at, 6) if earlier else None
    _add_staging(telling.told, violation, recorder, keeper)
    time = datetime.now(UTC) - timedelta(seconds=state.now - at)
    evidence = Evidence(
        id=name,
        check=violation.check.name,
        message=violation.message[:LONGEST_TEXT],
        time=time.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        room=room,
        hand=violation.hand or state.latest or None,
        move=_move_of(violation),
        profile_id=client.profile if client else None,
        connection_id=client.connection_id if client else None,
        trace_id=violation.trace_id,
        server_version=server_version,
        game=recorder.judge.game.id,
        game_version=state.version_played,
        expected=bounded(violation.expected, LARGEST_VALUE_BYTES),
        seen=bounded(violation.seen, LARGEST_VALUE_BYTES),
        messages=list(_messages(state, recent[-2 * OBSERVATIONS_A_MEMBER :]))[-KEPT_MESSAGES:],
        story=telling.finished(),
    )
    return evidence, telling


def place_of(state: TableState) -> Place:
    hand = state.hand
    return Place("waiting" if hand is None else "between" if hand.closed else "playing", *state.position)


def _add_staging(story: Story, violation: Violation, recorder: Recorder, keeper: StoryKeeper) -> None:
    """Adds what `repro` needs."""
    state = recorder.judge.state
    story.timers = recorder.judge.setup.timers
    if keeper.table is not None:
        (story.table, story.think), story.place = keeper.table, place_of(state)
        story.ended_near_kill = state.hand is not None and state.hand.ended_near_kill
    else:
        story.steps = keeper.steps(violation.room, violation.shown_at or state.now)


def _messages(state: TableState, recent: list[Observation]) -> Iterator[Message]:
    for seen in recent:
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
