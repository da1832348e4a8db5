"""The pushes that a step predicts, against those that each connection heard."""

import pytest

from harness.judge.room.delivery import LOBBY_CHANGED, UNDECIDED, Audience, Mismatch
from harness.judge.room.log import Heard, Op
from harness.judge.room.shown import ACCEPTED, ReactionShown, Refusal
from harness.judge.room.state import Span
from harness.judge.room.step import Step
from tests.support.steps import LINES, Model, waiting

WAVE, WOW, GG = (ReactionShown(0, name) for name in ("wave", "wow", "gg"))
ANN, BOB, CAT = LINES["ann"], LINES["bob"], LINES["cat"]
BEGAN, SENT_BY = 100.0, 105.0
FIRST = 50  # the number of the oldest event that the log still has


class Delivery:
    """One step, which pushes to a room that `ann` has entered."""

    def __init__(self, *pushes, entered=("ann",), to=None, lobby=()):
        self.room = waiting("ann", "bob", entered=entered)
        model = Model(self.room, lobby_lines=lobby)
        self.log, self.log.first = model.log, FIRST
        self.step = Step(model.world, model.rules, self.log, Span(BEGAN, SENT_BY), [])
        self.step.pushes = [(self.room, to, push) for push in pushes]
        self.step.lobby_changed = bool(lobby)

    def hears(self, line, *pushes, room="room", sent_after=0.0):
        self.log.events += [Heard(line, room, push, 110.0, sent_after) for push in pushes]
        return self

    def line(self, number, **fields):
        for name, value in fields.items():
            setattr(self.log.lines[number], name, value)
        return self

    def ways(self, *moving, complete=False, start=FIRST, done=()):
        return Audience(self.log, complete, FIRST).deliver(self.step, SENT_BY, start, done, moving)


def moves(name, profile, room="room", answer=None):
    return Op(name, profile, BEGAN, FIRST, room, line=LINES[profile], answer=answer)


def test_a_push_to_the_room_accounts_for_one_event_of_each_connection_in_it():
    delivery = Delivery(WAVE, entered=("ann", "bob")).hears(CAT, WAVE).hears(ANN, WAVE, WAVE).hears(BOB, WAVE)
    assert delivery.ways() == [(51, 53)]


def test_a_push_to_one_profile_is_due_to_no_other():
    delivery = Delivery(WAVE, entered=("ann", "bob"), to="bob").hears(ANN, WAVE).hears(BOB, WAVE)
    assert delivery.ways(complete=True) == [(51,)]


def test_a_step_without_pushes_accounts_for_nothing():
    assert Delivery().hears(ANN, WAVE).ways() == [()]


def test_calls_and_other_rooms_pushes_are_passed_over():
    delivery = Delivery(WAVE).hears(ANN, GG, room="other")
    delivery.log.events.append(moves("react", "ann"))
    assert delivery.hears(ANN, WAVE).ways() == [(52,)]


def test_a_push_that_is_already_explained_is_not_used_again():
    assert Delivery(WAVE).hears(ANN, WAVE, WAVE, WAVE).ways(start=51, done={51}) == [(52,)]


def test_a_search_that_starts_in_the_middle_of_the_log_keeps_the_events_numbers():
    delivery = Delivery(WAVE).hears(ANN, GG, GG, WAVE)
    assert Audience(delivery.log, True, 52).deliver(delivery.step, SENT_BY, 52, (), ()) == [(52,)]


@pytest.mark.parametrize(
    ("heard", "mismatch"),
    [
        ((WOW, WAVE), Mismatch(WAVE, WOW, ANN, late=False, matched=0)),
        ((WAVE, GG), Mismatch(WOW, GG, ANN, late=False, matched=1)),
        ((WAVE,), Mismatch(WOW, None, ANN, late=False, matched=1)),
    ],
)
def test_the_first_push_that_is_wrong_or_missing_is_named(heard, mismatch):
    assert Delivery(WAVE, WOW).hears(ANN, *heard).ways(complete=True) == mismatch


@pytest.mark.parametrize(
    ("sent_after", "ways"),
    [(SENT_BY, [(50,)]), (SENT_BY + 0.01, Mismatch(WAVE, WAVE, ANN, late=True, matched=0))],
)
def test_a_push_is_late_if_it_came_after_the_answer_to_a_call_sent_when_it_was_overdue(sent_after, ways):
    assert Delivery(WAVE).hears(ANN, WAVE, sent_after=sent_after).ways() == ways


MISSING = Mismatch(WAVE, None, ANN, matched=0)


@pytest.mark.parametrize(
    ("complete_to", "complete", "ways"),
    [(SENT_BY, False, UNDECIDED), (SENT_BY + 0.01, False, MISSING), (SENT_BY, True, MISSING)],
)
def test_a_push_is_awaited_until_a_later_call_is_answered_or_all_has_been_heard(complete_to, complete, ways):
    assert Delivery(WAVE).line(ANN, complete_to=complete_to).ways(complete=complete) == ways


