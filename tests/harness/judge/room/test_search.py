"""Which orders of calls the search allows, when it waits, and when it gives up."""

import pytest
from msgspec.structs import replace

from harness.judge.room import search
from harness.judge.room.delivery import Mismatch
from harness.judge.room.log import Op
from harness.judge.room.reads import ANSWER_BODY
from harness.judge.room.search import Position
from harness.judge.room.shown import ReactionShown, ViewShown
from harness.judge.room.state import World
from tests.support.room_logs import (
    FIRST,
    OPTIONS,
    TABLE,
    WALKER,
    Written,
    playing,
    room,
    with_seat,
    with_settings,
)


def joined(state):
    return with_seat(state, 2, profile="p2")


def locked(state):
    return with_settings(state, locked=True)


def raced(*others):
    """The call that was answered first ran last, which only the reading shows."""
    return Written(room(), *others).race(30, 40).read(with_settings(room(), turn_seconds=30))


@pytest.mark.parametrize(
    ("explained", "oldest", "done"),
    [([], 5, {7}), ([5], 6, {7}), ([6, -1], 5, {6, 7, -1}), ([5, 6], 8, set())],
)
def test_a_position_moves_on_to_the_oldest_event_that_is_not_explained(explained, oldest, done):
    world = World((room(),))
    assert Position(World(), 5, frozenset({7})).after(world, explained) == Position(world, oldest, done)


@pytest.mark.parametrize(("began", "left"), [(101, 0), (101.5, 2)])
def test_a_call_explains_no_push_that_came_before_it_was_sent(began, left):
    log = Written(room(1)).hear(1, joined(room(1)).shown(), at=101).call("join", by="p2", began=began)
    assert log.left() == left


def test_a_call_explains_no_second_push_after_its_answer():
    push = locked(room(1)).shown()
    assert (
        Written(room(1)).hear(1, push).call("change_room", began=100, locked=True).hear(1, push).left() == 1
    )


@pytest.mark.parametrize(("began", "left"), [(101, 0), (101.5, 1)])
def test_a_call_in_doubt_explains_only_what_came_after_it_was_sent(began, left):
    assert Written(room()).read(joined(room()), at=101).doubt("join", began, by="p2").left() == left


def test_a_call_in_doubt_that_would_be_refused_now_may_still_run_later():
    log = Written(locked(room())).doubt("join", by="p2").call("change_room", locked=False)
    assert log.read(joined(room())).left() == 0


@pytest.mark.parametrize(("last", "left"), [(30, 0), (40, 0), (20, 1)])
def test_either_of_two_overlapping_changes_may_have_been_the_last(last, left):
    assert Written(room()).race(30, 40).read(with_settings(room(), turn_seconds=last)).left() == left


def test_a_call_that_would_change_nothing_now_may_have_run_after_another():
    log = Written(room()).call("join", by="p1").call("leave", by="p1", began=100)
    assert log.read(room()).left() == 0


@pytest.mark.parametrize(("shown", "left"), [(locked(room()), 0), (room(), 1)])
def test_the_body_of_an_answer_is_read_after_its_own_change(shown, left):
    log = Written(room()).call("change_room", locked=True)
    assert log.call(ANSWER_BODY, shown.shown("p0"), began=100, follows=FIRST).left() == left


def test_the_body_of_an_answer_may_be_read_before_a_later_change_that_was_heard_first():
    first = locked(room(1))
    log = Written(room(1)).hear(1, first.shown()).hear(1, room(1).shown())
    log.call("change_room", began=100, locked=True)
    log.call(ANSWER_BODY, first.shown("p0"), began=100, follows=FIRST + 2)
    assert log.call("change_room", began=100, locked=False).left() == 0


@pytest.mark.parametrize(("sent_after", "left"), [(102, 0), (102.5, 2)])
def test_a_calls_push_is_sent_before_its_answer(sent_after, left):
    log = Written(room(1)).call("join", by="p2", began=100, at=102)
    assert log.hear(1, joined(room(1)).shown(), at=110, sent_after=sent_after).left() == left


@pytest.mark.parametrize(("sent_after", "left"), [(106, 0), (106.5, 2)])
def test_a_call_in_doubt_pushes_to_everybody_within_five_seconds_of_the_first(sent_after, left):
    push = joined(room(1, 2)).shown()
    log = Written(room(1, 2)).doubt("join", by="p2").hear(1, push, at=101)
    assert log.hear(2, push, at=110, sent_after=sent_after).left() == left


