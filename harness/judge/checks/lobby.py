"""The lobby lists this run's public rooms and none of its private ones, and announces each new one."""

from msgspec import Struct

from harness.judge.check import Check
from harness.judge.checks.calls import body_of
from harness.judge.excuses import CALL_DELAYS, ROOM_LOADING
from harness.judge.judge import Judge, on
from harness.judge.observations import (
    CallAnswered,
    CallSent,
    ConnectionEnded,
    Pushed,
    RoomLeft,
    RoomOpened,
    Tick,
)
from harness.judge.state import LONG_AGO
from harness.judge.tolerances import FOLLOW_UP_S

LOBBY = Check("lobby", "The lobby lists public rooms, hides private ones and announces changes")
ANNOUNCEMENT_S = 2 * FOLLOW_UP_S


class _Listed(Struct, gc=False):
    id: str


class LobbyNotes(Struct):
    private: set[str] = set()
    watching_since: float | None = None
    told_at: float = LONG_AGO
    unannounced_since: float | None = None


@on(RoomOpened)
def _room_opened(judge: Judge, it: RoomOpened) -> None:
    notes = judge.notes(LobbyNotes)
    if not it.public:
        notes.private.add(it.room_id)
    elif notes.watching_since is not None and it.asked_at > notes.watching_since:
        if notes.told_at >= it.asked_at:
            judge.ran(LOBBY)
        elif notes.unannounced_since is None:
            notes.unannounced_since = it.at


@on(RoomLeft)
def _room_left(judge: Judge, it: RoomLeft) -> None:
    judge.notes(LobbyNotes).private.discard(it.room_id)


@on(CallAnswered, "list_rooms")
def _listed(judge: Judge, it: CallAnswered) -> None:
    state, listed = judge.state, {room.id for room in body_of(it, list[_Listed])}
    if state.room_id is None:
        private = sorted(listed & judge.notes(LobbyNotes).private)
        judge.require(not private, LOBBY, "the lobby lists a private room", [], private)
    elif state.room_id in listed or not judge.excuses(it.call.sent_at, ROOM_LOADING):
        problem = "an open public room is missing from the lobby"
        judge.require(state.room_id in listed, LOBBY, problem, state.room_id, None)


@on(CallAnswered, "watch_lobby")
def _watching(judge: Judge, it: CallAnswered) -> None:
    judge.notes(LobbyNotes).watching_since = it.at


@on(CallSent, "unwatch_lobby")
@on(ConnectionEnded)
def _no_longer_watching(judge: Judge, _: object) -> None:
    if judge.state.room_id is None:
        notes = judge.notes(LobbyNotes)
        notes.watching_since = notes.unannounced_since = None


@on(Pushed)
def _pushed(judge: Judge, it: Pushed) -> None:
    notes = judge.notes(LobbyNotes)
    if it.target == "LobbyChanged":
        if notes.unannounced_since is not None:
            judge.ran(LOBBY)
        notes.told_at, notes.unannounced_since = it.at, None


@on(Tick)
def _judge_announcement(judge: Judge, _: Tick) -> None:
    if judge.state.room_id is not None:
        return
    notes = judge.notes(LobbyNotes)
    since = notes.unannounced_since
    if since is not None and judge.overdue("announcement", since, ANNOUNCEMENT_S, CALL_DELAYS):
        notes.unannounced_since = None
        judge.require(
            False, LOBBY, "a public room was created, and no LobbyChanged came", "LobbyChanged", None
        )
