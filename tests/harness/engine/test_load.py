"""The engine says how many tables are really open, and whom the others wait for."""

import asyncio
from collections import Counter

import pytest

from harness.base.meter import Family
from harness.engine import slots
from harness.engine.clock import TICK_S
from harness.engine.observer import Observer
from harness.engine.seating import OPENING_AT_ONCE
from harness.engine.table import Table
from harness.formats.messages import Batch, Load, Want
from harness.judge.observations import Tick
from tests.support.virtual_engine import scenario, virtual_engine

LEISURELY = (4, 5)


def test_tables_open_and_leave_as_they_are_wanted():
    with virtual_engine(scenario(tables=3, seats=2)) as engine:
        engine.play(1)
        assert engine.load == Load(open=3)
        engine.tell(Want(1))
        engine.play(3)
        assert (engine.load, len(engine.server.rooms)) == (Load(open=1), 1)
        engine.tell(Want(2))
        engine.play(1)
        assert (engine.load, len(engine.server.rooms)) == (Load(open=2), 2)
        engine.finish_cleanly()


def test_tables_that_wait_for_a_server_which_opens_a_room_a_second_are_slow():
    queue = asyncio.Lock()

    async def one_a_second(request, handler):
        if (request.method, request.path) == ("POST", "/api/rooms"):
            async with queue:
                await asyncio.sleep(1)
        return await handler(request)

    with virtual_engine(scenario(tables=6, seats=2, think=LEISURELY), intercept=one_a_second) as engine:
        engine.play(2.6)
        assert engine.load == Load(open=2)
        engine.play(2)
        assert engine.load == Load(open=4, slow=2)
        engine.play(2)
        assert engine.load == Load(open=6)


def test_tables_that_wait_for_our_pacing_of_look_ups_are_held_and_do_not_delay_the_end():
    by_code = scenario(tables=8, think=LEISURELY, ways_in={"code": 1})
    with virtual_engine(by_code, env={"Rooms__CodeLookupsPerMinute": "20"}) as engine:
        engine.play(8)
        assert engine.load.held >= 2
        assert engine.load.held + engine.load.open == 8
        assert engine.count(Family.EXCUSED, "rate-limit") == 0
        assert engine.finish_cleanly() < 3
        assert engine.count(Family.MILLISECONDS, "stalled") == 0


def test_a_table_that_was_held_opens_in_the_next_window_and_is_never_slow():
    by_code = scenario(tables=2, seats=2, think=LEISURELY, ways_in={"code": 1})
    with virtual_engine(by_code, env={"Rooms__CodeLookupsPerMinute": "1"}) as engine:
        engine.play(63)
        assert engine.load == Load(open=2)
        assert not any(load.slow for load in engine.loads)


def test_tables_that_have_played_all_the_hands_are_done():
    with virtual_engine(scenario(tables=2, seats=2, think=(0, 0), hands=3)) as engine:
        engine.play_until(lambda: engine.load == Load(done=2), 5)
        engine.finish_cleanly()
        assert engine.meter.labels(Family.HANDS) == {"finished": 3, "audited": 3}


def test_a_table_that_moves_from_room_to_room_stays_open():
    with virtual_engine(scenario(seats=2, think=(0.02, 0.04), hands_per_room=1)) as engine:
        engine.play_until(lambda: engine.count(Family.TABLES, "opened") == 3)
        assert all(load == Load(open=1) for load in engine.loads[1:])
        engine.finish_cleanly()


def test_quick_play_fills_every_table_from_the_lobby():
    with virtual_engine(scenario(tables=3, seats=3, ways_in={"quick-play": 1})) as engine:
        engine.play(3)
        assert [len(room.players()) for room in engine.server.rooms] == [3, 3, 3]
        assert engine.meter.latencies["quick_play"].count == 6
        engine.finish_cleanly()


@pytest.mark.parametrize(("lag", "asked_for"), [(0.0, 10), (0.04, OPENING_AT_ONCE)])
def test_more_tables_open_beside_waiting_ones_unless_our_own_loop_is_late(monkeypatch, lag, asked_for):
    asked = []

    async def slowly(request, handler):
        if (request.method, request.path) == ("POST", "/api/rooms"):
            asked.append(request)
            await asyncio.sleep(2)
        return await handler(request)

    monkeypatch.setattr("harness.engine.engine.TICK_S", TICK_S + lag)
    with virtual_engine(scenario(tables=10, seats=2, think=LEISURELY), intercept=slowly) as engine:
        engine.play(1.5)
        assert len(asked) == asked_for
        engine.play(4)
        assert engine.load == Load(open=10)


def test_tables_whose_hands_outlast_the_wind_down_leave_a_few_at_a_time(monkeypatch):
    for name, value in {"WIND_DOWN_S": 0, "HURRYING_AT_ONCE": 0, "LEAVING_AT_ONCE": 2}.items():
        monkeypatch.setattr(slots, name, value)
    sent_away, retire = [], Table.retire
    with virtual_engine(scenario(tables=5, seats=2, think=LEISURELY)) as engine:
        engine.play(1)
        monkeypatch.setattr(Table, "retire", lambda it, yes: (sent_away.append(it.now()), retire(it, yes)))
        engine.finish_cleanly()
    assert max(Counter(round(at, 2) for at in sent_away).values()) == 2
    assert len(sent_away) == 5


def test_batches_count_the_bots_and_hand_on_the_deals_in_their_order_as_tables_come_and_go():
    with virtual_engine(scenario(tables=3, seats=2, think=(0.05, 0.3), hands_per_room=2)) as engine:
        engine.play(20)
        batches = [it for it in engine.reports if isinstance(it, Batch)]
        dealt = [deal.dealt_at for batch in batches for deal in batch.deals]
        assert len(dealt) > 9 and dealt == sorted(dealt)
        assert max(batch.bots.get("seated", 0) for batch in batches) == 6
        engine.finish_cleanly()
        assert engine.reports[-1].bots == {}


def test_many_tables_all_open_and_each_judge_gets_a_tick_a_second(monkeypatch):
    monkeypatch.setattr(slots, "BEGUN_AT_ONCE", 2)
    monkeypatch.setattr("harness.engine.engine.JUDGES_AT_ONCE", 1)
    with virtual_engine(scenario(tables=22, seats=2, think=LEISURELY)) as engine:
        engine.play(1)
        assert engine.load == Load(open=22)
        ticks = Counter()
        monkeypatch.setattr(Observer, "observe", lambda it, seen: ticks.update([it] * (type(seen) is Tick)))
        engine.play(4)
        assert (
            len(ticks) == 22
            and set(ticks.values()) <= {3, 4, 5}
            and ticks.total() == pytest.approx(88, abs=3)
        )


def test_tables_that_queue_for_their_next_room_are_held_and_not_open(monkeypatch):
    async def slowly(request, handler):
        if (request.method, request.path) == ("POST", "/api/rooms"):
            await asyncio.sleep(2.5)
        return await handler(request)

    monkeypatch.setattr("harness.engine.seating.OPENING_AT_ONCE", 1)
    monkeypatch.setattr("harness.engine.engine.TICK_S", TICK_S + 0.02)
    one_hand_a_room = scenario(tables=6, seats=2, think=(0, 0), hands_per_room=1)
    with virtual_engine(one_hand_a_room, intercept=slowly) as engine:
        engine.play(25)
        assert engine.count(Family.TABLES, "opened") > 6
        assert engine.load.open <= 3 and engine.load.open + engine.load.held == 6
        engine.finish_cleanly()
