"""Each planted defect shows itself. The other test files hold the honest behaviour in the same places."""

import pytest

from harness.standin.defects import PLANTED
from harness.standin.options import DEFECTS
from harness.standin.store import stored_actions
from tests.harness.standin.raw import PASS, eventually, serving


def test_the_listed_defects_are_the_planted_ones():
    assert list(PLANTED) == list(DEFECTS)


async def test_lose_action(tmp_path):
    async with serving(tmp_path, "--defect", "Lose_Action") as client:
        assert (await client.request("GET", "/api/config")).body["standIn"]["defect"] == "lose-action"
        table = await client.table()
        await table.step(2)
        earlier = table.view(0)
        await table.step()
        await client.restart()
        await table.enter_all()
        assert table.view(0) == earlier
        assert await table.step() is None


async def test_redeal(tmp_path):
    async with serving(tmp_path, "--defect", "redeal") as client:
        table = await client.table()
        await table.step(3)
        before = table.view(0)
        await client.restart()
        await table.enter_all()
        assert (table.view(0)["moves"], table.view(0)["hand"] == before["hand"]) == (3, False)
        assert await table.play_out()


async def test_double_apply(tmp_path):
    async with serving(tmp_path, "--defect", "double-apply") as client:
        table = await client.table(stateful=True)
        old, player = table.wires[table.turn], table.players[table.turn]
        await old.send(act := old.invocation("Act", table.id, table.action))
        await table.wires[1 - table.turn].view(lambda view: view["moves"] == 1)
        old.abort()
        wire = await player.upgrade(old.token)
        await wire.send({"type": 9, "sequenceId": old.numbered_sent}, act)
        assert [(await wire.completion(act))["result"] for _ in range(2)] == [None, "not_your_cards"]


async def test_leak_hand(tmp_path):
    async with serving(tmp_path, "--defect", "leak-hand") as client:
        table = await client.table()
        assert table.view(0)["hint"] == table.view(1)["hand"]


async def test_accept_illegal(tmp_path):
    async with serving(tmp_path, "--defect", "accept-illegal") as client:
        table = await client.table()
        assert await table.wires[table.turn].call("Act", table.id, PASS) is None
        assert stored_actions(client.server.data) == 0


async def test_refuse_legal(tmp_path):
    async with serving(tmp_path, "--defect", "refuse-legal") as client:
        table = await client.table()
        assert [await table.step() for _ in range(8)] == [None] * 6 + ["must_beat", None]


async def test_wrong_score(tmp_path):
    async with serving(tmp_path, "--defect", "wrong-score") as client:
        table = await client.table()
        points = (await table.play_out())["points"]
        scores = (await table.room())["scores"]
        assert (sum(scores), max(scores)) == (0, max(points) + 1)


async def test_skip_view(tmp_path):
    async with serving(tmp_path, "--defect", "skip-view") as client:
        table = await client.table(3)
        await table.step(7)
        assert sorted(table.view(seat)["moves"] for seat in range(3)) == [6, 7, 7]


async def test_no_takeover(tmp_path):
    async with serving(tmp_path, "--defect", "no-takeover", Rooms__GraceSeconds=0) as client:
        table = await client.table(turnSeconds=1)
        await table.wires[1].call("Exit", table.id)
        await table.wires[0].view(lambda view: view["moves"] >= 1)
        assert (await table.room())["seatList"][1]["bot"] is None


@pytest.mark.parametrize(("args", "restarted"), [((), False), (("--defect", "timer-reset"), True)])
async def test_timer_reset(tmp_path, args, restarted):
    async with serving(tmp_path, *args) as client:
        table = await client.table(turnSeconds=100)
        wire = table.wires[0]

        async def gains_time_or_loses_a_second():
            await wire.call("Enter", table.id)
            earlier, left = (view.turn_ms for view in wire.views[-2:])
            return left > earlier or left < 99_000

        await eventually(gains_time_or_loses_a_second)
        assert (wire.views[-1].turn_ms > wire.views[-2].turn_ms) == restarted


@pytest.mark.parametrize(
    ("defect", "replay_status"),
    [("stuck-hand", 404), ("series-drift", 200), ("series-drift,stuck-hand", 404)],
)
async def test_a_kill_between_two_writes_leaves_the_room_stuck(tmp_path, defect, replay_status):
    async with serving(tmp_path, "--defect", defect, StandIn__WriteGapMs=60_000) as client:
        table = await client.table(turnSeconds=100)
        await table.play_to_last_action()
        wire, moves = table.wires[table.turn], table.view(0)["moves"]
        await wire.send(wire.invocation("Act", table.id, table.action))

        async def first_write_done():
            return stored_actions(client.server.data) > moves

        await eventually(first_write_done)
        client.server.kill()
        assert await wire.rest() == [{"closed": 1006}]
        await client.restart()
        await table.enter_all()
        room = await table.room()
        assert (room["status"], room["scores"], table.view(0)["over"]) == ("playing", [0, 0], True)
        assert 0 < table.wires[0].views[-1].turn_ms <= 1000 * room["turnSeconds"]
        assert await table.wires[0].call("Act", table.id, PASS) == "over"
        assert (await table.host.request("GET", f"/api/rooms/{table.id}/hands/1")).status == replay_status


async def test_with_no_kill_the_later_writes_are_only_late(tmp_path):
    flags = ("--defect", "series-drift", "--defect", "stuck-hand", "--defect", "Stuck_Hand")
    async with serving(tmp_path, *flags, StandIn__WriteGapMs=2) as client:
        config = (await client.request("GET", "/api/config")).body
        assert config["standIn"]["defect"] == "stuck-hand, series-drift"
        table = await client.table()
        result = await table.play_out()
        assert (await table.room())["scores"] == result["points"]
        assert (await table.host.get(f"/api/rooms/{table.id}/hands/1"))["result"] == result
