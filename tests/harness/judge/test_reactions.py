import pytest

from harness.judge import observations as seen
from harness.judge.observations import Link
from tests.support.histories import ROOM_ID, History

FIRST, SECOND = (1, "gg"), (1, "wow")


def burst(table=None, seconds=0):
    """Seat 1 reacts twice, and hears itself."""
    table = (table or History(players=2)).answered("react", ROOM_ID, "gg", connection=2)
    table.see(seen.ReactionPushed, 2, *FIRST)
    return table.after(seconds).answered("react", ROOM_ID, "wow", connection=2)


def end(table, *heard, done=True):
    for reaction in heard:
        table.see(seen.ReactionPushed, 1, *reaction)
    return table.see(seen.BehaviourEnded, "react", done)


@pytest.mark.parametrize("heard", [[], [SECOND], [FIRST, SECOND], [FIRST, FIRST], [(0, "gg")]])
def test_everyone_must_hear_the_first_of_a_burst_from_its_seat_and_no_more(heard):
    assert end(burst(), *heard).broken == ["reactions"]


@pytest.mark.parametrize(("seconds", "broken"), [(1.39, ["reactions"]), (1.41, [])])
def test_a_burst_that_was_slow_may_let_a_second_reaction_through(seconds, broken):
    assert end(burst(seconds=seconds), FIRST, SECOND).broken == broken


def test_each_burst_is_judged_by_itself():
    table = end(burst(end(burst(), FIRST)), FIRST)
    assert (table.broken, table.ran("reactions")) == ([], 4)


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda table: table.remove(0),
        lambda table: table.go_away(0),
        lambda table: table.go_away(0).after(1).come_back(0),
        lambda table: table.see(seen.LoopPaused, 1),
    ],
)
def test_a_connection_that_may_have_missed_it_need_not_hear(meanwhile):
    table = end(meanwhile(burst()))
    assert (table.broken, table.ran("reactions")) == ([], 1)


def test_a_connection_that_was_slow_at_the_start_need_not_hear():
    table = burst(History(players=2).see(seen.LinkChanged, 1, Link.SLOW))
    assert end(table.see(seen.LinkChanged, 1, Link.NORMAL)).broken == []


def test_a_burst_that_was_cut_short_is_not_judged():
    assert end(burst(), done=False).ran("reactions") == 0


def test_a_flood_of_reactions_is_not_all_kept():
    assert len(end(burst(), *[FIRST] * 50).violations[0].seen) == 8
