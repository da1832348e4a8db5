"""The rooms client against answers that a test writes out."""

import asyncio
import errno
import socket

import msgspec
import pytest

from botclients.rooms import (
    ClosedPush,
    ContractMismatch,
    Device,
    Identity,
    PushDecoder,
    Refused,
    RoomsApi,
    RoomsError,
    ServerFault,
    Unreachable,
    ViewPush,
    open_session,
)
from botclients.rooms.http import MAX_BODY_BYTES
from tests.support.badserver import http, scripted_server

WHO = Identity("profile", "Bot 1", "1", Device("tohe.device=secret"))
TOTALS = {"hands": 1, "firsts": 0, "points": -2}


async def failure_of(answer):
    calls = []
    async with scripted_server(answer) as server, open_session() as session:
        with pytest.raises(RoomsError) as failure:
            await RoomsApi(session, server.url, observer=calls.append).stats(WHO, "tien-len")
        assert len(server.peers) == 1
    assert [(call.name, call.identity, call.error) for call in calls] == [("stats", WHO, failure.value)]
    assert "secret" not in repr(calls) + repr(WHO.device)
    return failure.value


@pytest.mark.parametrize(
    ("status", "body", "kind", "expected"),
    [
        (409, {"code": "room_full", "traceId": "t"}, Refused, {"code": "room_full", "trace_id": "t"}),
        (400, {"errors": {"seats": ["options_invalid"]}}, Refused, {"code": "options_invalid"}),
        (400, {"errors": {"Name": ["It is required."]}}, Refused, {"code": "http_400", "field": "Name"}),
        (429, b"", Refused, {"code": "http_429", "field": None}),
        (403, {"code": "\x1b[2J"}, Refused, {"code": "http_403"}),
        (503, {"code": "rules_unavailable"}, ServerFault, {"code": "rules_unavailable"}),
        (502, b"<html>", ServerFault, {"code": "http_502"}),
        (307, b"", ServerFault, {"code": "http_307"}),
    ],
)
async def test_statuses_become_typed_errors(status, body, kind, expected):
    error = await failure_of(http(status, body, Location="/elsewhere"))
    assert (type(error), error.status) == (kind, status)
    assert {name: getattr(error, name) for name in expected} == expected


@pytest.mark.parametrize(
    ("body", "path", "words"),
    [
        pytest.param(b"\n<!doctype html>", "$", "HTML", id="html"),
        pytest.param({"allTime": TOTALS, "week": {"hands": 1}}, "$.week.firsts", "missing", id="missing"),
        pytest.param({"allTime": TOTALS | {"hands": "1"}}, "$.allTime.hands", "got `str`", id="wrong type"),
        pytest.param(b'{"new":' + b"[" * 200_000, "$", "recursion", id="deep"),
        pytest.param(b" " * (MAX_BODY_BYTES + 1), "$", "more than", id="huge"),
    ],
)
async def test_a_wrong_shape_is_named_by_its_path(body, path, words):
    error = await failure_of(http(body=body))
    assert (type(error), error.path) == (ContractMismatch, path)
    assert words in error.message


async def test_no_server_and_a_cut_answer_are_unreachable():
    assert type(await failure_of(http(body=b"0123456789")[:-5])) is Unreachable
    async with open_session() as session:
        with socket.socket() as unheard, pytest.raises(Unreachable) as failure:
            unheard.bind(("127.0.0.1", 0))
            await RoomsApi(session, f"http://127.0.0.1:{unheard.getsockname()[1]}").health()
    assert (failure.value.errno, failure.value.timed_out) == (errno.ECONNREFUSED, False)


async def test_waiting_for_our_own_pool_is_not_the_servers_time():
    calls = []
    async with scripted_server(answer=None) as server, open_session(limit=1) as session:
        mute = RoomsApi(session, server.url, timeout=1.2, observer=calls.append)
        hogging = asyncio.gather(mute.health(), return_exceptions=True)
        await server.accept()
        # Its timeout is shorter than its wait for the only connection.
        queued = asyncio.create_task(RoomsApi(session, server.url, timeout=1, observer=calls.append).health())
        (await server.accept()).write(http())
        await asyncio.gather(hogging, queued)
    assert (calls[0].error.timed_out, calls[1].error) == (True, None)
    assert calls[1].seconds < 1 < calls[0].seconds


class View(msgspec.Struct):
    turn: int


def decoded(target, text):
    return PushDecoder(View).decode(target, msgspec.Raw(text))


def test_pushes_ignore_what_is_new():
    push = decoded("View", b'["r", {"turn": 2, "new": 1}, [{"type": "pass"}], 7, null, "new"]')
    assert isinstance(push, ViewPush)
    assert msgspec.structs.astuple(push) == ("r", View(2), [{"type": "pass"}], 7, None)
    assert decoded("Closed", b'["r", "idle"]') == ClosedPush("r", "idle")
    assert decoded("Fireworks", b"[]") is None


@pytest.mark.parametrize(
    ("text", "path"),
    [(b'["r", {"turn": "2"}, [], 7, null]', "$[1].turn"), (b'["r"]', "$"), (b'["\xff", {}, [], 7, 1]', "$")],
)
def test_a_misshapen_push_is_a_mismatch(text, path):
    with pytest.raises(ContractMismatch) as failure:
        decoded("View", text)
    assert (failure.value.call, failure.value.path) == ("View", path)


@pytest.mark.parametrize(
    "call",
    [
        pytest.param(lambda api: api.delete_profile(WHO), id="DELETE"),
        pytest.param(lambda api: api.set_seat(WHO, "room", 1, None), id="PUT"),
        pytest.param(lambda api: api.leave(WHO, "room"), id="POST"),
    ],
)
async def test_only_a_call_that_was_never_sent_fails_as_refused(call):
    async def die_on_reading(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        listener.close()
        writer.transport.abort()

    listener = await asyncio.start_server(die_on_reading, "127.0.0.1", 0)
    async with open_session() as session:
        api = RoomsApi(session, f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}")
        with pytest.raises(Unreachable) as may_have_run:
            await call(api)
        with pytest.raises(Unreachable) as never_ran:
            await call(api)
    assert may_have_run.value.errno != errno.ECONNREFUSED
    assert never_ran.value.errno == errno.ECONNREFUSED
