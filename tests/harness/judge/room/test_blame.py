"""Which failed attempt a violation is put down to, which check it breaks, and how it is worded."""

import math

import pytest
from msgspec.structs import replace

from harness.judge.room.blame import Problem, blame, is_denial
from harness.judge.room.delivery import LOBBY_CHANGED, Mismatch
from harness.judge.room.log import Claim, Heard, Op, Person
from harness.judge.room.model import RoomModel, RoomNotes
from harness.judge.room.reads import ANSWER_BODY
from harness.judge.room.search import Attempt, Outcome
from harness.judge.room.shown import (
    ACCEPTED,
    ClosedShown,
    Count,
    HistoryShown,
    Listing,
    ReactionShown,
    Refusal,
    ReplayShown,
    ViewShown,
)
from harness.judge.room.state import Span
from harness.judge.room.timers import Cause, Unasked
from tests.support.fed_model import DECODER
from tests.support.room_logs import Written, counting_down, playing, room, summary, with_seat, with_settings

NOW = 100
# `p0` and `p1` sit, `p2` watches, and `p3` still hears the room after its removal. Line 5 never entered.
STATE = room(1, 2, 3, 4, watchers=("p2",))
ROOM, LOCKED = STATE.shown(), with_settings(STATE, locked=True).shown()
VIEW, REACTION = ViewShown(0, False, False, "rules"), ReactionShown(0, "gg")
FULL, NOT_HOST = Refusal(409, "room_full"), Refusal(403, "not_host")
HOST = "the host in seat 0"
JOIN = f"join() by {HOST} in a room that is waiting"


def op(name="join", by="p0", arguments=(), **fields):
    return replace(Op(name, by, NOW - 1, 0, "a", dict(arguments), at=NOW), **fields)


def heard(push=LOCKED, line=1, room="a"):
    return Heard(line, room, push, NOW, 0)


def timer(cause, latest=math.inf):
    return Unasked(cause, "a", None, 0, latest)


def tried(source, *mismatch, depth=0, **details):
    return Attempt(source, Mismatch(*mismatch, **details) if mismatch else None, depth)


def blamed(event, *attempts, rooms=(STATE,), pending=()):
    log = Written(*rooms).line(1).line(5)
    log.log.events.append(event)
    log.log.people |= {"p0": Person("Lan"), "p1": Person()}
    return blame(log.log, Outcome(log.start, attempts=list(attempts)), pending)


def answered(expected, seen, call=None, **world):
    call = call or op()
    return blamed(call, tried(call, expected, seen), **world)


def pushed(expected, seen, source=None, **details):
    return blamed(op("get_room"), tried(source or op(), expected, seen, 1, matched=0, **details))


OWN = op("watch")
EARLY = tried(timer(Cause.TAKEOVER))
OVERDUE = tried(timer(Cause.COUNTDOWN, NOW - 0.5), ROOM, None, 1, matched=0)
LATE = tried(timer(Cause.IDLE), ROOM, ROOM, 1, late=True, matched=0, depth=1)
JUST_DUE = tried(timer(Cause.DISCONNECT, NOW), ROOM, None, 1, matched=0)
OTHER_CALL = tried(op(), ROOM, None, 1, matched=1)
ALIKE = tried(timer(Cause.HAND_END), ROOM, LOCKED, 1, matched=2)
IN_DOUBT = tried(op("leave", at=None), ROOM, None, 1, matched=3)


@pytest.mark.parametrize(
    ("event", "attempts", "words"),
    [
        (OWN, [OVERDUE, OTHER_CALL, tried(OWN, FULL, ACCEPTED)], "watch() by"),
        (OWN, [OTHER_CALL, ALIKE, OVERDUE], "the countdown"),
        (OWN, [OTHER_CALL, LATE], "the idle limit"),
        (OWN, [OTHER_CALL, LATE, EARLY], "a grace period"),
        (OWN, [ALIKE, JUST_DUE, OTHER_CALL], "join() by"),
        (OWN, [IN_DOUBT, JUST_DUE], "a disconnect"),
        (OWN, [IN_DOUBT], "no order of events explains watch() by"),
        (heard(), [OTHER_CALL, OVERDUE, EARLY], "a grace period"),
        (heard(), [ALIKE, OVERDUE, OTHER_CALL], "join() by"),
        (heard(), [ALIKE, OVERDUE], "the countdown"),
        (heard(), [IN_DOUBT, JUST_DUE, ALIKE], "the end of the hand"),
        (heard(), [IN_DOUBT, JUST_DUE], "no call or timer explains"),
    ],
)
def test_of_several_causes_the_most_telling_is_named(event, attempts, words):
    assert words in blamed(event, *attempts).message


