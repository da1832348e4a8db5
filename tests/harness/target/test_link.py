import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness.target.link import Link
from tests.support.deploys import PATIENCE_S, owner, steered_server

KEPT = b"HTTP/1.1 200 X\r\nContent-Length: 2\r\n\r\nok"


@pytest.fixture
def ask():
    """`ask(answer)` answers a request on a new connection and drops that; `ask(None)` accepts nothing."""
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        closing(Link(f"http://127.0.0.1:{server.getsockname()[1]}", None)) as link,
        ThreadPoolExecutor(1) as pool,
    ):
        server.settimeout(PATIENCE_S)

        def ask(answer):
            asking = pool.submit(link.get, "/", PATIENCE_S)
            if answer is not None:
                with server.accept()[0] as peer:
                    peer.recv(65536)
                    peer.sendall(answer)
                    peer.shutdown(socket.SHUT_WR)
                    peer.recv(1)  # The link has seen the end once it closes its own side.
            return asking.result().body

        yield ask


def test_a_connection_dropped_between_requests_is_one_failure(ask):
    assert ask(KEPT) == b"ok"
    with pytest.raises(ConnectionError):
        ask(None)
    assert ask(KEPT) == b"ok"


def test_a_request_that_is_hung_up_on_is_not_sent_again(ask):
    with pytest.raises(ConnectionError):
        ask(b"")


@pytest.mark.parametrize(
    "answer",
    [
        pytest.param(KEPT.replace(b"X\r\n", b"X\r\nConnection: Close\r\n"), id="says so"),
        pytest.param(KEPT.replace(b"1.1", b"1.0"), id="HTTP/1.0"),
        pytest.param(b"HTTP/1.1 200 X\r\n\r\nok", id="no length"),
    ],
)
def test_a_connection_that_was_not_to_be_kept_is_no_failure(ask, answer):
    assert [ask(answer), ask(answer)] == [b"ok", b"ok"]


def test_it_works_beside_a_running_loop(tmp_path):
    async def status(url):
        with closing(Link(url, None)) as link:
            return link.get("/", PATIENCE_S).status

    with steered_server(tmp_path) as url:
        assert asyncio.run(status(url)) == 200


def test_greenlets_ask_at_once_and_one_that_waits_holds_up_no_other(tmp_path):
    script = """
import gevent, socket
from harness.target.link import Link
silent = socket.create_server(("127.0.0.1", 0))
waiting = gevent.spawn(Link(f"http://127.0.0.1:{silent.getsockname()[1]}", None).get, "/", 600)
peer = silent.accept()
asking = [gevent.spawn(Link(sys.argv[1], None).get, "/", 60) for _ in range(3)]
print([each.get().status for each in asking], waiting.ready())
"""
    with (
        steered_server(tmp_path) as url,
        owner(script, url.replace("127.0.0.1", "localhost"), gevent=True) as process,
    ):
        assert process.stdout.readline() == "[200, 200, 200] False\n"
