"""SignalR on the wire."""

import asyncio
import json
import signal
import uuid

import pytest
from websockets.asyncio.client import connect

from harness.standin.store import stored_actions
from tests.harness.standin.raw import END, PASS, serving

CLOSED_WITH_ERROR = [
    {"type": 7, "error": "Connection closed with an error.", "allowReconnect": True},
    {"closed": 1000},
]
PING = {"type": 6}


def padded(wire, length):
    call = wire.invocation("WatchLobby", "")
    return json.dumps(call).ljust(length - 1) + END


async def connected(table, seat):
    return (await table.room())["seatList"][seat]["connected"]


async def test_an_id_serves_one_socket(client):
    player = await client.player()
    negotiated = await player.negotiate()
    assert "useStatefulReconnect" not in negotiated
    ids = [negotiated[key] for key in ("connectionId", "connectionToken", "connectionToken")]
    assert [await player.upgrade_status(each) for each in ids] == [404, 101, 409]


async def test_a_handshake_of_a_later_version_is_refused(client):
    wire = await (await client.player()).upgrade("")
    await wire.send({"protocol": "json", "version": 3})
    error = "The server does not support version 3 of the 'json' protocol."
    assert await wire.rest() == [{"error": error}, {"closed": 1000}]


async def test_errors_of_calls_leave_the_connection_up(client):
    wire = await (await client.player()).connect()
    unbound = "Failed to invoke '{}' due to an error on the server."
    assert (await wire.invoke("Enter", uuid.uuid4().hex))["error"] == unbound.format("Enter")
    assert (await wire.invoke("Enter"))["error"] == unbound.format("Enter")
    assert (await wire.invoke("Nope"))["error"] == unbound.format(
        "Nope"
    ) + " HubException: Method does not exist."
    await wire.send({"type": 1, "target": "Nope", "arguments": []})
    await wire.send(call := wire.invocation("eNTER", str(uuid.uuid4())))
    assert await wire.next() == {"type": 3, "invocationId": call["invocationId"], "result": None}


async def test_the_limit_is_for_each_record_however_it_is_framed(client):
    wire = await (await client.player()).connect()
    text = padded(wire, 16384) + padded(wire, 10000)
    await wire.socket.send_str(text[:9])
    await wire.socket.send_bytes(text[9:].encode())
    assert [(await wire.next())["invocationId"] for _ in range(2)] == ["0", "1"]
    await wire.socket.send_str(padded(wire, 16385))
    assert await wire.rest() == CLOSED_WITH_ERROR


@pytest.mark.parametrize(
    "text", ["{", '{"type":1,"invocationId":7,"target":"Exit","arguments":[]}', "[" * 9000]
)
async def test_a_broken_record_closes_the_connection(client, text):
    wire = await (await client.player()).connect()
    await wire.socket.send_str(text + END)
    assert await wire.rest() == CLOSED_WITH_ERROR


async def test_a_big_message_comes_in_fragments(client):
    player = await client.player()
    url = f"{client.server.url.replace('http', 'ws')}/api/rooms/hub"
    call = {"type": 1, "invocationId": "i" * 9000, "target": "WatchLobby", "arguments": [""]}
    async with connect(url, additional_headers=player.headers, proxy=None) as socket:
        await socket.send('{"protocol":"json","version":1}' + END)
        await socket.recv()
        await socket.send(json.dumps(call) + END)
        fragments = [fragment async for fragment in socket.recv_streaming()]
    assert [len(fragment) for fragment in fragments[:-1]] == [4096, 4096]
    assert json.loads("".join(fragments)[:-1])["invocationId"] == call["invocationId"]


async def test_timeouts_spare_a_client_that_never_pinged(tmp_path):
    timers = {"Hub__KeepAliveSeconds": 0.1, "Hub__ClientTimeoutSeconds": 0.3, "Hub__HandshakeSeconds": 1}
    async with serving(tmp_path, **timers) as client:
        player = await client.player()
        unused = (await player.negotiate())["connectionToken"]
        mute, pinging = await player.connect(), await player.connect()
        await pinging.send(PING)
        assert await pinging.rest() == CLOSED_WITH_ERROR
        assert await (await player.upgrade("")).rest() == [
            {"error": "Handshake was canceled."},
            {"closed": 1000},
        ]
        assert await player.upgrade_status(unused) == 404
        await mute.catch_up()
        assert PING in mute.log


