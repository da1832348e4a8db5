"""Two proxies to put in front of a stand-in: Caddy with TLS, and one that alters what the server says."""

import asyncio
import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import pytest
import trustme
from aiohttp import web

from harness.target.link import Link
from tests.support.cli import free_port, wait_for

SEPARATOR = "\x1e"


@dataclass
class TlsProxy:
    url: str
    ca_file: Path
    restart_command: str  # for a shell; it returns once the old process has gone


@contextmanager
def running_caddy(folder, upstream_url, prefix=None):
    """On loopback only, with no admin endpoint, no certificate management and its state in `folder`.

    With a `prefix` it serves only that, compresses, sets a sticky cookie and closes idle connections early.
    """
    if (caddy := shutil.which("caddy")) is None:
        pytest.skip("caddy is not on PATH")
    folder.mkdir()
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem := folder / "site.pem")
    forward = {"handler": "reverse_proxy", "upstreams": [{"dial": upstream_url.removeprefix("http://")}]}
    server = {
        "listen": [f"127.0.0.1:{port}"],
        "protocols": ["h1", "h2"],
        "automatic_https": {"disable": True},
        "tls_connection_policies": [{"default_sni": "127.0.0.1"}],
        "routes": [{"handle": [forward]}],
    }
    if prefix is not None:
        forward["load_balancing"] = {"selection_policy": {"policy": "cookie", "name": "lb"}}
        strip = {"handler": "rewrite", "strip_path_prefix": prefix}
        encode = {"handler": "encode", "encodings": {"gzip": {}}, "prefer": ["gzip"], "minimum_length": 1}
        server["idle_timeout"] = "20ms"
        server["routes"] = [{"match": [{"path": [f"{prefix}/*"]}], "handle": [strip, encode, forward]}]
    tls = {"certificates": {"load_files": [{"certificate": str(pem), "key": str(pem)}]}}
    config = {
        "admin": {"disabled": True, "config": {"persist": False}},
        "storage": {"module": "file_system", "root": str(folder / "storage")},
        "apps": {"http": {"servers": {"api": server}}, "tls": tls | {"disable_ocsp_stapling": True}},
    }
    (folder / "caddy.json").write_text(json.dumps(config))
    homes = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"), str(folder))
    with (folder / "log.txt").open("w") as log:
        # The loop starts Caddy again after each clean stop, as a service manager would.
        loop = 'for _ in 1 2 3 4 5; do "$0" run --config caddy.json --pidfile pid || exit; done'
        process = subprocess.Popen(
            ["/bin/sh", "-c", loop, caddy],
            cwd=folder,
            start_new_session=True,
            env={"PATH": os.environ["PATH"], **homes},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    try:
        wait_for(lambda: process.poll() is not None or _listens(port))
        assert process.poll() is None, (folder / "log.txt").read_text()
        pid = f"old=$(cat {shlex.quote(str(folder / 'pid'))})"
        restart = f"{pid}; kill $old; while kill -0 $old; do sleep 0.01; done"
        yield TlsProxy(f"https://127.0.0.1:{port}", folder / "ca.pem", restart)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@asynccontextmanager
async def altering_proxy(upstream_url, alter, websockets=True):
    """Yields its URL. `alter(where, value)` may change each JSON answer or hub record in place.

    `where` is like `POST /api/rooms`, or `hub`.
    """

    def altered(where, text):
        value = json.loads(text)
        alter(where, value)
        return json.dumps(value, separators=(",", ":"))

    async def pump(source, sink, change):
        with suppress(ConnectionError):
            async for message in source:
                await sink.send_str(change(message.data))

    def altered_records(text):
        return "".join(altered("hub", record) + SEPARATOR for record in text.split(SEPARATOR)[:-1])

    async def relay_socket(request, url, headers):
        async with session.ws_connect(url, headers=headers) as server:
            client = web.WebSocketResponse()
            await client.prepare(request)
            up = asyncio.create_task(pump(client, server, str))
            down = asyncio.create_task(pump(server, client, altered_records))
            await asyncio.wait([up, down], return_when=asyncio.FIRST_COMPLETED)
            # The end of a socket is passed on as a loss: a WebSocket goodbye would forbid a resume.
            with suppress(OSError, AttributeError):
                server.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
            up.cancel()
            down.cancel()
        return client

    async def relay(request):
        url = upstream_url + request.path_qs
        passed = ("cookie", "content-type", "x-tohe-")
        headers = {name: text for name, text in request.headers.items() if name.lower().startswith(passed)}
        if "Upgrade" in request.headers:
            return await relay_socket(request, url, headers) if websockets else web.Response(status=400)
        async with session.request(request.method, url, headers=headers, data=await request.read()) as answer:
            body = await answer.text()
        if answer.content_type == "application/json":
            body = altered(f"{request.method} {request.path}", body)
        kept = {name: text for name in ("Set-Cookie", "Content-Type") if (text := answer.headers.get(name))}
        return web.Response(status=answer.status, body=body.encode(), headers=kept)

    runner = web.ServerRunner(web.Server(relay), shutdown_timeout=0.1)
    async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as session:
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            yield f"http://127.0.0.1:{runner.addresses[0][1]}"
        finally:
            await runner.cleanup()


def metric(standin, name):
    """One unlabelled figure of the stand-in's /metrics."""
    with closing(Link(standin.metrics_url.removesuffix("/metrics"), None)) as link:
        lines = link.get("/metrics", 30).body.decode().splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith(f"{name} "))
