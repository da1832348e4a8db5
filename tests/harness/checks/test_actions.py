import pytest

from harness.checks.actions import judge_unplayed
from tests.support.bench import Bench

PASS = {"type": "pass"}


def following():
    """A table where the seat on turn may pass."""
    bench = Bench()
    bench.play()
    return bench, bench.server.turn


def test_a_refused_legal_action_is_unexplained_and_put_in_words():
    bench = Bench()
    seat, action = bench.choose()
    bench.send(seat, action)
    bench.answer(seat, "must_beat")
    assert bench.found.refusals == [("unexplained", "must_beat")]
    assert bench.broken == ["refusal-explained"]
    assert f"seat {seat} played" in bench.found.breaches[0].message


def test_an_action_that_the_timer_beat_is_raced():
    bench, seat = following()
    bench.now += 19.99
    bench.send(seat, PASS)
    bench.time_out(after=0.02)
    bench.answer(seat, "not_your_turn")
    assert (bench.found.refusals, bench.broken) == ([("raced", "not_your_turn")], [])
    assert 2 not in bench.hand.placed


def test_a_race_explains_only_the_code_that_the_later_state_gives():
    bench, seat = following()
    bench.send(seat, PASS)
    bench.time_out(after=20)
    bench.answer(seat, "not_your_cards")
    assert bench.broken == ["refusal-explained"]


@pytest.mark.parametrize(("loading", "cause"), [(True, "raced"), (False, "unexplained")])
def test_room_not_found_is_excused_only_while_rooms_load(loading, cause):
    bench, seat = following()
    bench.send(seat, PASS)
    bench.answer(seat, "room_not_found", loading)
    assert bench.found.refusals == [(cause, "room_not_found")]


def test_a_refused_action_that_was_played_anyway_is_found():
    bench = Bench(turn_seconds=0)
    seat, action = bench.choose()
    bench.send(seat, action)
    bench.apply(seat, action)
    bench.answer(seat, "not_your_turn")
    assert "action-once" in bench.broken


def test_an_accepted_action_that_no_view_shows_is_lost():
    bench, seat = following()
    bench.send(seat, PASS)
    bench.answer(seat)
    judge_unplayed(bench.record, bench.hand, accepted_before=bench.now)
    assert bench.broken == []
    judge_unplayed(bench.record, bench.hand, accepted_before=bench.now + 5)
    assert bench.broken == ["action-kept"]


@pytest.mark.parametrize(("after", "broken"), [(20.1, []), (12, ["turn-timer"])])
def test_the_timer_may_move_a_seat_only_when_its_time_is_up(after, broken):
    bench, _ = following()
    bench.time_out(after)
    assert bench.broken == broken


@pytest.mark.parametrize(("taken_over", "broken"), [(True, []), (False, ["action-once"])])
def test_only_a_takeover_may_play_other_cards_for_a_seat(taken_over, broken):
    bench = Bench()
    bench.play(2)
    while (move := bench.choose())[1] == bench.server.timeout_action():
        bench.play()
    bench.push_room(bots=[move[0]] if taken_over else [])
    bench.apply(*move)
    assert bench.broken == broken


def test_an_action_in_doubt_may_be_played_once_even_late():
    bench, seat = following()
    others = [it for it in range(4) if it != seat]
    bench.send(seat, PASS)
    bench.drop([seat])
    bench.come_back([seat])
    bench.apply(seat, PASS, to=others)
    assert bench.broken == []
    assert bench.hand.unplaced == []


def test_a_timers_pass_is_not_taken_for_a_sleeping_phones_own():
    bench, seat = following()
    others = [it for it in range(4) if it != seat]
    attempt = bench.send(seat, PASS)
    bench.apply(seat, PASS, to=others)
    while bench.server.turn != seat or bench.server.timeout_action() != PASS:
        bench.play(to=others)
    bench.now += 20
    bench.apply(seat, PASS, to=others)
    bench.answer(seat)
    assert (attempt.place, bench.broken) == (2, [])


@pytest.mark.parametrize(
    ("code", "cause", "broken"),
    [
        ("must_lead", [("provoked", "must_lead")], []),
        ("not_a_combo", [("unexplained", "not_a_combo")], ["illegal-refused"]),
        (None, [], ["illegal-refused"]),
    ],
)
def test_an_illegal_action_must_get_its_own_refusal(code, cause, broken):
    bench = Bench()
    bench.send(bench.server.turn, PASS).provoked = True
    bench.answer(bench.server.turn, code)
    assert (bench.found.refusals, bench.broken) == (cause, broken)
