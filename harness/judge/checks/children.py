"""A restricted child never shares a room with a device or with another account's profile.

Each Room that any of our profiles is shown is judged by itself, so this goes on when the room model has
stopped. It knows only whose account each profile is, and the parents' calls.
"""

from typing import Any

from msgspec import Struct

from botclients.rooms import ContractMismatch, Room
from botclients.rooms.codes import PARENT_PERMISSION
from botclients.rooms.pushes import RoomPush
from harness.judge import observations as seen
from harness.judge.check import Check
from harness.judge.checks.calls import body_of
from harness.judge.excuses import ALREADY_REPORTED
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on, push_decoder
from harness.judge.room.entry import ACCOUNT, NAMED, OWN
from harness.judge.room.reading import ROOM_ANSWERS, ROOM_BODIES
from harness.judge.state import LONG_AGO
from harness.judge.tolerances import STOPPING_S

CHILD_APART = Check(
    "child-apart", "A restricted child never shares a room with a device or another account's profile"
)
CHILD_APART_AFTER_OPENING = Check(
    "child-apart-after-opening",
    "No other account gets in with a restricted child after its host has opened an `own` room",
    narrow=True,
)


class Child(Struct, gc=False):
    off_since: float | None  # from then on its switch has surely been off
    turned_off_at: float | None  # when the first call that may have turned it off was sent
    turning_on: set[int] = set()  # the calls that await their answer
    on_in_doubt_at: float = LONG_AGO

    @property
    def restricted_since(self) -> float | None:
        return None if self.turning_on else self.off_since


class OwnRoom(Struct, gc=False):
    """One in which a child has been seen while it was `own`."""

    children: dict[str, float] = {}  # those that have stayed since, and when each was last seen in it
    opening: int | None = None  # the call that opened it, or may have
    opened_by: float | None = None  # when that was answered


class ChildNotes(Struct):
    accounts: dict[str, str] = {}  # by profile
    children: dict[str, Child] = {}
    rooms: dict[str, OwnRoom] = {}
    # By connection: all that was pushed before this time has been heard.
    heard_to: dict[int, float] = {}
    reported: set[tuple[str, str, str]] = set()  # each as its check, room and child


def _notes(judge: Judge) -> ChildNotes | None:
    """None at a table without accounts."""
    return judge.notes(ChildNotes) if ChildNotes.__name__ in judge.state.notes else None


@on(seen.ProfileInAccount)
def _described(judge: Judge, it: seen.ProfileInAccount) -> None:
    notes = judge.notes(ChildNotes)
    notes.accounts[it.profile] = it.account
    if it.age_band is not None:
        since = None if it.play_with_others else LONG_AGO
        notes.children[it.profile] = Child(since, since)


@on(seen.CallSent)
@on(seen.CallAnswered)
@on(seen.CallRefused)
@on(seen.CallFailed)
def _take_call(judge: Judge, it: seen.OnCall) -> None:
    if (notes := _notes(judge)) is None:
        return
    call = it.call
    if call.name == "change_profile":
        _follow_switch(notes, it)
    elif call.name == "change_room":
        _follow_opening(judge, notes, it)
    elif call.name in ("join", "watch") and isinstance(it, seen.CallAnswered | seen.CallRefused):
        room_id = call.arguments[0]
        if any(_came_by_opening(judge, notes, room_id, child, call.profile) for child in notes.children):
            judge.ran(CHILD_APART_AFTER_OPENING)
    if not isinstance(it, seen.CallAnswered):
        return
    if call.connection is not None:
        notes.heard_to[call.connection] = max(call.sent_at, notes.heard_to.get(call.connection, LONG_AGO))
    if call.name in ROOM_ANSWERS | ROOM_BODIES and bytes(it.body) != b"null":
        _judge_room(judge, notes, body_of(it, Room), call.sent_at, call.connection)


def _change_of(call: seen.Call) -> tuple[str, dict[str, Any]]:
    """The id of what the call changes, and its fields, which an empty change leaves out."""
    return call.arguments[0], call.arguments[1] if len(call.arguments) > 1 else {}


def _follow_switch(notes: ChildNotes, it: seen.OnCall) -> None:
    """Only an adult of its account speaks for a child, whatever the server lets others do."""
    call = it.call
    target, fields = _change_of(call)
    child, allowed = notes.children.get(target), fields.get("play_with_others")
    is_parent = call.profile not in notes.children and notes.accounts.get(call.profile) == notes.accounts.get(
        target
    )
    if child is None or allowed is None or not is_parent:
        return
    if not allowed:
        if child.turned_off_at is None and _may_have_run(it):
            child.turned_off_at = call.sent_at
        # A call that got no answer may still run after this one, for as long as a server takes to stop.
        settled = not child.turning_on and call.sent_at > child.on_in_doubt_at + STOPPING_S
        if isinstance(it, seen.CallAnswered) and settled and child.off_since is None:
            child.off_since = it.at
    elif isinstance(it, seen.CallSent):
        child.turning_on.add(call.number)
    else:
        child.turning_on.discard(call.number)
        if _may_have_run(it):
            child.off_since = child.turned_off_at = None
            child.on_in_doubt_at = it.at if isinstance(it, seen.CallFailed) else child.on_in_doubt_at


def _may_have_run(it: seen.OnCall) -> bool:
    return isinstance(it, seen.CallAnswered) or (
        isinstance(it, seen.CallFailed) and it.failure.errno != "ECONNREFUSED"
    )


