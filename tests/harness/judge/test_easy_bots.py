"""A late turn is put down to an easy server bot only if that bot could chop out of turn."""

import pytest

from harness.judge import observations as seen
from tests.support.easy_bots import BOT_CAN_CHOP, BOT_CANNOT_CHOP, under_a_two
from tests.support.histories import History

CHECK = "timer-past-easy-bot"


@pytest.mark.parametrize(("deal", "ran"), [(BOT_CAN_CHOP, 1), (BOT_CANNOT_CHOP, 0)])
def test_the_check_runs_only_if_the_replay_shows_that_the_bot_could_chop(deal, ran):
    table = under_a_two(deal).time_out(20)
    assert table.ran(CHECK) == 0
    assert (table.finish().broken, table.ran(CHECK)) == ([], ran)


def test_the_check_does_not_run_unless_the_timer_played():
    assert under_a_two(BOT_CAN_CHOP).after(19).play().finish().ran(CHECK) == 0


@pytest.mark.parametrize(("deal", "check"), [(BOT_CAN_CHOP, CHECK), (BOT_CANNOT_CHOP, "turn-timer")])
def test_a_late_turn_is_reported_once_at_the_audit_under_the_check_that_the_cards_show(deal, check):
    table = under_a_two(deal).wait(22).wait(1)
    move = table.server.moves
    assert table.play().broken == []
    assert (table.finish().broken, table.violations[0].move) == ([check], move)


def test_a_bot_of_another_level_explains_no_late_turn():
    assert under_a_two(BOT_CAN_CHOP, "normal").wait(22).broken == ["turn-timer"]


def test_an_easy_bot_explains_no_late_turn_when_nothing_can_be_chopped():
    table = History(seed=None).remove(2)
    table.players[2], table.bots[2] = None, "easy"
    assert table.deal().play().wait(22).broken == ["turn-timer"]


@pytest.mark.parametrize("end", [(seen.Finished,), (seen.HandAudited, 1)])
def test_with_no_replay_a_late_turn_is_still_reported_and_one_on_time_counts_for_nothing(end):
    late = under_a_two(BOT_CAN_CHOP).wait(22).see(*end)
    assert late.broken == [CHECK]
    assert "no replay showed its cards" in late.violations[0].message
    assert under_a_two(BOT_CAN_CHOP).time_out(20).see(*end).ran(CHECK) == 0


def test_a_held_table_is_stuck_only_once_an_absent_seat_would_have_been_taken_over():
    table = under_a_two(BOT_CAN_CHOP).wait(120)
    assert table.broken == []
    assert table.wait(1).broken == ["table-moves"]
