import pytest

from harness.judge import observations as seen
from tests.support.families import ADULT, CHILD, NEIGHBOUR, board
from tests.support.histories import Observed, judged_again
from tests.support.vectors import GAME

NONE, ONE, TWO = (0, 0, 0), (1, 1, 3), (2, 1, 1)
WRONG = ["account-board"]


def family(name="p0"):
    bot = Observed().see(seen.ProfileInAccount, "p0", **ADULT, name=name)
    return bot.see(seen.ProfileInAccount, "p1", **CHILD).see(seen.ProfileInAccount, "p2", **NEIGHBOUR)


@pytest.mark.parametrize(
    ("by", "week", "rows", "checks"),
    [
        ("p0", ONE, {"p0": ONE, "p1": TWO}, []),
        ("p0", NONE, {"p1": TWO}, []),
        ("p0", ONE, {"p0": TWO}, []),  # a hand ended between the two queries
        ("p0", ONE, {"p1": ONE, "p0": ONE}, []),
        ("p0", ONE, {"p1": TWO, "p0": ONE}, WRONG),
        ("p0", ONE, {"p1": (1, 0, 3), "p0": ONE}, WRONG),
        ("p0", ONE, {}, WRONG),
        ("p0", ONE, {"p0": (1, 0, 3)}, WRONG),
        ("p0", NONE, {"p1": NONE}, WRONG),
        ("p0", NONE, {"p2": ONE}, WRONG),
        ("p0", NONE, {"stranger": ONE}, WRONG),
        ("device", ONE, {}, []),
        ("device", ONE, {"device": ONE}, WRONG),
    ],
)
def test_one_board(by, week, rows, checks):
    bot = board(family(), by, week, **rows)
    assert bot.broken == checks
    assert bot.ran("account-board") == (by != "device")


def test_a_row_has_its_profiles_name():
    assert board(family("another"), "p0", ONE, p0=ONE).broken == WRONG


def test_a_profile_has_one_row():
    row = {"profileId": "p1", "name": "p1", "avatar": "🦊", "hands": 1, "firsts": 0, "points": 0}
    week = {"hands": 0, "firsts": 0, "points": 0}
    body = {"allTime": week, "week": week, "account": [row, row]}
    assert family().answered("stats", GAME.id, body=body).broken == WRONG


def test_totals_may_go_back_once_for_a_new_week():
    bot = board(board(family(), "p0", ONE, p0=ONE), "p1", ONE, p1=ONE)
    assert (bot.broken, bot.excused) == ([], {"new-week": 1})
    bot.recorder.end_segment()
    assert board(bot, "p0", ONE, p0=ONE).broken == WRONG
    assert judged_again(bot.stored()).broken == WRONG


def test_a_board_that_counts_too_much_shows_at_its_second_reading():
    bot = board(family(), "p0", ONE, p0=(2, 2, 6))
    assert bot.broken == []
    assert board(bot, "p0", ONE, p0=(2, 2, 6)).broken == WRONG


def test_a_reading_that_overlaps_another_may_be_the_older():
    bot = family()
    slow, week = bot.call("stats", GAME.id, by="p1"), {"hands": 0, "firsts": 0, "points": 0}
    board(bot, "p0", ONE, p0=ONE).reply(slow, {"allTime": week, "week": week, "account": []})
    assert (bot.broken, bot.excused) == ([], {})
