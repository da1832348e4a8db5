"""Says what is wrong with an event that no order of calls and timers explains, and what that is about."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec

from botclients.rooms.codes import (
    ACTION_INVALID,
    GAME_TOO_YOUNG,
    HAND_IN_PROGRESS,
    PARENT_GATE_REQUIRED,
    PARENT_PERMISSION,
    ROOM_ACCOUNT_ONLY,
)
from harness.judge.room.admission import PROFILE_NOT_FOUND
from harness.judge.room.delivery import LOBBY_CHANGED, Mismatch
from harness.judge.room.faults import Fault
from harness.judge.room.log import Heard, Log, Op
from harness.judge.room.reads import ANSWER_BODY
from harness.judge.room.search import Attempt, Outcome, event_at
from harness.judge.room.shown import (
    ACCEPTED,
    ClosedShown,
    Count,
    HistoryShown,
    Listing,
    ReactionShown,
    Refusal,
    ReplayShown,
    RoomShown,
    ViewShown,
)
from harness.judge.room.state import CLOSED, World
from harness.judge.room.timers import Cause, Unasked

MOST_DIFFERENCES = 4


class Subject(StrEnum):
    """Each is the name of a check."""

    ROOM = "room-state"
    ACCESS = "access"
    ILLEGAL = "illegal-refused"
    LOBBY = "lobby"
    REACTIONS = "reactions"
    SPECTATORS = "spectators"
    TAKEOVER = "takeover"
    LATE_DEAL = "table-moves"
    VIEWS = "view-delivery"
    SCORES = "series-score"
    REPLAY = "replay"
    HISTORY = "history"
    STATISTICS = "statistics"
    HIDDEN = "hidden-cards"
    REFEREE = "referee"
    TURN_TIMER = "turn-timer"
    INVITATIONS = "invitations"


MODELS_CHECKS = frozenset(it.value for it in Subject)


class Problem(NamedTuple):
    subject: Subject | Fault
    message: str
    expected: object = None
    seen: object = None
    connection: int | None = None
    of_rules: bool = False


_OF_RIGHTS = frozenset({"http_401", "account_required", "not_host", "room_locked", "spectators_off"})
# A server also gives these when it has merely lost a room, a seat or a profile.
_DENIALS = _OF_RIGHTS | {
    *("http_404", PROFILE_NOT_FOUND, "terms_required", "profile_required", "not_seated", "hand_in_progress")
}
_OF_ACCOUNTS = frozenset({GAME_TOO_YOUNG, ROOM_ACCOUNT_ONLY, PARENT_PERMISSION, PARENT_GATE_REQUIRED})
SUBJECTS: dict[type, Subject] = {
    Listing: Subject.LOBBY,
    ReactionShown: Subject.REACTIONS,
    ViewShown: Subject.VIEWS,
    ReplayShown: Subject.REPLAY,
    HistoryShown: Subject.HISTORY,
    Count: Subject.STATISTICS,
}
_TIMED = {
    Cause.TAKEOVER: Subject.TAKEOVER,
    Cause.DISCONNECT: Subject.TAKEOVER,
    Cause.COUNTDOWN: Subject.LATE_DEAL,
}
_NOT_DONE = {
    Cause.TAKEOVER: "a grace period has run out, and no server bot has taken the seat",
    Cause.DISCONNECT: "a disconnect has not been noticed in time",
    Cause.COUNTDOWN: "the countdown to the next deal has run out, and no hand has been dealt",
}
_PROFILES = ("guest", "target")  # the arguments that name one
_NAMES: dict[type, str] = {
    RoomShown: "Room",
    ViewShown: "View",
    ReactionShown: "Reaction",
    ClosedShown: "Closed",
}


def blame(log: Log, outcome: Outcome, pending: Iterable[Unasked] = ()) -> Problem:
    """`pending` is what the server had still to push unasked, in the furthest state."""
    event, world = event_at(log, outcome.furthest), outcome.furthest.world
    attempts = sorted(outcome.attempts, key=_distance)
    calls = [it for it in attempts if isinstance(it.source, Op) and it.source.at is not None]
    timers = [it for it in attempts if isinstance(it.source, Unasked)]
    assert event.at is not None
    mistimed = [it for it in timers if _is_mistimed(it, event.at)]
    if isinstance(event, Op):
        own = [it for it in calls if it.source is event]
        chosen = next(iter(own or mistimed or calls or timers), None)
    else:
        # A hand can end at any time, so that explains a push only if it gives one of that kind.
        alike = [it for it in timers if it.mismatch and _is_near(it.mismatch, event)]
        chosen = next(
            iter([it for it in mistimed if it.mismatch is None] or calls or mistimed or alike), None
        )
        if not any(it.mismatch and it.mismatch.line is None for it in calls) and (
            problem := _not_entitled(log, world, event, calls)
        ):
            return problem
    if chosen is not None:
        return _problem(log, world, chosen, event.at)
    room = world.room(event.room)
    # A connection that is exiting may miss any push, so no attempt fails when all that could hear do exit.
    for timer in pending if room and room.entries else ():
        overdue = timer.room == event.room and timer.latest < event.at and timer.line is None
        if overdue and not (isinstance(event, Heard) and _shows_run(world, timer, event.push)):
            return Problem(_TIMED[timer.cause], _NOT_DONE[timer.cause])
    if isinstance(event, Op):
        return Problem(Subject.ROOM, f"no order of events explains {_source(log, world, event)}")
    expected = room.shown() if room and isinstance(event.push, RoomShown) else None
    words = f"a {_name(event.push)} push came that no call or timer explains"
    if changed := _differences_in_words(expected, event.push) if expected else "":
        words += f": {changed}"
    return _about(log, Mismatch(expected, event.push, event.line), words)


def _shows_run(world: World, timer: Unasked, seen: object) -> bool:
    """Whether a push, whatever else is wrong with it, has the takeover or the deal that was due."""
    if (room := world.room(timer.room)) is None or not isinstance(seen, RoomShown):
        return False
    if timer.cause is Cause.COUNTDOWN:
        return seen.hand > room.hand
    seats = zip(room.shown().seat_list, seen.seat_list, strict=False)
    return timer.cause is Cause.TAKEOVER and any(
        now.profile and now.bot and not was.bot for was, now in seats
    )


def _is_mistimed(attempt: Attempt, now: float) -> bool:
    assert isinstance(attempt.source, Unasked)
    return attempt.mismatch is None or attempt.mismatch.late or attempt.source.latest < now


def _is_near(mismatch: Mismatch, event: Heard) -> bool:
    """Whether the step would give this kind of push at this point of the room's life."""
    expected, seen = mismatch.expected, event.push
    if mismatch.seen is None or mismatch.seen != seen:
        return mismatch.line != event.line
    if isinstance(expected, RoomShown) and isinstance(seen, RoomShown):
        return (expected.hand, expected.status) == (seen.hand, seen.status)
    return type(expected) is type(seen)


