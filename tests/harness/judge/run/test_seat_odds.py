"""The tests of seats, on scores that are written down."""

import math
from itertools import count, permutations
from statistics import NormalDist, fmean

import pytest

from harness.formats.deals import Deal
from harness.judge.run import seats


def deal(players, **roles):
    return Deal(room="r", code="1", hand=1, dealt_at=0, seed=0, seats=players, **roles)


def first_alarm(hand_of, hands=400):
    """`hand_of(number)` gives a deal and its scores."""
    tests = seats.SeatTests()
    for number in range(1, hands + 1):
        it, scores = hand_of(number)
        if alarm := tests.take(it, {"trumps": scores}):
            return number, alarm.words
    return None


def hands_needed(scores, group):
    """By Bayes: scores are normal, one seat's mean is off, and all that is unknown is who got which hand."""

    def ratio(advantage):
        def likelihood(order):
            means = [advantage] + [0] * (len(order) - 1)
            return math.prod(NormalDist(mean).pdf(score) for mean, score in zip(means, order, strict=True))

        orders = list(permutations(scores))
        with_the_group_first = [it for it in orders if it[0] in [scores[seat] for seat in group]]
        return fmean(map(likelihood, with_the_group_first)) / fmean(map(likelihood, orders))

    ratios = [ratio(sign * size) for sign in (1, -1) for size in (1.2, 0.5, 0.15)]
    # The documented rate is 2 in 100,000 runs, shared by 24 tests.
    return next(hands for hands in count(1) if fmean(it**hands for it in ratios) >= 24 / 2e-5)


def turned(scores, by):
    return [scores[(seat - by) % len(scores)] for seat in range(len(scores))]


@pytest.mark.parametrize(
    ("scores", "how"),
    [
        ([2, 0], "more trumps than the others, by 2.00"),
        ([1.5, 0.25, 0.75], "more trumps than the others, by 1.00"),
        ([0.1, 0, 0, 0], "more trumps than the others, by 0.10"),
        ([0, 0.5, 0.5, 0.5], "fewer trumps than the others, by 0.50"),
        ([0, 3, 3, 3], "fewer trumps than the others, by 3.00"),
    ],
)
def test_a_favoured_host_is_reported_in_the_hand_in_which_the_odds_reach_the_stated_rate(scores, how):
    players, hands = len(scores), hands_needed(scores, [0])
    found = first_alarm(lambda n: (deal(players, host=n % players), turned(scores, n)))
    assert found == (hands, f"the host is dealt {how} standard deviations over {hands} hands")


@pytest.mark.parametrize(("wins", "of"), [(3, 5), (2, 5), (5, 7), (2, 7)])
def test_a_slight_advantage_or_handicap_is_found_in_the_end(wins, of):
    def odds(hands):
        won = hands // of * wins + min(hands % of, wins)
        # Of two hands that are 2 apart, a seat whose mean is off by `it` gets the better with this chance.
        chances = [1 / (1 + math.exp(-2 * it)) for it in (1.2, 0.5, 0.15, -0.15, -0.5, -1.2)]
        return fmean((2 * it) ** won * (2 - 2 * it) ** (hands - won) for it in chances)

    def hand_of(number):
        return deal(2, host=number % 2), turned([2, 0] if (number - 1) % of < wins else [0, 2], number)

    assert first_alarm(hand_of, 1000)[0] == next(hands for hands in count() if odds(hands) >= 24 / 2e-5)


@pytest.mark.parametrize(("role", "who"), [("winner", "the last winner"), ("loser", "the last loser")])
def test_a_role_is_tested_only_in_the_hands_that_have_it(role, who):
    def hand_of(number):
        return deal(3, **{role: number % 3 if number % 2 else None}), turned([2, 0, 0], number)

    hands = hands_needed([2, 0, 0], [0])
    number, words = first_alarm(hand_of)
    assert number == 2 * hands - 1
    assert words.startswith(f"{who} is dealt more") and words.endswith(f"over {hands} hands")


@pytest.mark.parametrize(("scores", "bots"), [([2, 0, 0, 0], 1), ([2, 1, 0, 0], 2), ([3, 2, 1, 0], 3)])
def test_the_servers_bots_are_tested_together(scores, bots):
    def hand_of(number):
        return deal(4, bots=[(number + it) % 4 for it in range(bots)]), turned(scores, number)

    lead = fmean(scores[:bots]) - fmean(scores[bots:])
    number, words = first_alarm(hand_of)
    assert number == hands_needed(scores, range(bots))
    assert words.startswith(f"a server bot is dealt more trumps than the others, by {lead:.2f}")


@pytest.mark.parametrize("bots", [[], [0, 1]])
def test_bots_are_not_compared_at_a_table_with_none_or_with_nobody_else(bots):
    assert first_alarm(lambda n: (deal(2, bots=bots), turned([2, 0], n)), hands=60) is None


@pytest.mark.parametrize("seat", [0, 1])
def test_of_two_seats_the_one_that_gains_is_named_and_not_the_one_that_loses(seat):
    _, words = first_alarm(lambda _: (deal(2), turned([2, 0], seat)))
    assert words.startswith(f"game seat {seat} is dealt more")


def test_a_seat_that_gains_by_one_measure_and_loses_by_another_is_still_reported():
    tests, strengths = seats.SeatTests(), {"trumps": [2, 0], "aces": [0, 1]}
    alarms = [tests.take(deal(2), strengths) for _ in range(hands_needed([2, 0], [0]))]
    assert not any(alarms[:-1])
    assert alarms[-1].words.startswith("game seat 0 is dealt more trumps")