def overheard_while_entering():
    entered = joined(room(2))
    log = Written(room()).line(2).hear(2, joined(room()).shown()).call("join", by="p2", began=100)
    return log.hear(2, entered.shown()).call("enter", entered.shown("p1"), by="p1", line=2, began=100)


def test_a_connection_may_hear_a_push_before_its_own_enter_has_run():
    assert overheard_while_entering().left() == 0


def test_the_narrow_search_does_not_allow_that_and_its_failure_proves_nothing():
    log = overheard_while_entering()
    outcome = log.search().run_narrowly()
    assert (log.left(outcome), outcome.undecided) == (4, True)


@pytest.mark.parametrize("run", [search.Search.run, search.Search.run_narrowly])
def test_a_connection_that_exits_may_miss_a_push_before_its_exit_has_run(run):
    log = Written(room(1, 2)).hear(1, joined(room(1, 2)).shown()).hear(1, joined(room(1)).shown())
    log.call("join", by="p2", began=100).call("exit", by="p1", line=2, began=100)
    assert log.left(run(log.search())) == 0


@pytest.mark.parametrize(("name", "left", "undecided"), [("join", 2, True), ("get_room", 1, False)])
def test_what_follows_an_unanswered_call_waits_for_it_unless_it_only_reads(name, left, undecided):
    log = Written(room()).read(room()).read(room()).read(joined(room())).leave_open(name, 101.5, by="p2")
    outcome = log.search().run()
    assert (log.left(outcome), outcome.undecided) == (left, undecided)


def test_a_search_ends_where_it_is_told_to():
    log = Written(room()).read(room()).read(room())
    assert log.left(log.search(until=FIRST + 1).run()) == 1


@pytest.mark.parametrize("first", [0, FIRST])
@pytest.mark.parametrize("complete", [False, True])
def test_a_push_that_has_not_come_leaves_the_search_undecided_while_it_still_may(first, complete):
    log = Written(room(1), first=first).call("join", by="p2")
    outcome = log.search(complete).run()
    assert (log.left(outcome), outcome.undecided, outcome.exhausted) == (1, not complete, False)


@pytest.mark.parametrize(("complete", "left"), [(False, 1), (True, 0)])
def test_the_search_waits_for_what_may_still_be_heard_before_it_goes_back(complete, left):
    log = raced(room(1, id="b")).doubt("join", room="b", by="p2")
    assert log.left(log.search(complete).run()) == left


def test_a_step_that_is_undecided_does_not_hold_up_another_that_fits():
    log = Written(room(), room(1, id="b")).doubt("join", room="b", by="p2").doubt("join", by="p2")
    log.doubt("change_room", locked=True).read(locked(joined(room())))
    assert log.left(log.search(complete=False).run()) == 0


@pytest.mark.parametrize(("answered", "left"), [(True, 2), (False, 0)])
def test_no_timer_is_taken_for_the_cause_of_a_push_while_an_answered_call_awaits_its_others(answered, left):
    log = Written(room(1), lobby_lines=(4,)).hear(1, room(1).shown())
    log.log.watched_by_strangers |= {"a"}
    (log.call if answered else log.doubt)("change_room", began=100)
    assert log.left(log.search(complete=False).run()) == left


@pytest.mark.parametrize(("settled", "left"), [((), 0), ((FIRST + 1, FIRST + 2), 0), ((FIRST,), 1)])
def test_the_search_keeps_to_its_first_explanation_of_a_settled_event(settled, left):
    log = raced()
    assert log.left(log.search().run(lambda number: number in settled)) == left


def test_an_event_concerns_its_room_and_those_of_the_calls_under_way():
    log = Written().hear(1, room().shown()).call("join", room="b", began=100).aside()
    log.doubt("join", 102, room="c")
    concerned = [log.search().rooms_concerned(FIRST + it) for it in range(3)]
    assert concerned == [{"a", "b"}, {"b", "c"}, {None, "c"}]


@pytest.mark.parametrize(("rules", "limit"), [(TABLE, "MOST_STEPS"), (WALKER, "MOST_STEPS_WITH_HANDS")])
@pytest.mark.parametrize(("spare", "exhausted"), [(0, True), (1, False)])
def test_a_search_has_one_step_for_each_explained_event_and_a_limit_of_others(
    monkeypatch, rules, limit, spare, exhausted
):
    monkeypatch.setattr(search, limit, spare)
    log = Written(room(1), rules=rules).read(room(1)).read(room(1)).read(locked(room(1)))
    searching = log.search()
    for outcome in (searching.run(), searching.run()):
        assert (log.left(outcome), outcome.exhausted, outcome.undecided) == (1, exhausted, False)