def _not_entitled(log: Log, world: World, event: Heard, calls: list[Attempt]) -> Problem | None:
    line, room = log.lines[event.line], world.room(event.room)
    if any(isinstance(it.source, Op) and it.source.line == event.line for it in calls):
        return None
    is_member = room is not None and room.has_member(line.profile)
    if room is None or all(entry.line != event.line for entry in room.entries):
        why = "on a connection that is not in the room"
    elif isinstance(event.push, ViewShown) and not is_member:
        why = "although it is no member of the room"
    else:
        return None
    words = f"{_who(log, world, line.profile, event.room)} was sent a {_name(event.push)} push {why}"
    return Problem(Subject.ROOM if is_member else Subject.ACCESS, words, None, event.push, line.connection)


def _problem(log: Log, world: World, attempt: Attempt, now: float) -> Problem:
    source, mismatch = attempt.source, attempt.mismatch
    cause = _source(log, world, source)
    if mismatch is None:
        assert isinstance(source, Unasked)
        subject = Subject.TAKEOVER if source.cause is Cause.TAKEOVER else Subject.ROOM
        return Problem(subject, f"{cause} ran out before it was due")
    expected, seen = mismatch.expected, mismatch.seen
    if mismatch.line is None:
        words = f"{cause} was answered with {_name(seen)}, where {_name(expected)} was due"
        if type(expected) is type(seen) and not isinstance(seen, Refusal):
            words = f"in the answer to {cause}, {_differences_in_words(expected, seen)}"
        problem = _about(log, mismatch, words, source)
        is_closed = any(it.id == source.room and it.status == CLOSED for it in world.rooms)
        if is_closed and problem.subject is Subject.ACCESS and isinstance(seen, RoomShown):
            return problem._replace(subject=Subject.ROOM, message=f"the room had closed, and {words}")
        return problem
    who = _who(log, world, log.lines[mismatch.line].profile, source.room)
    if mismatch.late:
        words = f"{who} was sent the {_name(expected)} push of {cause} too late"
    elif _are_swapped(log, mismatch, source.room):
        words = f"after {cause}, {who} was sent the {_name(seen)} push before the {_name(expected)} push"
        return Problem(Subject.ROOM, words, expected, seen, log.lines[mismatch.line].connection)
    elif type(expected) is type(seen):
        words = f"in the {_name(seen)} push to {who} after {cause}, {_differences_in_words(expected, seen)}"
    else:
        words = f"after {cause}, {who} was not sent the {_name(expected)} push that was due"
        words += f", but a {_name(seen)} push" if seen else ""
    problem = _about(log, mismatch, words)
    if isinstance(source, Unasked) and source.cause in _TIMED:
        # Once a timer is overdue, whatever is pushed next stands where its push should have.
        if source.latest < now and not (mismatch.matched or mismatch.late):
            if _shows_run(world, source, seen):
                return problem._replace(
                    subject=_TIMED[source.cause], message=f"{words}; it also came too late"
                )
            words = f"{_NOT_DONE[source.cause]}: {who} was not sent the {_name(expected)} push that was due"
            return problem._replace(subject=_TIMED[source.cause], message=words)
        if mismatch.late or seen is None:
            return problem._replace(subject=_TIMED[source.cause])
    return problem