@pytest.mark.parametrize(
    ("cause", "subject", "words"),
    [
        (Cause.TAKEOVER, "takeover", "no server bot has taken the seat"),
        (Cause.COUNTDOWN, "table-moves", "no hand has been dealt"),
    ],
)
def test_an_overdue_timer_is_named_and_not_the_push_that_stands_in_its_place(cause, subject, words):
    overdue = timer(cause, NOW - 0.5)
    failed = blamed(heard(), tried(overdue, ROOM, LOCKED, 1, matched=0))
    never_failed = blamed(heard(), pending=[timer(Cause.IDLE), overdue])
    for problem in (failed, never_failed):
        assert problem.subject == subject
        assert words in problem.message
        assert "locked" not in problem.message


@pytest.mark.parametrize(
    ("pending", "state"),
    [
        pytest.param(timer(Cause.TAKEOVER, NOW), STATE, id="just due"),
        pytest.param(timer(Cause.TAKEOVER, NOW - 1)._replace(room="b"), STATE, id="in another room"),
        pytest.param(timer(Cause.DISCONNECT, NOW - 1)._replace(line=1), STATE, id="may push nothing"),
        pytest.param(timer(Cause.TAKEOVER, NOW - 1), replace(STATE, entries=()), id="nobody could hear it"),
    ],
)
def test_a_timer_that_may_have_run_is_not_named(pending, state):
    assert "no order of events explains" in blamed(OWN, rooms=(state,), pending=[pending]).message


def judged(state, push):
    """Line 1 hears the push, long after every timer of the room was due."""
    written = Written(state).hear(1, push, at=500)
    notes = RoomNotes(log=written.log, positions=[written.start])
    return RoomModel(notes, written.rules, DECODER).judge(complete=True).problem


@pytest.mark.parametrize(
    "state",
    [
        pytest.param(counting_down(1, since=0, players=("p0", None, None)), id="too few players"),
        pytest.param(counting_down(1, since=0, players=("p1", "p2"), watchers=("p0",)), id="only a watcher"),
    ],
)
def test_a_countdown_that_rightly_dealt_nothing_is_not_named(state):
    problem = judged(state, with_settings(state, locked=True).shown())
    assert "no call or timer explains" in problem.message
    assert "locked" in problem.message


def test_an_overdue_timer_is_said_not_to_have_run_only_if_the_push_does_not_show_it():
    state = with_seat(with_settings(playing(1), bots_take_over=True), 1, gone=Span(0, 0))
    locked = with_settings(state, locked=True)
    assert "no server bot has taken the seat" in judged(state, locked.shown()).message
    message = judged(state, with_seat(locked, 1, taken_over=True).shown()).message
    assert "no server bot" not in message
    assert "locked" in message


FAR = replace(LOCKED, host="p1")


@pytest.mark.parametrize(
    ("worse", "better"),
    [
        ({"matched": 0}, {"seen": None, "matched": 1, "depth": 2}),
        ({"seen": FAR}, {"depth": 2}),
        ({"seen": None}, {"seen": replace(FAR, hand=1), "depth": 2}),
        ({"depth": 1}, {}),
    ],
    ids=["more right pushes", "fewer wrong fields", "the right kind", "fewer steps"],
)
def test_of_two_attempts_the_nearer_is_named(worse, better):
    def attempt(name, seen=LOCKED, matched=0, depth=0):
        return tried(op(name), ROOM, seen, 1, matched=matched, depth=depth)

    assert "watch()" in blamed(heard(), attempt("leave", **worse), attempt("watch", **better)).message