async def test_a_resume_replays_what_was_not_acked_and_runs_a_resent_call_once(client):
    table = await client.table(stateful=True)
    old, player = table.wires[table.turn], table.players[table.turn]
    await old.ack()
    acked = sum(record.get("type") in (1, 3) for record in old.log)
    await old.send(act := old.invocation("Act", table.id, table.action))
    await table.wires[1 - table.turn].view(lambda view: view["moves"] == 1)
    old.abort()
    wire = await player.upgrade(old.token)
    await wire.send({"type": 9, "sequenceId": old.numbered_sent}, act)
    await wire.catch_up()
    records = [record for record in wire.log if record["type"] != 8]
    assert records[0] == {"type": 9, "sequenceId": acked + 1}
    assert [record.get("target") or record["invocationId"] for record in records[1:]] == [
        "View",
        act["invocationId"],
        "0",
    ]
    await wire.send({"type": 9, "sequenceId": 99})
    assert await wire.rest() == CLOSED_WITH_ERROR


async def test_a_lost_socket_is_held_and_a_closed_one_is_not(tmp_path):
    async with serving(tmp_path, Hub__StatefulHoldSeconds=1.5) as client:
        table = await client.table(3, stateful=True)
        table.wires[1].abort()
        await table.wires[2].socket.close()
        for expected in ([True, True, False], [True, False, False]):
            room = await table.wires[0].room(lambda _: True)
            assert [seat["connected"] for seat in room["seatList"]] == expected
        assert await table.players[1].upgrade_status(table.wires[1].token) == 404


async def test_the_server_acks_what_it_received(client):
    wire = await (await client.player()).connect(stateful=True)
    await wire.send(wire.invocation("Nope"), PING, wire.invocation("Enter"))
    assert await wire.until(lambda record: record["type"] == 8) == {"type": 8, "sequenceId": 2}


async def test_answering_the_close_of_a_replaced_socket_ends_the_connection(client):
    player = await client.player()
    old = await player.connect(stateful=True)
    resuming = asyncio.create_task(player.upgrade_status(old.token))
    assert await old.rest() == [{"closed": 1000}]
    await old.socket.close()
    assert await resuming == 404


async def stall(client):
    """A table whose seat 1 is past its limit of unacked bytes, and a call by seat 0 that waits for it."""
    table = await client.table(start=False, stateful=True)
    caller, silent = table.wires
    for _ in range(7):
        await silent.send({**silent.invocation("WatchLobby", ""), "invocationId": "i" * 15000})
        await silent.until(lambda record: record["type"] == 3)
    await caller.send(call := caller.invocation("Enter", table.id))
    await caller.push("Room", lambda room: room["seatList"][1]["connected"])
    return table, call


async def test_a_client_that_does_not_ack_stalls_its_neighbours_call_until_it_does(client):
    table, call = await stall(client)
    caller, silent = table.wires
    await caller.until(lambda record: record == {"type": 8, "sequenceId": 2})
    assert call["invocationId"] not in [record.get("invocationId") for record in caller.log]
    await silent.ack()
    assert (await caller.completion(call))["result"]["id"] == table.id
    assert await silent.room(lambda room: room["id"] == table.id)


async def test_the_wait_for_an_ack_has_an_end(tmp_path):
    async with serving(tmp_path, "--short-timers", Hub__AckWaitSeconds=0.2) as client:
        table, call = await stall(client)
        await table.wires[0].completion(call)
        assert await table.wires[1].rest() == CLOSED_WITH_ERROR
        assert not await connected(table, 1)


async def test_calls_on_one_connection_run_one_at_a_time(tmp_path):
    async with serving(tmp_path, "--delay", 50, "--service-time", 50) as client:
        wire = await (await client.player()).connect()
        await wire.send(wire.invocation("Act", str(uuid.uuid4()), PASS), wire.invocation("WatchLobby", ""))
        assert [(await wire.next())["result"] for _ in range(2)] == ["room_not_found", None]


async def test_sigterm_resets_plain_clients_and_lets_a_stateful_one_speak_once_more(tmp_path):
    async with serving(tmp_path) as client:
        table = await client.table(stateful=True)
        actor, other = table.wires[table.turn], table.wires[1 - table.turn]
        plain = await table.host.connect()
        client.server.process.send_signal(signal.SIGTERM)
        assert await plain.rest() == [{"closed": 1006}]
        await actor.send(actor.invocation("Act", table.id, table.action))
        assert await actor.rest() == [{"closed": 1000}]
        await other.view(lambda view: view["moves"] == 1)
        assert await table.host.upgrade_status(actor.token) == 404
        await other.send(PING)
        assert (await other.rest())[-1] == {"closed": 1000}
        for wire in (actor, other):
            await wire.socket.close()
        assert (await client.exit_code(), stored_actions(client.server.data)) == (0, 1)


async def test_a_silent_stateful_client_is_reset_at_the_shutdown_timeout(tmp_path):
    async with serving(tmp_path, Hub__ShutdownSeconds=0.3) as client:
        wire = await (await client.player()).connect(stateful=True)
        client.server.process.terminate()
        assert (await wire.rest(), await client.exit_code()) == ([{"closed": 1006}], 0)
