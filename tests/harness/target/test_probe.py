import socket
import socketserver
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from datetime import datetime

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
        pytest.param(http(401), "in front of .* asks for a sign-in", id="401"),
        pytest.param(http(403), "in front of .* forbids", id="403"),
        pytest.param(http(407), "in front of .* a proxy's password", id="407"),
        pytest.param(http(400), "not a rooms server: /api/health answered 400", id="400 with no TLS"),
        pytest.param(http(302, headers="Location: https://sso.test/in\r\n"), "sign-in page", id="sign-in"),
        pytest.param(
            http(308, headers="Location: https://cards.test/a/api/health\r\n"),
            "give --target https://cards.test/a$",
            id="moved",
        ),
        pytest.param(http(429, headers="Retry-After: 60\r\n"), "rate limit .* in 60 s", id="429"),
        pytest.param(http(), "no site for this host name", id="empty"),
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
    with serving(http()) as (address, _), pytest.raises(CannotStart, match="not TLS: try http://"):
        probe(f"https://{address}", None)


def tls_with(certificate):
    certificate.configure_cert(tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
    return tls


def test_a_tls_port_that_hangs_up_on_plain_http_is_named():
    with (
        serving(http(), tls_with(trustme.CA().issue_cert("127.0.0.1"))) as (address, _),
        pytest.raises(CannotStart, match=f"speaks TLS, not plain HTTP: try https://{address}/cards$"),
    ):
        probe(f"http://{address}/cards")


@pytest.mark.parametrize(
    ("name", "dates", "ours", "cause"),
    [
        ("cards.test", {}, True, "is for another name than 127.0.0.1"),
        ("127.0.0.1", {"not_after": datetime(2001, 1, 1)}, True, "has expired"),
        ("127.0.0.1", {"not_before": datetime(2999, 1, 1)}, True, "is not valid yet"),
        ("127.0.0.1", {}, False, "was not issued by an authority in .*ca.pem"),
    ],
)
def test_a_bad_certificate_does_not_ask_for_the_ca_file_that_was_given(tmp_path, name, dates, ours, cause):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    tls = tls_with((authority if ours else trustme.CA()).issue_cert(name, **dates))
    with serving(http(), tls) as (address, _), pytest.raises(CannotStart, match=cause) as refusal:
        probe(f"https://{address}", tmp_path / "ca.pem")
    assert "--ca-file" not in str(refusal.value)


def test_a_connection_that_is_closed_without_notice_is_replaced():
    unannounced = [http(body=CONFIG)[0].replace(b"Connection: close\r\n", b"")]
    with serving(unannounced) as (address, _):
        assert probe(f"http://{address}").api_version == "1.2"
