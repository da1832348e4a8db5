"""A server bot moves within its thinking time."""

import pytest

from harness.judge import observations as seen
from harness.judge.observations import Phase
from harness.scenario import Timers
from tests.support.histories import INSTANT_WIN, History

LATE = ["server-bots"]


def seated(*levels, **setup):
    """Server bots have the last seats. Seat 3 leads the ordinary deal."""
    table = History(seed=None, **setup)
    for seat, level in zip((3, 2), levels, strict=False):
        table.remove(seat)
        table.players[seat], table.bots[seat] = None, level
    return table


@pytest.mark.parametrize(
    ("levels", "think", "allowed"),
    [(["easy"], 0.1, 3), (["easy"], 4.3, 6), (["easy", "hard"], 1.3, 4.7)],
)
def test_a_bot_has_at_least_the_platforms_time_and_more_beside_a_hard_one(levels, think, allowed):
    table = seated(*levels, timers=Timers(bot_think_max=think)).deal()
    assert table.wait(allowed - 0.01).broken == []
    (it,) = table.wait(0.024).violations
    assert (it.expected, it.seen) == (pytest.approx(allowed), round(allowed + 0.01, 2))


def test_a_turn_is_counted_once_when_it_ends_in_time_or_is_found_late():
    prompt, late = seated("easy").deal().wait(2), seated("easy").deal().wait(4).wait(1)
    assert (prompt.ran("server-bots"), prompt.play().ran("server-bots")) == (0, 1)
    assert (late.play().broken, late.ran("server-bots")) == (LATE, 1)


def test_a_late_move_is_found_without_a_tick():
    assert seated("easy").deal().after(3).play().broken == LATE


def test_a_player_on_turn_beside_a_bot_is_not_hurried():
    assert seated("easy").deal().play().wait(10).broken == []


@pytest.mark.parametrize(
    "end",
    [
        lambda table: table.see(seen.PhaseChanged, Phase.LEAVING),
        lambda table: table.see(seen.TableGivenUp, "lost"),
        lambda table: table.push_room(status="between"),
        lambda table: table.push_views(to=[0], alter=lambda view: view.update(counts=[1, 1, 1, 1])),
    ],
)
def test_no_move_is_due_once_the_table_leaves_or_the_hand_is_closed_or_disputed(end):
    assert "server-bots" not in end(seated("easy").deal()).wait(4).broken


def test_no_move_is_due_before_the_first_view_after_the_last_or_without_live_checks():
    tables = (
        seated("easy").deal(to=[]),
        seated("easy").deal(INSTANT_WIN),
        seated("easy", live_checks=False).deal(),
    )
    assert ["server-bots" in it.wait(4).broken for it in tables] == [False] * 3


def test_a_room_that_has_lost_the_bots_seat_is_left_to_other_checks():
    table = seated("easy").deal()
    table.push_room(seatList=table.room()["seatList"][:3], handSeats=[0, 1, 2])
    assert "server-bots" not in table.wait(4).broken


@pytest.mark.parametrize(("taken_over", "broken"), [(True, []), (False, LATE)])
def test_a_takeover_starts_the_bots_time_again_and_a_room_that_is_unchanged_does_not(taken_over, broken):
    table = seated("easy").deal().remove(1).wait(2)
    if taken_over:
        table.bots[1] = "easy"
    assert table.push_room().wait(2).broken == broken
