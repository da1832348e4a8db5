"""The arithmetic that all the statistical tests share, held to values that are worked out by other means."""

from itertools import product
from statistics import fmean

import pytest

from harness.judge.run.odds import Odds, guessed, in_a_share, small


@pytest.mark.parametrize(
    ("rate", "hands", "alarms"),
    [
        (1 / 8, [[2]] * 4, [False, False, True, True]),
        (1 / 8, [[7.9]], [False]),
        (1 / 8, [[4], [0.5], [2], [2.1]], [False, False, False, True]),
        (1 / 8, [[9], [0.5]], [True, False]),
        (1 / 8, [[15, 0.9]], [False]),
        (1 / 8, [[15, 1.1]], [True]),
        (1 / 8, [[8, 0.25], [0.25, 8]], [False, False]),
        (1, [[1, 1]], [True]),
    ],
)
def test_the_alarm_comes_when_the_mean_of_the_products_reaches_one_over_the_rate(rate, hands, alarms):
    odds = Odds(rate)
    assert [odds.add(ratios) for ratios in hands] == alarms
    assert odds.hands == len(hands)


def test_odds_too_large_for_a_float_are_still_an_alarm():
    odds = Odds(1e-6)
    assert [odds.add([1e300, 1]) for _ in range(3)] == [True] * 3


def test_a_hand_must_have_a_ratio_for_every_guess():
    odds = Odds(1e-6)
    odds.add([1, 1])
    with pytest.raises(ValueError, match="shorter"):
        odds.add([1])


@pytest.mark.parametrize("sides", [1, 2, 6])
@pytest.mark.parametrize("share", [1, 0.9, 0.003])
def test_guessing_a_fair_die_gains_nothing_on_average(sides, share):
    ratios = [in_a_share(guessed(side == 0, 1 / sides), share) for side in range(sides)]
    assert fmean(ratios) == pytest.approx(1)


def test_a_fault_in_a_share_of_hands_has_the_odds_of_a_die_that_is_loaded_in_that_share():
    six, other = 0.3 + 0.7 / 6, 0.7 / 6
    ratios = [in_a_share(guessed(right, 1 / 6), 0.3) for right in (True, False)]
    assert ratios == pytest.approx([six * 6, other * 6])


def test_a_uniform_figure_gains_just_under_nothing_on_average():
    assert 0.99 < fmean(small(step / 10_000) for step in range(1, 10_001)) < 1


def test_a_bound_on_a_chance_that_is_over_one_counts_as_one():
    assert small(1.5) == small(40) == small(1) < small(0.99)


def test_over_every_run_of_a_fair_coin_the_alarms_come_near_the_rate_and_keep_to_it():
    def alarms(tosses):
        odds = Odds(0.2)
        return any(odds.add([in_a_share(guessed(it, 0.5), share) for share in (0.9, 0.5)]) for it in tosses)

    assert 0.1 < fmean(map(alarms, product((True, False), repeat=9))) <= 0.2
