"""The stand-in's short idle limit closes no room under a table that is only waiting for a timer."""

from tests.support.virtual_engine import scenario, virtual_engine


def test_a_lone_player_can_outstay_a_long_grace_period_at_the_short_timers():
    alone = scenario(clients=1, server_bots="easy", turn_seconds=0, behaviours={"absence": 30})
    with virtual_engine(alone, "--short-timers", env={"Rooms__GraceSeconds": "200"}) as engine:
        engine.play_until(lambda: engine.behaviours["absence"].done or engine.troubles)
        assert engine.troubles == []
