"""Tables come through planned deploys, and the engine says how."""

import asyncio

import pytest
from msgspec.structs import replace

from harness.base.meter import Family
from harness.formats.messages import (
    Aim,
    Batch,
    DeployBegins,
    DeployEnds,
    Holding,
    ReadyForDeploy,
    Recovery,
    Strike,
)
from harness.standin.defects import planted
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


def aim(engine, tables):
    """Returns once that many last actions are held, and the engine is ready for the strike."""
    engine.tell(Aim(tables))
    engine.play_until(lambda: len(engine.all(Holding)) == tables, seconds=3.5)
    engine.tell(DeployBegins(1))
    engine.play_until(lambda: engine.all(ReadyForDeploy))
    assert engine.all(ReadyForDeploy) == [ReadyForDeploy(1, held=tables)]


def kill_after(engine, seconds):
    engine.play(seconds)
    engine.server.kill()
    engine.play(0.5)
    engine.server.start()
    engine.tell(DeployEnds(1))
    return recovery_of(engine)


def test_aiming_hurries_tables_outside_the_calm_figures_and_then_gives_them_their_pace_back():
    def actions(around_deploy):
        batches = (it for it in engine.all(Batch) if it.around_deploy == around_deploy)
        return sum(it.meter.value(Family.ACTIONS, "accepted") for it in batches)

    with virtual_engine(scenario(tables=2, seats=2, think=(1, 1))) as engine:
        engine.play(0.5)
        aim(engine, 2)
        assert (engine.count(Family.HANDS, "finished"), actions(False)) == (0, 0)
        assert actions(True) > 10
        engine.tell(Strike(0.1, [0.05, 0.15]))
        assert kill_after(engine, 0.1).hands_resumed == 2
        engine.play(5)
        assert 0 < actions(False) <= 2 * 6
        engine.finish_cleanly()


@pytest.mark.parametrize(("answered_after_ms", "seen_s"), [(0, 0.2), (30, 0.18)])
def test_the_servers_end_is_timed_by_the_first_unanswered_action_or_else_by_its_sockets(
    answered_after_ms, seen_s
):
    with virtual_engine(scenario(tables=3, seats=2), "--delay", str(answered_after_ms)) as engine:
        engine.play(1)
        aim(engine, 3)
        engine.tell(Strike(0.1, [0.2, 0.28, 0.4]))
        assert kill_after(engine, 0.3).strike_delay_s == pytest.approx(seen_s, abs=0.005)


def test_a_hand_that_has_ended_is_not_audited_until_every_held_action_is_out():
    with virtual_engine(scenario(tables=2, seats=2)) as engine:
        engine.play(1)
        aim(engine, 2)
        engine.server.requests.clear()
        engine.tell(Strike(0.1, [0.1, 0.5]))
        engine.play(0.49)
        assert sorted(room.status for room in engine.server.rooms) == ["between", "playing"]
        assert engine.server.requests == []
        engine.play_until(lambda: engine.count(Family.HANDS, "audited") == 2, seconds=1)


def test_a_run_that_ends_while_a_deploy_is_aimed_plays_the_held_actions():
    with virtual_engine(scenario(seats=2, turn_seconds=0)) as engine:
        engine.play(1)
        engine.tell(Aim(1))
        engine.play_until(lambda: engine.all(Holding))
        assert engine.finish_cleanly() < 2
        assert engine.count(Family.HANDS, "finished") == 1


def test_an_action_that_the_turn_timer_overtook_is_no_longer_held():
    with virtual_engine(scenario(seats=2, turn_seconds=2)) as engine:
        engine.play(1)
        engine.tell(Aim(1))
        engine.play_until(lambda: engine.all(Holding))
        engine.play(3)
        engine.tell(DeployBegins(1))
        engine.play_until(lambda: engine.all(ReadyForDeploy))
        assert engine.all(ReadyForDeploy) == [ReadyForDeploy(1, held=0)]


@pytest.mark.parametrize("allowed", [True, False])
@pytest.mark.parametrize(
    ("defect", "check"), [("stuck-hand", "hand-closes"), ("series-drift", "series-kept")]
)
def test_a_kill_between_two_writes_breaks_one_check_and_costs_no_time_if_that_is_allowed(
    defect, check, allowed
):
    played = replace(scenario(tables=3, seats=2), allow=[check] * allowed)
    with virtual_engine(played, env={"StandIn__WriteGapMs": "2"}, parts=planted(defect)) as engine:
        engine.play(1)
        aim(engine, 3)
        engine.tell(Strike(0.1, [0.09, 0.099, 0.11]))
        recovery = kill_after(engine, 0.1)
        assert (recovery.hands_resumed, recovery.hands_lost_to) == (2, {check: 1})
        assert recovery.tables_moved_s < 3 if allowed else recovery.tables_moved_s is None
        engine.finish()
        assert engine.violations == {check: 1}


def test_seats_that_ran_out_of_retries_never_recovered_though_our_bots_came_back():
    with virtual_engine(scenario(seats=2)) as engine:
        engine.play(3)
        engine.deploy("kill", hold=55)
        recovery = recovery_of(engine)
        assert (recovery.stranded, recovery.hands_resumed) == (2, 1)
        assert (recovery.views_back_s, recovery.tables_moved_s) == (None, None)


@pytest.mark.parametrize("stop_s", [3, 10])
def test_the_sockets_show_how_long_a_graceful_stop_took(stop_s):
    with virtual_engine(scenario(seats=2), env={"Hub__ShutdownSeconds": str(stop_s)}) as engine:
        engine.play(3)
        engine.deploy("graceful")
        assert stop_s - 1.1 < recovery_of(engine).cutting_s <= stop_s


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
