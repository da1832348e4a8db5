import asyncio
import random

import msgspec
import pytest

from botclients.game import decide
from botclients.rooms import (
    IdentityMaker,
    PushDecoder,
    RoomsApi,
    RoomSettings,
    RoomsHub,
    Seat,
    SeatListener,
    SeatSetup,
    SeatState,
    open_session,
)
from botclients.signalr import HubSettings
from tests.support.standin import running_standin
from tests.support.vectors import GAME


class Diary(SeatListener):
    def __init__(self):
        self.states, self.settled, self.news = [], [], asyncio.Event()

    def on_state(self, state, before):
        self.states.append(state)
        self.news.set()

    def on_view(self, hand, push, raw):
        self.news.set()

    def on_settled(self, sent, applied):
        self.settled.append(applied)

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                self.news.clear()
                await self.news.wait()


class VirtualTime:
    def __init__(self):
        self.now, self.pauses = 0.0, []

    async def sleep(self, seconds):
        self.now += seconds
        self.pauses.append(seconds)
        await asyncio.sleep(0)


@pytest.fixture
async def table(tmp_path):
    """Two seats in a live hand; the first is on turn."""
    with running_standin(tmp_path) as standin:
        async with open_session() as session:
            api, time, diary = RoomsApi(session, standin.url), VirtualTime(), Diary()
            host, guest = await IdentityMaker(api, notify=print).make(2)
            room = await api.create_room(host, GAME.id, RoomSettings(seats=2, options={"instantWins": []}))
            await api.join(guest, room.id)
            await api.start(host, room.id)
            shared = (session, api.hub_url, GAME, PushDecoder(GAME.view_type), HubSettings())
            setup = SeatSetup(*shared, patience=53, clock=lambda: time.now, sleep=time.sleep)
            seats = [Seat(setup, who, room.id, diary, random.Random(1)) for who in (host, guest)]
            for seat in seats:
                seat.connect()
            await diary.until(lambda: all(seat.can_act for seat in seats))
            seats.sort(key=lambda seat: seat.view.turn != seat.view.seat)
            yield standin, time, diary, *seats
            for seat in seats:
                await seat.close()


async def test_an_action_cut_off_is_settled_by_the_next_view_and_not_sent_again(table):
    _, _, diary, seat, other = table
    seat.act(decide(GAME.strategy("easy"), seat.view, random.Random(1)))
    seat.connection.suspend()
    await diary.until(lambda: other.view.moves == 1)
    seat.go_away()
    seat.connect()
    await diary.until(lambda: seat.can_act)
    assert (diary.settled, seat.view.moves) == ([True], 1)


async def test_a_seat_enters_again_until_a_room_with_a_hand_gives_its_view(table, monkeypatch):
    _, time, diary, seat, _ = table
    enter, answers = RoomsHub.enter, [msgspec.structs.replace(seat.room, status="between")] * 2

    async def without_view_at_first(hub, room_id):
        return answers.pop() if answers else await enter(hub, room_id)

    monkeypatch.setattr(RoomsHub, "enter", without_view_at_first)
    time.pauses.clear()
    seat.go_away()
    seat.connect()
    await diary.until(lambda: seat.state is SeatState.SEATED)
    assert (seat.view is not None, time.pauses.count(0.25)) == (True, 2)


async def test_an_exception_while_connecting_reaches_the_loop_and_the_seat_gives_up(table):
    _, _, diary, seat, _ = table
    reported, mistake = [], ZeroDivisionError()
    asyncio.get_running_loop().set_exception_handler(lambda _, context: reported.append(context))

    def on_entered(*_):
        raise mistake

    diary.on_entered = on_entered
    seat.go_away()
    seat.connect()
    await diary.until(lambda: seat.state is SeatState.CLOSED)
    assert reported == [{"message": "A seat raised while connecting", "exception": mistake}]
    assert seat.connection.ended


async def test_a_seat_follows_the_schedule_is_stranded_and_in_the_end_gives_up(table):
    standin, time, diary, seat, other = table
    await other.close()
    time.pauses.clear()
    diary.states.clear()
    standin.kill()
    await diary.until(lambda: seat.state is SeatState.CLOSED)
    assert time.pauses == [0, 1, 2, 5, 10, 10, 20, 2, 2, 2]
    assert diary.states == ["resuming", "reconnecting", "stranded", "closed"]
