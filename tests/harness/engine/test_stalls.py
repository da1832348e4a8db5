"""A wait is put down to the server or to our own loop, whichever stood still."""

import pytest

from harness.base.meter import Family
from harness.scenario import Timers
from tests.support.virtual_engine import scenario, virtual_engine


def stalled_s(engine):
    return engine.count(Family.MILLISECONDS, "stalled") / 1000


def test_an_unplanned_freeze_breaks_a_check_and_counts_the_actions_that_it_held_back():
    with virtual_engine(scenario(seats=2, think=(0.5, 0.5))) as engine:
        engine.play(3)
        engine.freeze_server(10)
        engine.finish()
        assert engine.violations == {"no-freeze": 1}
        assert stalled_s(engine) == pytest.approx(10, abs=0.6)
        assert 16 <= engine.meter.held_back["act"].count <= 20
        assert 8.5 < engine.meter.held_back["act"].longest < engine.meter.latencies["act"].longest
        assert engine.meter.paused == {}


def test_a_table_that_only_waits_for_server_bots_notices_a_freeze():
    slow_bots = {"Rooms__BotThinkMinMs": "4000", "Rooms__BotThinkMaxMs": "4000"}
    with virtual_engine(scenario(clients=1, server_bots="normal"), env=slow_bots) as engine:
        engine.play_until(lambda: engine.count(Family.ACTIONS, "accepted"))
        engine.freeze_server(15)
        engine.play(1)
        assert engine.violations == {"no-freeze": 1, "server-bots": 1}
        assert engine.meter.latencies["act"].longest < 1
        assert stalled_s(engine) > 5


@pytest.mark.parametrize("seconds", [1.5, 8])
def test_a_pause_of_our_own_loop_is_taken_out_of_the_round_trip_and_is_no_stall(seconds):
    with virtual_engine(scenario(seats=2, think=(0.001, 0.001)), "--delay", "100") as engine:
        engine.play(1.03)
        engine.pause(seconds)
        engine.play(1)
        engine.finish_cleanly()
        assert engine.meter.paused["act"].longest == engine.meter.latencies["act"].longest > seconds
        assert engine.meter.paused_net["act"].longest <= 0.11
        assert (stalled_s(engine), engine.meter.held_back) == (0, {})


def test_a_pause_that_outlasts_the_servers_patience_is_the_generators_disconnect():
    with virtual_engine(scenario(seats=2), "--short-timers") as engine:
        engine.play(3)
        engine.pause(10)
        engine.play(3)
        engine.finish_cleanly()
        assert engine.meter.labels(Family.DISCONNECTS) == {"generator": 2}
        assert engine.count(Family.EXCUSED, "long-generator-pause")


def test_a_client_timeout_as_short_as_the_keep_alive_excuses_no_disconnect():
    with virtual_engine(scenario(seats=2), timers=Timers(client_timeout=15, keep_alive=15)) as engine:
        engine.play(3)
        engine.pause(0.5)
        engine.server.kill()
        engine.server.start()
        engine.play(3)
        assert engine.meter.labels(Family.DISCONNECTS) == {"server": 2}
        assert engine.violations["connection-kept"] == 2
