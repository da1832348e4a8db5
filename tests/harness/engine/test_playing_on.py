"""Tables play on through a call that dies with its socket, and through a turn timer that is held."""

import pytest

from harness.base.meter import Family
from harness.standin.defects import planted
from tests.support.easy_bots import DECLINING_SEED
from tests.support.histories import judged_again
from tests.support.virtual_engine import scenario, virtual_engine


def test_each_call_that_a_blip_cuts_can_die_and_only_that_is_reported():
    # With no turn timer, only the bot's sending its action again moves the table.
    tables = scenario(seats=2, think=(0.1, 0.2), turn_seconds=0, behaviours={"blip": 240})
    with virtual_engine(tables, parts=planted("call-dies-with-socket"), every_history=True) as engine:
        engine.play_until(lambda: engine.count(Family.HANDS, "audited") >= 4)
        engine.finish()
        assert set(engine.violations) == {"call-survives-drop"}
        assert engine.gathered("losses") == engine.gathered("doubts") == []
        assert engine.meter.labels(Family.EXCUSED) == {}
        lost = engine.count(Family.ACTIONS, "in_doubt")
        assert engine.meter.labels(Family.DOUBTS) == {"not_applied": lost}
        stored = judged_again(b"".join(part.data for part in engine.gathered("histories")))
        died = {it.message.split("'")[1] for it in stored.violations}
        assert died == {"Act", "Enter", "Next"}


@pytest.mark.parametrize("flags", [[], ["--short-timers"]], ids=["platform timers", "short timers"])
@pytest.mark.parametrize("defects", [(), ("easy-bot-holds-timer",)], ids=["honest", "flawed"])
def test_a_player_sleeps_while_an_easy_bot_could_chop_and_then_plays_on(defects, flags):
    table = scenario(hands=1, clients=1, server_bots="easy", think=(0.1, 0.2), behaviours={"oversleep": 0.01})
    with virtual_engine(table, *flags, parts=planted(*defects), seed=DECLINING_SEED) as engine:
        engine.play_until(lambda: engine.count(Family.HANDS, "audited"))
        engine.finish()
        assert engine.count(Family.CHECKED, "timer-past-easy-bot")
        assert list(engine.violations) == ["timer-past-easy-bot"] * len(defects)
        assert engine.gathered("losses") == []
