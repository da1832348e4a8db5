import socket
import socketserver
import ssl
import threading
import time
from contextlib import contextmanager, suppress

import pytest
import trustme

from harness.base.errors import CannotStart
from harness.target.probe import ServerInfo, probe

CONFIG = b'{"apiVersion": "1.2", "proofOfWork": true, "added": 1}'


def http(status=200, body=b"", headers=""):
    head = f"HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {len(body)}\r\n{headers}\r\n"
    return [head.encode() + body]


@contextmanager
def serving(chunks, tls=None):
    """Answers every request with `chunks`; gives the address and the request lines seen."""
    asked = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), tls.wrap_socket(self.request, True) if tls else self.request as peer:
                asked.append(peer.recv(65536).split(b" HTTP")[0])
                for chunk in chunks:
                    peer.sendall(chunk)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}", asked
        finally:
            server.shutdown()


def test_reads_the_config_and_ignores_a_proxy_setting(monkeypatch):
    with serving(http(body=CONFIG)) as (address, asked), serving(http(502)) as (proxy, proxied):
        monkeypatch.setenv("http_proxy", f"http://{proxy}")
        monkeypatch.setenv("no_proxy", "")
        assert probe(f"http://{address}/play", None) == ServerInfo("1.2", True, None)
    assert (asked, proxied) == ([b"GET /play/api/health", b"GET /play/api/config"], [])


@pytest.mark.parametrize(
    ("chunks", "cause"),
    [
        pytest.param(http(502), "proxy answers", id="proxy"),
        pytest.param(http(503), "not healthy", id="unhealthy"),
        pytest.param(http(404), "not a rooms server: /api/health answered 404", id="404"),
        pytest.param(http(body=b"<html>"), "not a rooms server: /api/config", id="html"),
        pytest.param(http(body=b"{}"), "apiVersion", id="other json"),
        pytest.param(http(body=b'{"apiVersion":"\xff"}'), "not a rooms server", id="not utf-8"),
        pytest.param(http(body=b'{"a":' + b"[" * 200_000), "not a rooms server", id="nested"),
        pytest.param(http(body=b" " * 300_000), "over 256 KiB", id="huge"),
        pytest.param([b"SSH-2.0\r\n"], "does not speak HTTP", id="not http"),
        pytest.param([], "closed the connection", id="hangs up"),
    ],
)
def test_each_wrong_answer_has_its_own_line(chunks, cause):
    with serving(chunks) as (address, _), pytest.raises(CannotStart, match=cause):
        probe(f"http://{address}", None)


def test_a_redirect_is_named_and_not_followed():
    with (
        serving(http(302, headers="Location: /login\x1b[2J?token=hunter2\r\n")) as (address, asked),
        pytest.raises(CannotStart, match="redirects to /login") as refusal,
    ):
        probe(f"http://{address}", None)
    assert len(asked) == 1
    assert str(refusal.value).isprintable()
    assert "hunter2" not in str(refusal.value)


def test_down_and_then_never_answering():
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(CannotStart, match="nothing is listening"):
            probe(url, None)
        server.listen()
        with pytest.raises(CannotStart, match="did not answer within"):
            probe(url, None, timeout_s=0.2)


def test_dripping_bytes_do_not_extend_the_deadline():
    def drip():
        for byte in http(body=CONFIG)[0]:
            time.sleep(0.05)
            yield bytes([byte])

    with serving(drip()) as (address, _), pytest.raises(CannotStart, match="did not answer within"):
        probe(f"http://{address}", None, timeout_s=0.3)


def test_tls_needs_the_authority(tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with serving(http(body=CONFIG), tls) as (address, _):
        assert probe(f"https://{address}", tmp_path / "ca.pem").api_version == "1.2"
        with pytest.raises(CannotStart, match=r"not trusted.*--ca-file"):
            probe(f"https://{address}", None)
        with pytest.raises(CannotStart, match="not a readable PEM"):
            probe(f"https://{address}", tmp_path / "missing.pem")
    with serving(http()) as (address, _), pytest.raises(CannotStart, match="try http://"):
        probe(f"https://{address}", None)
