"""The platform's faults that no transcript shows, each against the honest stand-in."""

import asyncio
from contextlib import suppress

import pytest

from harness.standin.defects import planted
from harness.standin.options import DEFECTS
from harness.standin.server import Parts
from harness.standin.store import stored_actions
from tests.harness.standin.raw import PASS, eventually, serving
from tests.support.easy_bots import DECLINING_SEED


def both(defect):
    return pytest.mark.parametrize(("flags", "flawed"), [((), False), (("--defect", defect), True)])


def test_all_the_defects_can_be_planted_at_once():
    parts = planted(*DEFECTS)
    for name in DEFECTS:
        for part, alone in vars_of(planted(name)).items():
            assert issubclass(vars_of(parts)[part], alone.__base__), name
    assert planted() == Parts()


def vars_of(parts):
    return {name: getattr(parts, name) for name in Parts.__slots__}


@both("listens-before-loading")
async def test_listens_before_loading(tmp_path, flags, flawed):
    async with serving(tmp_path, *flags) as client:
        table = await client.table()
        await client.restart()
        wire = await table.host.connect()
        assert (await wire.call("Enter", table.id) is None) == flawed
        await eventually(lambda: wire.call("Enter", table.id))


@both("enter-without-view")
async def test_enter_without_view(tmp_path, flags, flawed):
    async with serving(tmp_path, *flags, Rooms__GraceSeconds=0.5) as client:
        table = await client.table()
        await client.restart()
        wire = await table.host.connect()
        assert await wire.call("Enter", table.id)
        assert (wire.views == []) == flawed
        assert (await wire.call("Act", table.id, PASS) == "hand_in_progress") == flawed
        await wire.room(lambda room: room["seatList"][1]["bot"])
        host = (await table.room())["seatList"][0]
        assert (host["connected"], host["bot"]) == (True, "normal" if flawed else None)


@both("call-dies-with-socket")
async def test_call_dies_with_socket(tmp_path, flags, flawed):
    async with serving(tmp_path, *flags) as client:
        table = await client.table(stateful=True)
        client.logs = "the request ended with its socket" if flawed else None
        outcomes = []
        # A busy machine may let a call finish before its socket is seen to be cut.
        for _ in range(10):
            old, player = table.wires[table.turn], table.players[table.turn]
            await old.send(act := old.invocation("Act", table.id, table.action))
            old.abort()
            wire = await player.upgrade(old.token)
            await wire.send({"type": 9, "sequenceId": old.numbered_sent}, act)
            outcomes.append((await wire.completion(act)).get("error"))
            assert stored_actions(client.server.data) == outcomes.count(None)
            await table.enter_all()
        assert set(outcomes) <= {None, "An unexpected error occurred invoking 'Act' on the server."}
        assert any(outcomes) == flawed


@both("easy-bot-holds-timer")
async def test_easy_bot_holds_timer(tmp_path, flags, flawed):
    async with serving(tmp_path, *flags, "--short-timers", "--seed", DECLINING_SEED) as client:
        table = await client.table(1, seats=4, botLevel="easy", turnSeconds=1, options={})
        wire = table.wires[0]
        asleep = (await wire.view(lambda view: view["turn"] == 0)).view
        with suppress(TimeoutError):
            async with asyncio.timeout(2.5):
                await wire.view(lambda view: view["moves"] > asleep["moves"])
        assert (table.view(0)["moves"] == asleep["moves"]) == flawed
        if flawed:
            assert await wire.call("Act", table.id, PASS) is None
