"""For deploy tests: a server that shell commands can steer, and an owner process to kill."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil

from harness.deploys.perform import perform
from harness.target.processes import wait_until

PATIENCE_S = 60


def eventually(condition):
    assert wait_until(condition, PATIENCE_S)


def outage(name, polls=3):
    """A command that takes the server away until some polls have seen it. It ends even if they never come."""
    wait = f"[ $(wc -l < refused) -ge {polls} ] && break; sleep 0.02"
    return f"touch refused {name}; for _ in $(seq {PATIENCE_S * 50}); do {wait}; done; rm {name}"


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def deploy(driver, kind, url, **settings):
    return perform(driver, kind, url=url, ca_file=None, **{"hold_s": 0, "timeout_s": PATIENCE_S, **settings})


@contextmanager
def steered_server(folder):
    """Gives its URL. While a file of that name is in `folder`, it is `frozen`, `down`, `502` or `503`.

    With `closing` it closes each connection after one answer, and does not say so. `limit` holds the head of
    the answer that a rate limit gives to health.

    The file `v2` changes its version; `reborn` drops the connections made before it, as an instant restart.
    Each request that meets `down` or `502` adds a line to `refused`.
    """

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def handle(self):
            self.reborn = (folder / "reborn").exists()
            with suppress(OSError):
                super().handle()

        def do_GET(self):
            wait_until(lambda: not (folder / "frozen").exists(), PATIENCE_S)
            down, proxied, reborn, v2 = ((folder / name).exists() for name in ("down", "502", "reborn", "v2"))
            if down or proxied:
                with (folder / "refused").open("a") as refused:
                    refused.write("\n")
            if down or reborn != self.reborn:
                self.close_connection = True
                return
            self.close_connection = (folder / "closing").exists()
            with suppress(FileNotFoundError):
                if self.path.endswith("/health") and (limit := (folder / "limit").read_bytes()):
                    self.wfile.write(b"HTTP/1.1 " + limit + b"\r\nContent-Length: 0\r\n\r\n")
                    return
            body = json.dumps({"apiVersion": "2" if v2 else "1"})
            status = 502 if proxied else 503 if (folder / "503").exists() else 200
            self.wfile.write(f"HTTP/1.1 {status} X\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


_OWNER_IMPORTS = """
import os, pathlib, sys, time
from harness.deploys.choose import choose_driver
from harness.deploys.kinds import Kind
from harness.deploys.perform import perform
from harness.target.embedded import EmbeddedStandIn
"""


@contextmanager
def owner(script, *arguments, gevent=False):
    """Runs `script` as the harness would, in a process that is killed on leaving."""
    patch = "from gevent import monkey; monkey.patch_all()" if gevent else ""
    command = [sys.executable, "-u", "-c", patch + _OWNER_IMPORTS + script, *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def deploying_owner(url, kind, *specs, gevent=False):
    """An owner that begins one deploy and holds it for longer than any test."""
    script = """
driver = choose_driver(sys.argv[3:], stand_in=None, notify=print)
print(perform(driver, Kind(sys.argv[2]), url=sys.argv[1], ca_file=None, hold_s=600, timeout_s=60))
"""
    return owner(script, url, kind, *specs, gevent=gevent)
