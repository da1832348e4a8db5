"""However a run or a table ends, its rooms are closed and its identities come back."""

import asyncio

from aiohttp import web

from harness.base.meter import Family
from harness.engine.engine import CUT_SHORT_S
from harness.engine.slots import WIND_DOWN_S
from harness.formats.messages import Batch, Finish, Want
from harness.standin.defects import PLANTED
from tests.support.virtual_engine import scenario, virtual_engine

SLOW_BOTS = {"Rooms__BotThinkMinMs": "3000", "Rooms__BotThinkMaxMs": "3000"}


def profiles_made(engine):
    return engine.server.requests.count("/api/devices/profiles")


def test_winding_down_plays_the_open_hands_out_and_keeps_their_round_trips_apart():
    with virtual_engine(scenario(tables=2, seats=2)) as engine:
        engine.play(3)
        assert engine.finish_cleanly() < 2
        assert engine.meter.labels(Family.HANDS) == {"finished": 2, "audited": 2}
        calm, hurried = engine.meter.latencies["act"], engine.meter.latencies["act_wind_down"]
        assert calm.count < hurried.count
        assert calm.count + hurried.count == engine.count(Family.ACTIONS, "accepted")
        last = engine.all(Batch)[-1]
        assert last.last
        assert last.tasks[1] <= last.tasks[0]


def test_a_hand_that_outlasts_the_wind_down_is_left_unfinished():
    with virtual_engine(scenario(clients=1, server_bots="normal"), env=SLOW_BOTS) as engine:
        engine.play(1)
        assert WIND_DOWN_S < engine.finish_cleanly() < WIND_DOWN_S + 5
        assert engine.count(Family.HANDS, "finished") == 0


def test_a_run_that_is_cut_short_leaves_its_rooms_at_once():
    with virtual_engine(scenario(tables=2, spectators=1, lobby_watchers=1)) as engine:
        engine.play(3)
        assert engine.finish(at_once=True) < 1
        assert (engine.troubles, engine.server.rooms) == ([], [])
        assert engine.count(Family.HANDS, "finished") == 0


def test_a_run_that_is_cut_short_just_as_more_tables_are_wanted_ends_at_once():
    with virtual_engine(scenario(seats=2)) as engine:
        engine.play(1)
        engine.tell(Want(2), Finish(at_once=True))
        engine.play_until(lambda: engine.ended, 1)


def test_a_room_that_was_being_created_when_the_run_was_cut_short_is_closed():
    async def answer_late(request, handler):
        answer = await handler(request)
        if (request.method, request.path) == ("POST", "/api/rooms"):
            await asyncio.sleep(2)
        return answer

    with virtual_engine(scenario(seats=2), intercept=answer_late) as engine:
        engine.play_until(lambda: engine.server.rooms)
        engine.finish(at_once=True)
        assert (engine.troubles, engine.server.rooms) == ([], [])


def test_a_run_that_is_cut_short_ends_though_the_server_is_frozen_and_counts_the_rooms_left_open():
    with virtual_engine(scenario(tables=2, seats=2)) as engine:
        engine.play(2)
        engine.server.loop.stopped = True
        assert engine.finish(at_once=True) < CUT_SHORT_S + 1
        assert engine.count(Family.TABLES, "rooms_left_open") == 2


def test_a_server_that_dies_for_good_loses_its_tables_to_the_recovery_deadline():
    with virtual_engine(scenario(seats=2), recovery_s=10) as engine:
        engine.play(2)
        engine.server.kill()
        assert engine.finish() < 15
        assert engine.meter.labels(Family.LOST_TO) == {"recovery": 1}
        assert engine.meter.labels(Family.TABLES) == {"opened": 1, "lost": 1, "rooms_left_open": 1}


def test_a_lost_table_is_replaced_by_one_with_the_same_identities():
    errors = iter(range(3))

    async def fail_to_start(request, handler):
        if request.path.endswith("/start") and next(errors, None) is not None:
            return web.Response(status=500)
        return await handler(request)

    with virtual_engine(scenario(seats=2), intercept=fail_to_start) as engine:
        engine.play_until(lambda: engine.count(Family.ACTIONS, "accepted"))
        assert engine.meter.labels(Family.TABLES) == {"opened": 2, "lost": 1}
        assert (len(engine.server.rooms), profiles_made(engine)) == (1, 2)
        engine.finish()
        assert (engine.violations, engine.server.rooms) == ({"server-errors": 3}, [])


def test_a_table_that_a_kill_leaves_stuck_is_given_up_and_its_room_closed():
    with virtual_engine(scenario(seats=2, think=(0.02, 0.02)), parts=PLANTED["stuck-hand"]) as engine:
        engine.play(1.9)
        engine.deploy("kill", hold=0.5)
        engine.finish()
        assert engine.meter.labels(Family.LOST_TO) == {"hand-closes": 1}
        assert engine.server.rooms == []


def test_the_room_of_a_lost_table_is_closed_though_it_was_not_loaded_when_its_bots_looked():
    with virtual_engine(scenario(seats=2), env={"StandIn__RoomLoadMs": "8000"}, recovery_s=2) as engine:
        engine.play(2)
        engine.server.kill()
        engine.server.start()
        engine.play(9)
        assert engine.count(Family.TABLES, "lost") == 1
        engine.finish()
        assert engine.server.rooms == []


def test_a_lobby_watcher_that_is_waiting_to_reconnect_does_not_outlive_the_run():
    with virtual_engine(scenario(tables=0, lobby_watchers=1)) as engine:
        engine.play(1)
        engine.deploy("kill", hold=9)
        engine.finish_cleanly()
        before, after = engine.all(Batch)[-1].tasks
        assert after <= before


def test_errors_on_leaving_are_judged_when_a_run_is_stopped():
    async def no_leaving(request, handler):
        return web.Response(status=500) if request.path.endswith("/leave") else await handler(request)

    with virtual_engine(scenario(tables=1, seats=2), intercept=no_leaving) as engine:
        engine.play(2)
        engine.finish(at_once=True)
        assert (engine.violations, engine.count(Family.TABLES, "rooms_left_open")) == (
            {"server-errors": 3},
            1,
        )


def test_a_hand_that_a_retiring_table_gives_back_is_played_by_another():
    with virtual_engine(scenario(tables=2, seats=2, hands=2, think=(0.1, 0.1))) as engine:
        engine.play(0.5)
        slots = engine._process._engine._slots
        slots.tables[1].think = (3, 3)
        engine.play_until(lambda: engine.count(Family.HANDS, "finished") == 1 and len(slots.tables) == 1)
        engine.tell(Want(1))
        engine.play_until(lambda: engine.count(Family.HANDS, "finished") == 2, seconds=60)
        engine.finish_cleanly()


def test_visitors_who_never_got_a_profile_cost_the_run_its_pass():
    limited = {"Identity__DeviceRequestsPerMinute": "5"}
    with virtual_engine(scenario(tables=1, seats=2, visitors=3), env=limited) as engine:
        engine.play(5)
        engine.finish()
        (doubt,) = engine.gathered("doubts")
        assert "of the visitors and lobby watchers never got a profile" in doubt.text