@pytest.mark.parametrize(
    ("push", "mismatch", "named"),
    [
        (LOCKED, (ROOM, LOCKED, 1), True),
        (LOCKED, (replace(ROOM, status="between"), LOCKED, 1), False),
        (LOCKED, (replace(ROOM, hand=1), LOCKED, 1), False),
        (LOCKED, (VIEW, LOCKED, 1), False),
        (VIEW, (replace(VIEW, over=True), VIEW, 1), True),
        (VIEW, (ROOM, VIEW, 1), False),
        (LOCKED, (LOCKED, None, 2), True),
        (LOCKED, (LOCKED, ROOM, 2), True),
        (LOCKED, (LOCKED, ROOM, 1), False),
    ],
)
def test_a_timer_is_named_for_a_push_only_if_it_gives_one_like_it(push, mismatch, named):
    problem = blamed(heard(push), tried(timer(Cause.HAND_END), *mismatch, matched=0))
    assert ("the end of the hand" in problem.message) == named


@pytest.mark.parametrize(
    ("push", "subject", "expected", "words"),
    [
        (
            LOCKED,
            "room-state",
            ROOM,
            "a Room push came that no call or timer explains: settings.locked is true, not false",
        ),
        (ROOM, "room-state", ROOM, "a Room push came that no call or timer explains"),
        (VIEW, "view-delivery", None, "a View push came that no call or timer explains"),
        (REACTION, "reactions", None, "a Reaction push came that no call or timer explains"),
        (ClosedShown("idle"), "room-state", None, "a Closed push came that no call or timer explains"),
    ],
)
def test_a_push_without_a_cause_is_held_against_the_room_as_it_was(push, subject, expected, words):
    assert blamed(heard(push)) == Problem(subject, words, expected, push, 101, False)


@pytest.mark.parametrize(
    ("event", "words"),
    [
        (heard(line=5), "an outsider was sent a Room push on a connection that is not in the room"),
        (heard(room="closed"), "Lan was sent a Room push on a connection that is not in the room"),
        (heard(VIEW, line=4), "an outsider was sent a View push although it is no member of the room"),
    ],
)
def test_a_push_to_somebody_with_no_right_to_it_breaks_access_whatever_else_was_tried(event, words):
    problem = blamed(event, OTHER_CALL, EARLY)
    assert problem == Problem("access", words, None, event.push, 100 + event.line)
    assert not problem.of_rules


def test_a_push_to_a_member_who_has_not_entered_gives_nothing_away():
    problem = blamed(heard(), rooms=(replace(STATE, entries=STATE.entries[1:]),))
    assert problem[:2] == (
        "room-state",
        f"{HOST} was sent a Room push on a connection that is not in the room",
    )


@pytest.mark.parametrize(
    ("seen", "subject"),
    [(NOT_HOST, "access"), (FULL, "room-state"), (Refusal(404, "http_404"), "room-state")],
)
def test_a_call_that_is_wrongly_refused_breaks_access_if_the_refusal_denies_a_right(seen, subject):
    assert answered(ACCEPTED, seen).subject == subject
    assert answered(Refusal(400, "http_400"), seen).subject == "room-state"


@pytest.mark.parametrize(
    ("event", "attempts"),
    [
        (heard(line=4), []),
        (heard(VIEW, line=3), []),
        (heard(line=5), [OTHER_CALL, tried(op("enter", line=5), ROOM, LOCKED, 5, matched=0)]),
        (heard(line=5), [OTHER_CALL, tried(op(), FULL, ACCEPTED)]),
    ],
    ids=["a removed player's Room", "a watcher's View", "it is entering", "a call's answer is wrong"],
)
def test_a_push_is_no_fault_of_access_if(event, attempts):
    assert blamed(event, *attempts).subject != "access"


@pytest.mark.parametrize(
    ("cause", "subject"), [(Cause.TAKEOVER, "takeover"), (Cause.COUNTDOWN, "room-state")]
)
def test_an_early_timer_is_named(cause, subject):
    assert blamed(heard(), tried(timer(cause))) == Problem(subject, f"{cause} ran out before it was due")


@pytest.mark.parametrize(
    ("cause", "subject"),
    [
        (Cause.TAKEOVER, "takeover"),
        (Cause.DISCONNECT, "takeover"),
        (Cause.COUNTDOWN, "table-moves"),
        (Cause.HAND_END, "room-state"),
    ],
)
def test_a_timer_breaks_its_own_check_if_its_push_is_late_or_missing_and_not_if_it_is_wrong(cause, subject):
    assert pushed(ROOM, ROOM, timer(cause), late=True).subject == subject
    assert pushed(ROOM, None, timer(cause)).subject == subject
    assert pushed(ROOM, LOCKED, timer(cause)).subject == "room-state"


