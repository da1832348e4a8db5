"""The kernel's times, over real sockets, while the event loop is blocked.

The server shares the test's loop, and its writes go to the kernel at once. No test depends on the machine's
speed: each holds the times that it is told against clock readings of its own.
"""

import asyncio
import errno
import socket
import ssl
import time
from contextlib import closing
from time import monotonic

import msgspec
import psutil
import pytest
import trustme

from botclients.rooms import open_session
from botclients.signalr import (
    KERNEL_TELLS_ARRIVALS,
    BeforeHeartbeat,
    HubConnection,
    HubSettings,
    Poller,
    ReadLate,
    poller,
    stamped,
)
from tests.support.badserver import Recorder, completion, frame, push, records, scripted_server, until

pytestmark = pytest.mark.skipif(not KERNEL_TELLS_ARRIVALS, reason="this system does not tell")
BLOCKED_S = 0.06
# The kernel stamps by the wall clock, and setting that against the other clock is a little inexact.
ERROR_S = 0.001


@pytest.fixture(params=["plain", "tls"])
async def pair(request):
    """A connection, the server's end of it, and its listener."""
    server_tls = client_tls = None
    if request.param == "tls":
        server_tls, client_tls = (
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        )
        (authority := trustme.CA()).issue_cert("127.0.0.1").configure_cert(server_tls)
        authority.configure_trust(client_tls)
    async with scripted_server(ssl=server_tls) as server, open_session(client_tls) as session:
        with closing(Poller()) as reader:
            heard, settings = Recorder(), HubSettings(ssl=client_tls, poller=reader)
            opening = asyncio.create_task(
                HubConnection.open(session, server.url, headers={}, listener=heard, settings=settings)
            )
            peer = await server.accept()
            await peer.shake_hands()
            connection = await opening
            # The kernel begins to stamp a moment after the machine's first socket has asked for it.
            await until(lambda: peer.send({"type": 6}) or reader.stamped)
            await asyncio.sleep(2 * poller.LOOK_S)
            yield connection, peer, heard
            connection.abandon()


def during(action, *arguments):
    began = monotonic()
    action(*arguments)
    return began - ERROR_S, monotonic() + ERROR_S


def within(bounds, span):
    return span[0] <= bounds[0] <= bounds[1] <= span[1]


async def called(connection, peer):
    call = connection.start_call("A")
    await peer.receive()
    return call


@pytest.mark.parametrize("answer", [[completion("0")], [push("x" * 20_000), completion("0"), push(2)]])
async def test_an_answer_has_the_time_of_its_message_however_late_it_is_read(pair, answer):
    connection, peer, _ = pair
    began = monotonic()
    call = await called(connection, peer)
    peer.send(push(1))
    sent = during(peer.send, *answer)
    time.sleep(BLOCKED_S)
    await call.future
    assert within(call.departure, (began, sent[0] + ERROR_S)) and within(call.arrival, sent)


@pytest.mark.parametrize("later", [frame(records(push(1))), frame(records(push(1)))[:5], b"\x89\x00"])
async def test_an_answer_that_is_read_with_later_data_has_only_bounds(pair, later):
    connection, peer, _ = pair
    call = await called(connection, peer)
    asked_at = monotonic()
    await asyncio.sleep(3 * poller.LOOK_S)
    await asyncio.sleep(0)
    sent = during(peer.send, completion("0"))
    time.sleep(BLOCKED_S)
    followed = during(peer.write, later)
    time.sleep(BLOCKED_S)
    await call.future
    earliest, latest = call.arrival
    assert asked_at < earliest <= sent[1] and followed[0] <= latest <= followed[1]


@pytest.mark.parametrize("delay", [None, lambda: 0.001], ids=["direct", "slow link"])
@pytest.mark.parametrize(
    ("later", "kind"),
    [
        (None, ReadLate),
        (push(1), ReadLate),
        ({"type": 8, "sequenceId": 1}, BeforeHeartbeat),
        ({"type": 6}, BeforeHeartbeat),
    ],
)
async def test_a_late_read_says_whether_a_heartbeat_took_the_answers_time(pair, delay, later, kind):
    connection, peer, _ = pair
    call = await called(connection, peer)
    connection.slow_down(delay)
    peer.send(completion("0"))
    if later is not None:
        peer.write(frame(msgspec.json.encode(later) + b"\x1e"))
    time.sleep(2 * poller.LATE_S)
    await call.future
    assert type(call.arrival) is kind


async def test_the_servers_hanging_up_is_not_taken_for_the_time_of_its_last_answer(pair):
    connection, peer, _ = pair
    call = await called(connection, peer)
    sent = during(peer.send, completion("0"))
    time.sleep(4 * BLOCKED_S)  # The kernel joins no segments until it has acknowledged the first.
    peer.writer.get_extra_info("socket").shutdown(socket.SHUT_WR)
    time.sleep(BLOCKED_S)
    await call.future
    assert call.arrival[0] <= sent[1]


@pytest.mark.parametrize(
    ("second", "expected"), [(socket.AF_INET, errno.ECONNREFUSED), (socket.AF_UNSPEC, None)]
)
async def test_a_failed_connect_has_an_error_number_only_if_all_addresses_agree(
    monkeypatch, second, expected
):
    with socket.socket() as refusing, closing(Poller()) as reader:
        refusing.bind(("127.0.0.1", 0))
        port = refusing.getsockname()[1]

        async def addresses(*_, **__):
            return [(family, 0, 0, "", ("127.0.0.1", port)) for family in (socket.AF_INET, second)]

        monkeypatch.setattr(asyncio.get_running_loop(), "getaddrinfo", addresses)
        with pytest.raises(OSError) as failure:
            await stamped.connect(reader, None, "127.0.0.1", port, None)
    assert failure.value.errno == expected