def _follow_opening(judge: Judge, notes: ChildNotes, it: seen.OnCall) -> None:
    call = it.call
    room_id, fields = _change_of(call)
    caller = notes.children.get(call.profile)
    opens = fields.get("entry") in (NAMED, ACCOUNT) and (caller is None or caller.restricted_since is None)
    if not opens or (room := notes.rooms.get(room_id)) is None:
        return
    if isinstance(it, seen.CallSent):
        room.opening = call.number if room.opening is None else room.opening
    if room.opening != call.number:
        return
    children = {child for child in room.children if notes.children[child].restricted_since is not None}
    protected = False  # A mended server may leave no such room for another account to try.
    if isinstance(it, seen.CallAnswered):
        room.opened_by, shown = it.at, body_of(it, Room)
        protected = shown.entry == OWN or children.isdisjoint(_members(shown))
    elif isinstance(it, seen.CallRefused) and not call.repeated:
        room.opening, protected = None, it.code == PARENT_PERMISSION
    if children and protected:
        judge.ran(CHILD_APART_AFTER_OPENING)


def _came_by_opening(judge: Judge, notes: ChildNotes, room_id: str, child: str, other: str) -> bool:
    """Whether a meeting of the two is the one that the platform is suspected of. It does keep devices out."""
    room, off_at = notes.rooms.get(room_id), notes.children[child].turned_off_at
    if room is None or room.opening is None or child not in room.children or off_at is None:
        return False
    is_device = other in judge.state.profiles and other not in notes.accounts
    is_outsider = notes.accounts.get(other) != notes.accounts[child]
    return is_outsider and not is_device and (room.opened_by is None or off_at <= room.opened_by)


@on(seen.Connected)
def _connected(judge: Judge, it: seen.Connected) -> None:
    if (notes := _notes(judge)) is not None:
        notes.heard_to[it.connection] = judge.state.clients[it.connection].tried_at


@on(seen.ClientRemoved)
def _removed(judge: Judge, it: seen.ClientRemoved) -> None:
    if (notes := _notes(judge)) is not None:
        notes.heard_to.pop(it.connection, None)


@on(seen.RoomPushed)
def _seat_heard(judge: Judge, it: seen.RoomPushed) -> None:
    if (notes := _notes(judge)) is not None:
        _judge_room(judge, notes, it.room, notes.heard_to.get(it.connection, LONG_AGO), it.connection)


@on(seen.Received)
def _heard(judge: Judge, it: seen.Received) -> None:
    if it.name != "Room" or it.connection is None or (notes := _notes(judge)) is None:
        return
    try:
        push = push_decoder(judge.setup.game).decode(it.name, it.raw)
    except ContractMismatch:
        return  # `contract` reports it.
    assert isinstance(push, RoomPush)
    _judge_room(judge, notes, push.room, notes.heard_to.get(it.connection, LONG_AGO), it.connection)


def _members(room: Room) -> list[str]:
    return sorted({*room.watchers, *(it.profile_id for it in room.seat_list if it.profile_id)})


def _judge_room(judge: Judge, notes: ChildNotes, room: Room, since: float, connection: int | None) -> None:
    """The server read the room at some time after `since`."""
    members = _members(room)
    children = [it for it in members if it in notes.children]
    _note_stays(notes, room, members, since, judge.state.now)
    for child in children:
        restricted_since = notes.children[child].restricted_since
        if restricted_since is None or since < restricted_since:
            continue
        judge.ran(CHILD_APART)
        met = {
            CHILD_APART_AFTER_OPENING
            if _came_by_opening(judge, notes, room.id, child, it)
            else CHILD_APART: it
            for it in members
            if notes.accounts.get(it) != notes.accounts[child]
        }
        for check, other in met.items():
            _report(judge, notes, check, room, (child, other), connection)


def _note_stays(notes: ChildNotes, room: Room, members: list[str], since: float, now: float) -> None:
    children = [it for it in members if it in notes.children]
    is_own = room.entry == OWN and len({notes.accounts.get(it) for it in members}) == 1
    if is_own and children:
        notes.rooms.setdefault(room.id, OwnRoom()).children.update(dict.fromkeys(children, now))
    if (known := notes.rooms.get(room.id)) is None:
        return
    # A Room that may be older than what we know says nothing of who has left, or that it is `own` again.
    known.children = {it: at for it, at in known.children.items() if it in members or since < at}
    if is_own and known.opened_by is not None and since >= known.opened_by:
        known.opening = known.opened_by = None


def _report(
    judge: Judge, notes: ChildNotes, check: Check, room: Room, pair: tuple[str, str], connection: int | None
) -> None:
    child, other = pair
    if (key := (check.name, room.id, child)) in notes.reported:
        judge.grant(ALREADY_REPORTED)
        return
    notes.reported.add(key)

    def place(profile: str) -> str:
        return "watching" if (seat := room.seat_of(profile)) is None else f"in seat {seat}"

    who = "a device's profile" if other in judge.state.profiles else "a stranger"
    who = "another account's profile" if other in notes.accounts else who
    problem = (
        f"a child whose switch is off ({place(child)}) shares a room with {who} ({place(other)}); "
        f"its entry is {room.entry}"
    )
    if check is CHILD_APART_AFTER_OPENING:
        judge.ran(check)
        problem += ", and the host opened it while it was own and the child was in it"
    judge.report(
        Violation(check, problem, "nobody from outside the account", other, connection, room=room.id)
    )