@pytest.mark.parametrize(("spare", "exhausted"), [(1, True), (2, False)])
def test_a_timer_that_is_tried_counts_as_a_step(monkeypatch, spare, exhausted):
    monkeypatch.setattr(search, "MOST_STEPS", spare)
    log = Written(playing(1)).read(playing(1)).read(locked(playing(1)))
    assert log.search().run().exhausted == exhausted


def test_the_narrow_search_has_a_walkers_limit_even_at_a_table(monkeypatch):
    monkeypatch.setattr(search, "MOST_STEPS", 0)
    log = raced()
    assert (log.left(), log.left(log.search().run_narrowly())) == (1, 0)


def test_overlapping_readings_that_fit_are_not_tried_in_every_order(monkeypatch):
    monkeypatch.setattr(search, "MOST_STEPS", 5)
    log = Written(room(1))
    for _ in range(6):
        log.read(room(1), began=100)
    outcome = log.read(locked(room(1))).search().run()
    assert (log.left(outcome), outcome.exhausted) == (1, False)


def test_orders_that_end_in_the_same_state_are_followed_once(monkeypatch):
    monkeypatch.setattr(search, "MOST_STEPS", 200)
    outcome = Written(room()).race(*[30] * 5).read(room()).search().run()
    assert not outcome.exhausted


@pytest.mark.parametrize("before", [0, 1])
def test_each_failed_attempt_at_the_last_event_is_kept_with_the_steps_that_led_to_it(before):
    log, seen = Written(room()), with_settings(room(), turn_seconds=30)
    if before:
        log.read(room())
    log.read(seen).doubt("join", log.now, by="p2").doubt("change_room", log.now, locked=True)
    attempts = log.search().run().attempts
    states = [(room(), 0), (joined(room()), 1), (locked(room()), 1), (locked(joined(room())), 2)]
    assert attempts == [
        (log.log.events[-1], Mismatch(state.shown("p0"), seen.shown("p0")), depth, FIRST + before)
        for state, depth in states
    ]


def test_what_fails_at_an_earlier_event_after_going_back_is_not_kept():
    log = Written(room()).call("join", by="p2").call("change_room", began=100, locked=True)
    log.read(room())
    log.doubt("leave", by="p0")
    assert {it.source.name for it in log.search().run().attempts} == {"get_room"}


def watched(state):
    """A stranger who watches explains any Room push that shows no change."""
    log = Written(state, rules=WALKER).hear(1, state.shown())
    log.log.watched_by_strangers |= {"a"}
    return log


def mismatches(log):
    return [it.mismatch for it in log.search().run().attempts if isinstance(it.source, Op)]


@pytest.mark.parametrize("seen", [None, ViewShown(1, False, False, OPTIONS)])
def test_a_call_whose_first_push_fits_is_remembered_though_a_timer_explains_that_push(seen):
    log = watched(playing(1))
    if seen:
        log.hear(1, seen)
    log.call("enter", playing(1).shown("p0"), line=1, began=100)
    assert Mismatch(ViewShown(0, False, False, OPTIONS), seen, 1, matched=1) in mismatches(log)


def test_a_call_whose_first_push_does_not_fit_is_not_remembered_from_before():
    log = watched(room(1)).call("react", line=1, began=100)
    log.log.events[-1].arguments = {"name": "gg"}
    assert mismatches(log) == [Mismatch(ReactionShown(0, "gg"), None, 1, matched=0)]


@pytest.mark.parametrize("answered_first", [False, True])
def test_a_call_that_fits_in_another_way_is_not_remembered_as_a_near_miss(answered_first):
    log = (
        Written(room(1), rules=WALKER).hear(1, playing(1).shown()).hear(1, ViewShown(0, False, True, OPTIONS))
    )
    log.hear(1, replace(playing(1), status="between").shown())
    if answered_first:
        log.call("start", began=100).read(room(1))
    else:
        log.read(locked(room(1))).call("start", began=100)
    outcome = log.search().run()
    assert log.left(outcome) == 2 - answered_first
    assert {it.source.name for it in outcome.attempts if isinstance(it.source, Op)} == {"get_room"}
