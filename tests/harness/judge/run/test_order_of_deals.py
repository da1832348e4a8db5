"""A deal waits for the hands that were dealt before it, and for nothing else."""

import pytest

from harness.formats.deals import Deal
from harness.judge import observations as seen
from harness.judge.observations import Phase
from harness.judge.run import order, take_in_order
from tests.support.histories import INSTANT_WIN, START, History


def dealt(*times):
    return [Deal(room="r", code="1", hand=1, dealt_at=START + at, seed=0, seats=2) for at in times]


def times(deals):
    return [deal.dealt_at - START for deal in deals]


def playing_since(at):
    return History(seed=None, players=2).after(at).deal().judge.state


def test_only_the_deals_before_the_oldest_open_hand_are_taken_and_in_order():
    waiting = dealt(7, 2, 5, 1, 4.75, 9)
    assert times(take_in_order(waiting, [playing_since(8), playing_since(5)])) == [1, 2, 4.75]
    assert times(waiting) == [5, 7, 9]


def test_nothing_is_taken_when_nothing_waits():
    assert take_in_order([], []) == []


@pytest.mark.parametrize(
    ("then", "taken"),
    [
        (lambda table: table.end_hand(), []),
        (lambda table: table.finish(), [1]),
        (lambda table: table.see(seen.TableGivenUp, "lost"), [1]),
        (lambda table: table.see(seen.PhaseChanged, Phase.LEAVING), [1]),
    ],
)
def test_a_hand_holds_up_later_deals_until_it_is_audited_or_never_will_be(then, taken):
    assert times(take_in_order(dealt(1), [then(History(INSTANT_WIN)).judge.state])) == taken


@pytest.mark.parametrize(("waiting", "taken"), [((3, 2, 1), []), ((5, 4, 3, 2, 1), [1, 2])])
def test_the_oldest_deals_stop_waiting_when_there_are_too_many(monkeypatch, waiting, taken):
    monkeypatch.setattr(order, "MOST_WAITING", 3)
    assert times(take_in_order(dealt(*waiting), [playing_since(0)])) == taken