@pytest.mark.parametrize(
    ("latest", "matched", "subject"),
    [(NOW - 1, 0, "takeover"), (NOW - 1, 1, "room-state"), (NOW, 0, "room-state")],
)
def test_another_push_in_the_place_of_an_overdue_timers_breaks_that_timers_check(latest, matched, subject):
    attempt = tried(timer(Cause.TAKEOVER, latest), ROOM, LOCKED, 1, matched=matched)
    assert blamed(op("get_room"), attempt).subject == subject


@pytest.mark.parametrize(("line", "subject"), [(1, "room-state"), (2, "view-delivery")])
def test_a_view_that_comes_straight_after_the_room_that_it_should_precede_is_not_called_missing(
    line, subject
):
    log = Written(STATE).line(1)
    log.log.events += [heard(ROOM), heard(VIEW, line)]
    problem = blame(log.log, Outcome(log.start, attempts=[tried(op(), VIEW, ROOM, 1, matched=0)]))
    assert problem.subject == subject
    assert ("was sent the Room push before the View push" in problem.message) == (line == 1)


@pytest.mark.parametrize(
    ("expected", "seen", "late", "words"),
    [
        (ROOM, ROOM, True, f"{HOST} was sent the Room push of {JOIN} too late"),
        (ROOM, LOCKED, False, f"in the Room push to {HOST} after {JOIN}, settings.locked is true, not false"),
        (ROOM, None, False, f"after {JOIN}, {HOST} was not sent the Room push that was due"),
        (ROOM, VIEW, False, f"after {JOIN}, {HOST} was not sent the Room push that was due, but a View push"),
        (LOBBY_CHANGED, None, False, f"after {JOIN}, {HOST} was not sent the LobbyChanged push that was due"),
    ],
)
def test_a_wrong_push_is_told_with_its_cause_and_its_connection(expected, seen, late, words):
    assert pushed(expected, seen, late=late)[1:] == (words, expected, seen, 101, False)


@pytest.mark.parametrize(
    ("expected", "seen", "words"),
    [
        (FULL, NOT_HOST, "was answered with not_host, where room_full was due"),
        (FULL, ROOM, "was answered with Room, where room_full was due"),
        (Count(1), ACCEPTED, "was answered with no refusal, room or replay, where a result was due"),
    ],
)
def test_an_answer_of_the_wrong_kind_is_told_with_the_one_that_was_due(expected, seen, words):
    assert answered(expected, seen)[1:] == (f"{JOIN} {words}", expected, seen, None, False)


@pytest.mark.parametrize(
    ("seen", "words"),
    [
        (with_seat(STATE, 1, ready=True).shown(), "seat_list[1].ready is true, not false"),
        (replace(ROOM, seat_list=ROOM.seat_list[:2]), "seat_list is 2 long, not 3 long"),
        (replace(ROOM, seat_list=()), "seat_list is [], not 3 long"),
        (replace(ROOM, watchers=("p3",)), 'watchers is ["p3"], not ["p2"]'),
        (
            replace(ROOM, code="1", status="x", host="p1", seats=9, hand=2),
            'code is "1", not "123456"; status is "x", not "waiting"; '
            'host is "p1", not "p0"; seats is 9, not 3',
        ),
    ],
)
def test_the_first_four_wrong_fields_are_named(seen, words):
    assert answered(ROOM, seen).message == f"in the answer to {JOIN}, {words}"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (
            op("set_seat", "p1", {"seat": 2}),
            "set_seat(seat=2) by the guest in seat 1 in a room that is waiting",
        ),
        (op(ANSWER_BODY, "p2", {"of": "watch"}), "watch() by a watcher in a room that is waiting"),
        (op("act", "p3", {"length": 9}), "act() by an outsider in a room that is waiting"),
        (op("invites", room=None, claim=Claim.NO_DEVICE), "invites() by Lan (no-device)"),
        (op("invites", "p1", room=None), "invites() by a profile"),
        (op("invites", "p2", room=None), "invites() by a profile"),
    ],
)
def test_a_call_is_told_with_its_arguments_and_its_callers_role(call, words):
    assert blamed(call) == Problem("room-state", f"no order of events explains {words}")