def _are_swapped(log: Log, mismatch: Mismatch, room: str | None) -> bool:
    """Whether a Room and a view came, each in the other's place."""
    pair = (mismatch.seen, mismatch.expected)
    pushes: list[object] = [
        it.push for it in log.events if type(it) is Heard and (it.line, it.room) == (mismatch.line, room)
    ]
    return {type(it) for it in pair} == {RoomShown, ViewShown} and pair in pairwise(pushes)


def _about(log: Log, mismatch: Mismatch, words: str, call: Op | Unasked | None = None) -> Problem:
    expected, seen = mismatch.expected, mismatch.seen
    paths = [path for path, _, _ in _differences(expected, seen)] if type(expected) is type(seen) else []
    connection = None if mismatch.line is None else log.lines[mismatch.line].connection
    of_rules = bool(paths) and all(path.endswith("options") for path in paths)
    subject = _subject(expected, seen, paths, call.name if isinstance(call, Op) else None)
    if log.accounts is not None:
        about_entry = Subject.ACCESS if "settings.entry" in paths else None
        subject = account_subject(log, call, expected, seen) or about_entry or subject
    return Problem(subject, words, expected, seen, connection, of_rules)


def account_subject(log: Log, call: Op | Unasked | None, *answers: object) -> Subject | None:
    """For a call that the rules of accounts decide."""
    if log.accounts is None or not isinstance(call, Op):
        return None
    if call.name in ("invite", "invites") and call.profile in log.accounts.members:
        return Subject.INVITATIONS
    codes = {it.code for it in answers if isinstance(it, Refusal)}
    # A room that is hidden wrongly gives the same 404 as one that is lost, and the former is far likelier.
    hidden = call.name == "get_room" and bool(codes)
    return Subject.ACCESS if hidden or not codes.isdisjoint(_OF_ACCOUNTS) else None


def _subject(expected: object, seen: object, paths: list[str], call: str | None) -> Subject:
    if (
        call == "act"
        and isinstance(expected, Refusal)
        and expected.code in (HAND_IN_PROGRESS, ACTION_INVALID)
    ):
        return Subject.ILLEGAL
    denied_wrongly = (
        isinstance(seen, Refusal) and seen.code in _OF_RIGHTS and not isinstance(expected, Refusal)
    )
    if is_denial(call, expected) or denied_wrongly:
        return Subject.ACCESS
    if isinstance(seen, ViewShown) and "seat" in paths:
        return Subject.VIEWS if seen.seat is None else Subject.HIDDEN
    if expected == LOBBY_CHANGED:
        return Subject.LOBBY
    if paths == ["watchers"]:
        return Subject.SPECTATORS
    if isinstance(seen, RoomShown) and isinstance(expected, RoomShown) and _only_takeovers(expected, seen):
        return Subject.TAKEOVER
    if "options" in paths and isinstance(seen, ViewShown):
        return Subject.ROOM
    return SUBJECTS.get(type(expected)) or SUBJECTS.get(type(seen), Subject.ROOM)


