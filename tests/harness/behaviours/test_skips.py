"""A behaviour that is drawn and cannot be done is counted, with what was in its way."""

import pytest

from harness.formats.summary import Obstacle
from tests.support.virtual_engine import scenario, virtual_engine

QUICK = (0.02, 0.04)
ALONE = {"clients": 1, "server_bots": "easy"}


async def without_stateful_reconnect(request, handler):
    if request.path.endswith("/negotiate"):
        request = request.clone(rel_url=request.rel_url.update_query(useStatefulReconnect="false"))
    return await handler(request)


@pytest.mark.parametrize(
    ("name", "table", "obstacle", "reason"),
    [
        ("blip", {}, Obstacle.SERVER, "no stateful reconnect"),
        ("stall", {}, Obstacle.SERVER, "no stateful reconnect"),
        ("swap-server-bot", {}, Obstacle.TABLE, "no seat to spare"),
        ("oversleep", {"turn_seconds": 0}, Obstacle.TABLE, "timer is off"),
        ("leave", ALONE, Obstacle.TABLE, "would close the room"),
        ("remove-player", ALONE, Obstacle.TABLE, "no guest"),
        ("host-leaves", ALONE, Obstacle.TABLE, "no guest"),
        ("guest-as-host", ALONE, Obstacle.TABLE, "no guest"),
    ],
)
def test_a_behaviour_that_can_never_be_done_names_its_obstacle(name, table, obstacle, reason):
    played = scenario(seats=2, think=QUICK, behaviours={name: 600}, **table)
    with virtual_engine(played, "--short-timers", intercept=without_stateful_reconnect) as engine:
        count = engine.behaviours[name]
        engine.play_until(lambda: any(skip.obstacle is obstacle for skip in count.skipped), 60)
        engine.finish_cleanly()
        (lasting,) = [skip for skip in count.skipped if skip.obstacle is not Obstacle.MOMENT]
        assert reason in lasting.reason
        assert count.done == 0


@pytest.mark.parametrize("name", ["oversleep", "change-rules"], ids=["running", "waiting for the hand"])
def test_a_behaviour_whose_table_ends_first_is_skipped(name):
    with virtual_engine(scenario(behaviours={name: 600})) as engine:
        count = engine.behaviours[name]
        engine.play_until(lambda: count.drawn)
        engine.finish(at_once=True)
        assert (count.drawn, count.done) == (1, 0)
        assert [(it.reason, it.times) for it in count.skipped] == [("its table ended first", 1)]


def test_behaviours_are_planned_and_drawn_at_their_rate():
    with virtual_engine(scenario(tables=2, behaviours={"blip": 12})) as engine:
        engine.play(30)
        assert engine.behaviours["blip"].planned == pytest.approx(12, rel=0.05)
        assert 6 <= engine.behaviours["blip"].drawn <= 18