@pytest.mark.parametrize(
    ("name", "expected", "seen", "subject"),
    [
        ("act", Refusal(None, "hand_in_progress"), ACCEPTED, "illegal-refused"),
        ("act", Refusal(None, "action_invalid"), ACCEPTED, "illegal-refused"),
        ("act", Refusal(None, "not_seated"), ACCEPTED, "access"),
        ("act", ACCEPTED, Refusal(None, "hand_in_progress"), "room-state"),
        ("start", Refusal(409, "hand_in_progress"), ACCEPTED, "access"),
        ("enter", ACCEPTED, ROOM, "access"),
        ("join", FULL, ACCEPTED, "room-state"),
        ("list_rooms", Listing((summary(STATE),)), Listing(()), "lobby"),
        ("replay", ReplayShown("a", 1, (), 0, ""), Refusal(404, "http_404"), "replay"),
        ("history", FULL, HistoryShown(()), "history"),
        ("stats", Count(1), Count(2), "statistics"),
    ],
)
def test_a_wrong_answer_breaks_the_check_that_fits_it(name, expected, seen, subject):
    assert answered(expected, seen, op(name)).subject == subject


@pytest.mark.parametrize(
    ("expected", "seen", "subject", "of_rules"),
    [
        (VIEW, replace(VIEW, seat=1), "hidden-cards", False),
        (VIEW, replace(VIEW, seat=None), "view-delivery", False),
        (VIEW, replace(VIEW, over=True), "view-delivery", False),
        (VIEW, replace(VIEW, options="other"), "room-state", True),
        (VIEW, replace(VIEW, options="other", over=True), "room-state", False),
        (VIEW, REACTION, "view-delivery", False),
        (REACTION, replace(REACTION, seat=1), "reactions", False),
        (LOBBY_CHANGED, None, "lobby", False),
        (ROOM, with_settings(STATE, options="other").shown(), "room-state", True),
        (ROOM, replace(ROOM, watchers=()), "spectators", False),
        (ROOM, replace(LOCKED, watchers=()), "room-state", False),
        (ROOM, with_seat(STATE, 1, taken_over=True).shown(), "takeover", False),
        (
            room(1).shown(),
            with_seat(with_seat(room(1), 0, taken_over=True), 1, taken_over=True).shown(),
            "takeover",
            False,
        ),
        (ROOM, with_seat(STATE, 1, taken_over=True, ready=True).shown(), "room-state", False),
        (ROOM, with_seat(STATE, 2, taken_over=True).shown(), "room-state", False),
    ],
)
def test_a_wrong_push_breaks_the_check_that_fits_what_differs(expected, seen, subject, of_rules):
    problem = pushed(expected, seen)
    assert (problem.subject, problem.of_rules) == (subject, of_rules)


@pytest.mark.parametrize(
    ("closed", "expected", "seen", "subject", "says_so"),
    [
        ("a", Refusal(404, "http_404"), ROOM, "room-state", True),
        ("b", Refusal(404, "http_404"), ROOM, "access", False),
        ("a", Refusal(404, "http_404"), ACCEPTED, "access", False),
        ("a", LOCKED, ROOM, "room-state", False),
    ],
)
def test_showing_a_room_that_has_closed_is_a_fault_of_its_state_and_not_of_access(
    closed, expected, seen, subject, says_so
):
    rooms = [room(id=it, status="closed" if it == closed else "waiting") for it in "ab"]
    problem = answered(expected, seen, rooms=rooms)
    assert (problem.subject, problem.message.startswith("the room had closed, and ")) == (subject, says_so)


@pytest.mark.parametrize(
    ("call", "answer", "denial"),
    [
        ("start", NOT_HOST, True),
        ("join", FULL, False),
        ("enter", ACCEPTED, True),
        ("enter", ROOM, False),
        ("exit", ACCEPTED, False),
    ],
)
def test_a_denial_is_a_refusal_of_the_caller_or_an_empty_enter(call, answer, denial):
    assert is_denial(call, answer) == denial