@pytest.mark.parametrize(("complete_to", "ways"), [(SENT_BY, [()]), (SENT_BY + 0.01, MISSING)])
def test_a_push_may_be_lost_with_its_connection_unless_that_answered_a_later_call(complete_to, ways):
    assert Delivery(WAVE).line(ANN, ended_at=200.0, complete_to=complete_to).ways() == ways


def test_one_connection_that_may_still_hear_leaves_the_step_undecided():
    assert Delivery(WAVE, entered=("ann", "bob")).hears(BOB, WAVE).ways() is UNDECIDED


def test_a_wrong_push_does_not_wait_for_a_slow_connection():
    assert Delivery(WAVE, entered=("ann", "bob")).hears(BOB, GG).ways() == Mismatch(WAVE, GG, BOB, matched=0)


@pytest.mark.parametrize(
    ("heard", "ways"), [((WAVE, WOW), [(50, 51), (50,), ()]), ((WAVE, GG), [(50,), ()]), ((WOW,), [()])]
)
def test_a_connection_that_exits_may_hear_only_the_first_pushes(heard, ways):
    assert Delivery(WAVE, WOW).hears(ANN, *heard).ways(moves("exit", "ann"), complete=True) == ways


@pytest.mark.parametrize("call", [("exit", "bob"), ("exit", "ann", "other"), ("enter", "ann")])
def test_only_its_own_exit_from_that_room_excuses_a_connection(call):
    assert Delivery(WAVE).ways(moves(*call), complete=True) == MISSING


@pytest.mark.parametrize(
    ("heard", "ways"), [((WAVE, WOW), [(), (50, 51)]), ((WOW, GG), [(), (50,)]), ((WAVE,), [()]), ((), [()])]
)
def test_a_connection_that_enters_may_hear_only_the_last_pushes(heard, ways):
    assert Delivery(WAVE, WOW, entered=()).hears(BOB, *heard).ways(moves("enter", "bob")) == ways


def test_a_connection_that_enters_accounts_for_no_more_pushes_than_were_sent():
    assert Delivery(WAVE, entered=()).hears(BOB, WAVE, WAVE).ways(moves("enter", "bob")) == [(), (50,)]


def test_an_enter_that_was_answered_with_the_room_may_have_heard_early_beside_those_inside():
    delivery = Delivery(WAVE).hears(ANN, WAVE).hears(BOB, WAVE)
    assert delivery.ways(moves("enter", "bob", answer=delivery.room.shown())) == [(50,), (50, 51)]


@pytest.mark.parametrize(
    "call",
    [
        ("enter", "bob", "room", ACCEPTED),
        ("enter", "bob", "room", Refusal(None, "terms_required")),
        ("enter", "bob", "other"),
        ("exit", "bob"),
    ],
)
def test_nothing_is_heard_early_by_a_connection_that_does_not_get_into_the_room(call):
    delivery = Delivery(WAVE, entered=()).hears(BOB, WAVE).hears(BOB, WAVE, room="other")
    assert delivery.ways(moves(*call)) == [()]


@pytest.mark.parametrize(("to", "ways"), [("bob", [(), (50,)]), ("ann", [()])])
def test_a_connection_that_enters_never_hears_what_is_for_another_profile(to, ways):
    assert Delivery(WAVE, entered=(), to=to).hears(BOB, WAVE).ways(moves("enter", "bob")) == ways


def test_a_connection_that_enters_again_hears_each_push_once():
    delivery = Delivery(WAVE, entered=("ann", "bob")).hears(ANN, WAVE).hears(BOB, WAVE)
    assert delivery.ways(moves("enter", "ann")) == [(50, 51)]


UNANNOUNCED = Mismatch(LOBBY_CHANGED, None, CAT, matched=0)


@pytest.mark.parametrize(
    ("changes", "ways"),
    [
        ([(BEGAN, SENT_BY)], [()]),
        ([(1.0, 0.0), (BEGAN + 1, 0.0), (200.0, 199.0)], [()]),
        ([(BEGAN - 0.01, 0.0)], UNANNOUNCED),
        ([(200.0, SENT_BY + 0.01)], UNANNOUNCED),
        ([], UNANNOUNCED),
    ],
)
def test_a_change_of_the_lobby_needs_an_announcement_from_the_time_of_the_step(changes, ways):
    assert Delivery(lobby=(CAT,)).line(CAT, lobby_changes=changes).ways(complete=True) == ways


def test_an_announcement_is_awaited_and_may_be_lost_with_its_connection():
    assert Delivery(lobby=(BOB, CAT)).line(CAT, ended_at=200.0).ways() is UNDECIDED
    assert Delivery(lobby=(CAT,)).line(CAT, ended_at=200.0).ways() == [()]


def test_a_step_that_leaves_the_lobby_alone_needs_no_announcement():
    delivery = Delivery(lobby=(CAT,))
    delivery.step.lobby_changed = False
    assert delivery.ways(complete=True) == [()]


def test_a_missing_announcement_is_named_only_once_the_rooms_own_pushes_are_heard():
    delivery = Delivery(WAVE, lobby=(CAT,)).line(CAT, complete_to=200.0)
    assert delivery.ways() is UNDECIDED
    assert delivery.hears(ANN, WAVE).ways() == Mismatch(LOBBY_CHANGED, None, CAT, matched=1)
