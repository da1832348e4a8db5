import asyncio
import socket

import pytest

from botclients.bots import ActionInDoubt, CannotStart, StrategyFailed, TableEnded, open_table
from botclients.bots.joining import read_code
from botclients.rooms import Refused, RoomsApi, open_session
from tests.support.virtual_room import on_virtual_time


async def assert_no_trace(world, identities):
    assert world.stand_in.rooms == []
    async with open_session() as session:
        for who in identities:
            with pytest.raises(Refused, match="device_profile"):
                await RoomsApi(session, world.url).my_rooms(who)


def test_bots_play_hand_after_hand_through_a_restart_and_leave_no_trace():
    async def story(world):
        async with open_table(
            f" {world.url.upper()}/api/ ", 3, think=(0.1, 0.2), strategy="reckless"
        ) as table:
            identities, first = list(table.members), await table.deal()
            assert await table.deal() is first
            await table.until(lambda: first.moves > 3)
            await world.restart()
            hands = [await table.finish_hand(), await table.play_hand()]
            replays = [await table.replay(hand) for hand in hands]
            assert [it["hand"] for it in replays] == [it.number for it in hands] == [1, 2]
            assert [it["result"]["points"] for it in replays] == [list(it.result.points) for it in hands]
            assert [bot.entries for bot in table.bots] == [2, 2, 2]
        await assert_no_trace(world, identities)

    on_virtual_time(story)


def test_a_manual_bots_actions_are_awaited_one_by_one():
    async def story(world):
        async with open_table(world.url, manual=True, timeout=5) as table:
            hand = await table.deal()
            with pytest.raises(TimeoutError, match="did not come within 5 s"):
                await table.finish_hand()
            guest = table.bots[1].who
            assert await table.refusal_of(RoomsApi.start, guest, table.room_id) == "not_host"
            sent = 0
            while bot := await table.next_turn():
                assert await bot.act({"type": "dance"}) is not None
                assert await bot.act(await bot.choose()) is None
                assert bot.view.moves == (sent := sent + 1)
            assert hand.closed and hand.moves == sent > 0

    on_virtual_time(story)


def test_an_action_whose_connection_ends_is_in_doubt_and_a_bot_that_left_cannot_act():
    async def story(world):
        async with open_table(world.url, manual=True) as table:
            await table.deal()
            bot = await table.next_turn()
            action = await bot.choose()
            asyncio.get_running_loop().call_soon(bot.seat.connection.abandon)
            with pytest.raises(ActionInDoubt):
                await bot.act(action)
            await bot.leave()
            assert len(world.stand_in.rooms[0].players()) == len(table.bots) == 1
            with pytest.raises(TableEnded, match="no longer at the table"):
                await bot.act(action)

    on_virtual_time(story)


def divides_by_zero(view, rng):
    return 1 / 0


@pytest.mark.parametrize(
    ("strategy", "words"), [(divides_by_zero, "ZeroDivisionError"), (lambda *_: {}, "the rules refuse")]
)
def test_a_strategys_mistake_names_its_line_even_if_nobody_was_waiting(strategy, words):
    async def story(world):
        with pytest.raises(StrategyFailed, match=rf"{words}.*test_table.py, line \d+"):
            async with open_table(world.url, strategy=strategy, think=1) as table:
                identities = list(table.members)
                await table.deal()
                await asyncio.sleep(2)
        await assert_no_trace(world, identities)

    on_virtual_time(story)


def test_a_second_table_joins_by_code_and_a_cancelled_one_cleans_up():
    async def story(world):
        async def guests(code):
            async with open_table(world.url, code=code) as table:
                identities.extend(table.members)
                await asyncio.Event().wait()

        identities = []
        async with open_table(world.url, 1, seats=3) as table:
            visit = asyncio.create_task(guests(table.code))
            await table.until(lambda: len(table.people) == 2)
            assert len((await table.play_hand()).result.points) == 3
            visit.cancel()
            await asyncio.wait([visit])
            await table.until(lambda: not table.people)
        await assert_no_trace(world, identities)

    on_virtual_time(story)


async def test_a_bad_a_remote_and_a_dead_target_are_named(monkeypatch):
    async def refusal(target):
        with pytest.raises(CannotStart) as raised:
            async with open_table(target):
                pass
        return raised.value

    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        assert "cannot sign in" in str(await refusal(f"127.0.0.1:{not_listening.getsockname()[1]}"))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("the name was looked up"))
    assert "is not an address" in str(await refusal("two words"))
    assert "allow_remote=True" in (await refusal("rooms.invalid")).__notes__[0]


@pytest.mark.parametrize(
    "typed",
    [
        "012345",
        " 012 345\n",
        "#012-345",
        "０１２３４５",
        "http://localhost:4720/r/012345",
        "Room 012 345\nhttp://127.0.0.1:4720/r/012345?from=1",
    ],
)
def test_a_code_is_read_as_people_type_it(typed):
    assert read_code(typed) == "012345"