def is_denial(call: str | None, answer: object) -> bool:
    """Whether the answer says that this caller may not do this, or not now."""
    return answer.code in _DENIALS if isinstance(answer, Refusal) else (call, answer) == ("enter", ACCEPTED)


def _only_takeovers(expected: RoomShown, seen: RoomShown) -> bool:
    of_players = {f"seat_list[{number}].bot" for number, it in enumerate(expected.seat_list) if it.profile}
    paths = {path for path, _, _ in _differences(expected, seen)}
    return bool(paths) and paths <= of_players


def _source(log: Log, world: World, source: Op | Unasked) -> str:
    if isinstance(source, Unasked):
        return source.cause.value
    name = source.arguments["of"] if source.name == ANSWER_BODY else source.name
    arguments = {key: it for key, it in source.arguments.items() if key not in ("of", "length", *_PROFILES)}
    for key in _PROFILES if log.accounts else ():
        if (profile := source.arguments.get(key)) is not None:
            arguments[key] = _who(log, world, profile, source.room)
    given = ", ".join(f"{key}={it}" for key, it in arguments.items())
    room = world.room(source.room)
    claim = f" ({source.claim.value})" if source.claim else ""
    where = f" in a room that is {room.status}" if room else ""
    where += f" with entry {room.settings.entry}" if room and log.accounts else ""
    return f"{name}({given}) by {_who(log, world, source.profile, source.room)}{claim}{where}"


def _who(log: Log, world: World, profile: str, room_id: str | None) -> str:
    place = _place(log, world, profile, room_id)
    if log.accounts is None:
        return place
    members = log.accounts.members | dict(world.changed_members)
    if (it := members.get(profile)) is None:
        return f"{place} (a device)"
    kind = f"a child of {it.age_band} with the switch {'on' if it.play_with_others else 'off'}"
    kind = kind if it.age_band else "an adult"
    if (room := world.room(room_id)) is not None and room.host != profile:
        is_same = room.host in members and members[room.host].account == it.account
        kind += ", of the host's account" if is_same else ", not of the host's account"
    return f"{place} ({kind})"


def _place(log: Log, world: World, profile: str, room_id: str | None) -> str:
    room, person = world.room(room_id), log.people.get(profile)
    if room is None:
        return person.name if person and person.name else "a profile"
    if (seat := room.seat_of(profile)) is not None:
        return f"the {'host' if room.host == profile else 'guest'} in seat {seat}"
    return "a watcher" if profile in room.watchers else "an outsider"


def _name(shown: object) -> str:
    if isinstance(shown, Refusal):
        return shown.code
    if isinstance(shown, str):
        return shown
    return "no refusal, room or replay" if shown == ACCEPTED else _NAMES.get(type(shown), "a result")


def _distance(attempt: Attempt) -> tuple[int, int, int]:
    """The attempt that came nearest to what was seen tells best what is wrong."""
    if (mismatch := attempt.mismatch) is None:
        return 0, 0, attempt.depth
    alike = type(mismatch.expected) is type(mismatch.seen)
    differences = (
        sum(1 for _ in _differences(mismatch.expected, mismatch.seen)) if alike else MOST_DIFFERENCES
    )
    return -mismatch.matched, differences, attempt.depth


def _differences(expected: Any, seen: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    if expected == seen:
        return
    if isinstance(expected, msgspec.Struct) and type(expected) is type(seen):
        for name in expected.__struct_fields__:
            yield from _differences(getattr(expected, name), getattr(seen, name), f"{path}.{name}".strip("."))
    elif _are_rows(expected) and _are_rows(seen) and len(expected) == len(seen):
        for number, pair in enumerate(zip(expected, seen, strict=True)):
            yield from _differences(*pair, f"{path}[{number}]")
    else:
        yield path, expected, seen


def _are_rows(value: object) -> bool:
    return isinstance(value, tuple) and all(isinstance(it, msgspec.Struct) for it in value)


def _differences_in_words(expected: object, seen: object) -> str:
    def text(value: Any) -> str:
        return f"{len(value)} long" if value and _are_rows(value) else msgspec.json.encode(value).decode()

    found = list(_differences(expected, seen))[:MOST_DIFFERENCES]
    return "; ".join(f"{path} is {text(it)}, not {text(due)}" for path, due, it in found)
