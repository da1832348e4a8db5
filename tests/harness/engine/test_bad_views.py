"""No bot plays from a view that makes no sense, and no such view crashes the run."""

import msgspec
import pytest

from botclients.games import DEFAULT_GAME, game_named
from harness.base.meter import Family
from harness.formats.messages import Failed, Halt
from harness.standin.server import Parts
from harness.standin.table import Table
from tests.support.virtual_engine import scenario, virtual_engine

FLAWS = {
    "card 52": lambda view: {"hand": [*view["hand"][:-1], 52]},
    "seats beyond counts": lambda view: {"seats": len(view["counts"]) + 1},
}
FLAWED_MOVE = 2


def flawed(flaw, times):
    """Returns parts that spoil so many views of one seat, and the actions that were sent from it."""
    spoilings, played_from = iter(range(times)), []

    class FlawedTable(Table):
        victim = spoiled = None

        def view_of(self, seat):
            view = msgspec.to_builtins(super().view_of(seat))
            if self.hand.moves == FLAWED_MOVE:
                self.victim = self.hand.turn
            if seat != self.victim:
                return view
            self.spoiled = next(spoilings, None) is not None
            return view | flaw(view) if self.spoiled else view

        def judge(self, seat, action):
            if seat == self.victim and self.spoiled:
                played_from.append(action)
            return super().judge(seat, action)

    return Parts(table=FlawedTable), played_from


@pytest.mark.parametrize("live_checks", [True, False], ids=["live checks", "no live checks"])
@pytest.mark.parametrize("strategy", game_named(DEFAULT_GAME).strategies)
@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flawed_view_crashes_nothing_and_is_not_played_from_once_it_is_rejected(
    flaw, strategy, live_checks
):
    parts, played_from = flawed(FLAWS[flaw], times=1)
    played = scenario(seats=2, think=(0.1, 0.1), strategies=[strategy])
    with virtual_engine(played, parts=parts, live_checks=live_checks) as engine:
        engine.play_until(lambda: engine.count(Family.ACTIONS, "accepted") > FLAWED_MOVE + 1, 5)
        engine.finish(at_once=True)
        assert engine.all(Failed | Halt) == []
        # With the live checks off, the judge looks at a view only if a strategy has failed on it.
        if live_checks or engine.violations:
            assert played_from == []
            assert engine.violations in ({"referee": 1}, {"same-deal": 1})


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_table_whose_views_stay_flawed_is_given_up(flaw):
    parts, played_from = flawed(FLAWS[flaw], times=1000)
    with virtual_engine(scenario(seats=2, think=(0.1, 0.1), turn_seconds=2), parts=parts) as engine:
        engine.play_until(lambda: engine.gathered("losses"), 30)
        engine.finish(at_once=True)
        assert engine.gathered("losses") == ["the server keeps sending views that no bot can play from"]
        assert (played_from, engine.all(Failed), engine.server.rooms) == ([], [], [])
