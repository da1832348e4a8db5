"""What one step of the server stores and pushes, and the ways in which it can go."""

import pytest

from harness.judge.room.shown import ACCEPTED, Refusal, ViewShown
from harness.judge.room.state import Span
from harness.judge.room.step import Refused, outcomes
from tests.support.room_logs import OPTIONS, TABLE, WALKER, Written, playing, room, with_seat, with_settings
from tests.support.vectors import GAME

LOCKED = with_settings(room(), locked=True)


def ways(effect, log=None):
    log = log or Written(room(), room(id="b"))
    return list(outcomes(effect, log.start.world, log.rules, log.log, Span(1, 2)))


def test_an_effect_that_does_nothing_has_one_outcome_in_which_nothing_happens():
    (step,) = ways(lambda step: ACCEPTED)
    assert (step.answer, step.pushes, step.lobby_changed, step.choices) == (ACCEPTED, [], False, [])
    assert (step.world.rooms, step.span) == ((room(), room(id="b")), Span(1, 2))


def test_an_effect_is_run_once_for_each_combination_of_what_is_unknown_with_no_first():
    answers = [it.answer for it in ways(lambda step: "".join("ny"[step.maybe()] for _ in range(3)))]
    assert answers == ["nnn", "nny", "nyn", "nyy", "ynn", "yny", "yyn", "yyy"]


def test_a_question_is_asked_only_on_the_ways_that_reach_it():
    steps = ways(lambda step: step.maybe() and step.maybe())
    assert [it.choices for it in steps] == [[False], [True, False], [True, True]]


def test_a_refusal_is_the_answer_and_undoes_nothing():
    def effect(step):
        step.announce(LOCKED)
        raise Refused(409, "no")

    (step,) = ways(effect)
    assert (step.answer, step.world.room("a"), len(step.pushes)) == (Refusal(409, "no"), LOCKED, 1)


def test_an_announced_room_is_stored_in_its_place_and_pushed_to_all_in_it():
    (step,) = ways(lambda step: step.announce(LOCKED))
    assert (step.answer, step.world.rooms) == (LOCKED, (LOCKED, room(id="b")))
    assert (step.pushes, step.lobby_changed) == ([(LOCKED, None, LOCKED.shown())], False)


def test_the_lobby_has_changed_if_any_announcement_of_the_step_says_so():
    (step,) = ways(lambda step: step.announce(step.announce(LOCKED, lobby=True)))
    assert step.lobby_changed


@pytest.mark.parametrize(("rules", "seats"), [(WALKER, {"p0": 0, "p2": 2, "p3": None}), (TABLE, {})])
def test_a_walker_is_due_views_for_those_dealt_in_and_the_watchers(rules, seats):
    state = playing(players=("p0", "p1", None, "p2"), hand_seats=(0, 2, 3), watchers=("p3",))
    state = with_seat(state, 2, bot="easy")
    (step,) = ways(lambda step: step.send_views(state, moved=True, over=False), Written(state, rules=rules))
    assert step.pushes == [
        (state, whose, ViewShown(seat, True, False, OPTIONS)) for whose, seat in seats.items()
    ]


@pytest.mark.parametrize(("ended", "unheard"), [((), False), ((1,), False), ((1, 2), True)])
def test_a_room_is_unheard_once_all_its_lines_have_ended(ended, unheard):
    log = Written(room(1, 2))
    for line in ended:
        log.line(line, ended_at=5)
    assert [it.answer for it in ways(lambda step: step.is_unheard(room(1, 2)), log)] == [unheard]


def test_house_rules_are_compared_only_in_what_the_game_knows():
    options = GAME.options({})
    assert TABLE.options_text(options | {"new": 1}) == TABLE.options_text(options)
    assert TABLE.options_text(options | {next(iter(options)): "other"}) != TABLE.options_text(options)