@pytest.mark.parametrize(
    ("name", "trusted", "cause"),
    [("127.0.0.1", False, "unable to get local issuer"), ("other.test", True, "IP address mismatch")],
)
async def test_a_bad_certificate_is_refused_and_its_socket_closed(name, trusted, cause):
    server_tls, client_tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    (authority := trustme.CA()).issue_cert(name).configure_cert(server_tls)
    (authority if trusted else trustme.CA()).configure_trust(client_tls)
    async with await asyncio.start_server(print, "127.0.0.1", 0, ssl=server_tls) as server:
        with closing(Poller()) as reader:
            descriptors, port = psutil.Process().num_fds(), server.sockets[0].getsockname()[1]
            with pytest.raises(ssl.SSLCertVerificationError, match=cause):
                await stamped.connect(reader, None, "127.0.0.1", port, client_tls)
            await until(lambda: psutil.Process().num_fds() <= descriptors)


@pytest.mark.parametrize("step_s", [-3600, -0.02, 0.02, 3600])
async def test_a_step_of_the_wall_clock_leaves_bounds_that_hold(pair, monkeypatch, step_s):
    connection, peer, _ = pair
    call = await called(connection, peer)
    time.sleep(BLOCKED_S)
    sent = during(peer.send, completion("0"))
    monkeypatch.setattr(poller, "time", lambda: time.time() + step_s)
    time.sleep(BLOCKED_S)
    await call.future
    assert call.arrival[0] <= sent[0] and sent[1] <= call.arrival[1] <= monotonic()


async def test_a_slow_link_adds_its_delay_and_not_the_lateness_of_its_timers(pair):
    connection, peer, _ = pair
    connection.slow_down(lambda: 0.01)
    call = connection.start_call("A")
    time.sleep(BLOCKED_S)
    woke_at = monotonic()
    await peer.receive()
    left = (woke_at - 0.01 - ERROR_S, monotonic() - 0.01 + ERROR_S)
    sent = during(peer.send, completion("0"))
    time.sleep(BLOCKED_S)
    await call.future
    assert within(call.departure, left) and within(call.arrival, (sent[0] + 0.01, sent[1] + 0.01))


async def test_a_queued_call_waited_for_the_answer_before_it_and_not_for_us(pair):
    connection, peer, _ = pair
    first, second = await called(connection, peer), connection.start_call("B")
    time.sleep(BLOCKED_S)
    peer.send(completion("0"))
    time.sleep(BLOCKED_S)
    woke_at = monotonic()
    await peer.receive()
    waited = first.arrival[1] - second.queued_at
    assert waited >= BLOCKED_S - ERROR_S and within(
        second.departure, (woke_at - waited, monotonic() - waited)
    )
    second.future.cancel()


async def test_a_queued_calls_wait_is_as_uncertain_as_the_answer_before_it(pair):
    connection, peer, _ = pair
    await called(connection, peer)
    second = connection.start_call("B")
    answered = during(peer.send, completion("0"))
    time.sleep(BLOCKED_S)
    peer.send(push(1))
    woke_at = monotonic()
    await peer.receive()
    assert second.departure[1] >= woke_at - (answered[1] - second.queued_at)
    second.future.cancel()


async def test_what_came_during_a_suspension_has_no_lower_bound_and_its_call_is_not_timed(pair):
    connection, peer, _ = pair
    call = await called(connection, peer)
    connection.suspend()
    sent = during(peer.send, completion("0"))
    await asyncio.sleep(3 * poller.LOOK_S)
    connection.wake()
    await call.future
    assert not call.timed and call.arrival[0] <= sent[0]


async def test_more_than_the_buffers_hold_goes_through_whole_in_both_directions(pair):
    connection, peer, heard = pair
    peer.writer.transport.pause_reading()
    peer._frames.max_message_size = None
    call = connection.call("A", "é" * 1_900_000)
    peer.writer.transport.resume_reading()
    assert (await peer.receive())["arguments"] == ["é" * 1_900_000]
    peer.send(push("y" * 900_000), completion("0"))
    await call
    assert heard.pushes == [["y" * 900_000]]


async def test_a_waiting_poller_loses_nothing_of_an_answers_time_and_reads_before_its_alarms(pair):
    connection, peer, heard = pair
    reader = connection._settings.poller
    reader.may_wait = lambda: True
    await until(lambda: reader.waiting)
    call = await called(connection, peer)
    reader.call_at(monotonic(), lambda: heard.order.append("alarm"))
    reader.call_at(monotonic(), lambda: heard.order.append("cancelled")).cancel()
    sent = during(peer.send, completion("0"))
    await call.future
    assert within(call.arrival, sent) and heard.order == ["completion A", "alarm"]
    reader.may_wait = lambda: False
    await until(lambda: not reader.waiting)


async def test_every_alarm_runs_once_and_at_most_half_a_look_early():
    with closing(Poller()) as reader:
        began, lateness = monotonic(), []
        for when in (began + number * 0.0007 for number in range(-20, 130)):
            reader.call_at(when, lambda when=when: lateness.append(monotonic() - when))
        await until(lambda: len(lateness) >= 150)
        await asyncio.sleep(2 * poller.LOOK_S)
    assert len(lateness) == 150 and min(lateness) > -poller.LOOK_S / 2 - ERROR_S
