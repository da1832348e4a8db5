"""Tables come through planned deploys, and the engine says how."""

import asyncio

import pytest

from harness.base.meter import Family
from harness.formats.messages import Aim, Batch, DeployBegins, DeployEnds, Holding, ReadyForDeploy, Recovery
from tests.support.virtual_engine import scenario, virtual_engine


def recovery_of(engine):
    engine.play_until(lambda: engine.all(Recovery))
    return engine.all(Recovery)[0]


@pytest.mark.parametrize("kind", ["kill", "graceful"])
def test_every_hand_resumes_after_a_restart(kind):
    with virtual_engine(
        scenario(tables=2, seats=2, spectators=1), env={"StandIn__RoomLoadMs": "400"}
    ) as engine:
        engine.play(4)
        engine.deploy(kind, hold=4)
        recovery = recovery_of(engine)
        assert (recovery.hands_live, recovery.hands_resumed, recovery.hands_lost_to) == (2, 2, {})
        assert recovery.attempts > recovery.reconnects == sum(recovery.reconnects_by_second.values())
        # A stopping server still accepts connections, so each seat comes back to it first.
        assert recovery.reconnects == {"kill": 6, "graceful": 12}[kind]
        assert 0 < recovery.views_back_s <= recovery.tables_moved_s < 12
        engine.finish_cleanly()
        assert engine.meter.labels(Family.DISCONNECTS) == {"deploy": recovery.reconnects}


def test_seats_follow_the_platforms_retries_so_a_kill_of_four_seconds_costs_eight():
    with virtual_engine(scenario(seats=2)) as engine:
        engine.play(3)
        engine.deploy("kill", hold=4)
        recovery = recovery_of(engine)
        assert recovery.views_back_s == pytest.approx(4, abs=0.1)
        assert recovery.attempts == 8


def test_a_planned_freeze_is_excused_and_its_round_trips_stay_apart():
    with virtual_engine(scenario(seats=2)) as engine:
        engine.play(3)
        engine.deploy("freeze", hold=10)
        recovery = recovery_of(engine)
        assert (recovery.hands_live, recovery.hands_resumed, recovery.reconnects) == (1, 1, 0)
        assert recovery.tables_moved_s < 0.2
        engine.finish_cleanly()
        acts = [(it.around_deploy, it.meter.latencies.get("act")) for it in engine.all(Batch)]
        assert [around_deploy for around_deploy, act in acts if act and act.longest > 1] == [True]


def test_an_action_that_a_kill_cuts_off_is_settled_by_the_next_view():
    with virtual_engine(scenario(seats=2)) as engine:
        engine.play(3)
        engine.tell(DeployBegins(1))
        engine.freeze_server(2)
        engine.server.kill()
        engine.server.start()
        engine.tell(DeployEnds(1))
        recovery = recovery_of(engine)
        assert recovery.in_doubt == sum(recovery.settled.values()) == 1
        engine.finish_cleanly()


def test_an_aimed_kill_finds_a_last_action_held_back_until_it_begins():
    with virtual_engine(scenario(seats=2, think=(0.02, 0.04))) as engine:
        engine.tell(Aim())
        engine.play_until(lambda: engine.all(Holding))
        engine.play(1)
        assert engine.count(Family.HANDS, "finished") == 0
        engine.deploy("kill")
        assert engine.all(ReadyForDeploy) == [ReadyForDeploy(1)]
        engine.play_until(lambda: engine.count(Family.HANDS, "finished"))
        engine.finish_cleanly()


def test_a_start_that_is_answered_while_every_seat_is_cut_off_is_not_sent_again():
    async def slowly(request, handler):
        if request.path.startswith("/api/rooms") and "/hub" not in request.path:
            await asyncio.sleep(3)
        return await handler(request)

    def starts():
        return sum(path.endswith("/start") for path in engine.server.requests)

    with virtual_engine(scenario(seats=2), intercept=slowly) as engine:
        engine.play_until(starts)
        # The seats try after 0, 1, 3 and 8 s. The call tries twice a second, and so is answered before them.
        engine.deploy("kill", hold=3.5)
        engine.play_until(lambda: engine.count(Family.ACTIONS, "accepted") > 2)
        engine.finish_cleanly()
        assert starts() == 2  # The first died with the server.
        assert engine.meter.labels(Family.RACED) == {}
