"""Blocking requests to the target, for code that has no event loop: probes, health polls and samples."""

import asyncio
import functools
import os
import ssl
import threading
import time
from collections.abc import Coroutine
from pathlib import Path
from typing import Any, TypeVar

from botclients.rooms.http import Answer, KeptConnection
from harness.base.errors import CannotStart

T = TypeVar("T")

MAX_BODY_BYTES = 256 * 1024

_starting = threading.Lock()


class Link:
    """A `KeptConnection` to `url`, for one thread at a time."""

    def __init__(self, url: str, ca_file: Path | None) -> None:
        self._url = url
        self._connection = KeptConnection(_tls_context(ca_file) if url.startswith("https:") else None)

    def get(self, path: str, timeout_s: float, most_bytes: int = MAX_BODY_BYTES) -> Answer:
        """Raises an OSError, which is a TimeoutError if the whole answer is not there in time."""
        if timeout_s <= 0:
            raise TimeoutError
        return _run(self._connection.get(self._url + path, timeout_s, most_bytes))

    def fetch(self, path: str, timeout_s: float, most_bytes: int = MAX_BODY_BYTES) -> Answer:
        """As `get`, for a caller to whom it means nothing that the kept connection has been closed."""
        deadline, was_kept = time.monotonic() + timeout_s, self._connection.is_kept
        try:
            return self.get(path, timeout_s, most_bytes)
        except ConnectionError:
            if not was_kept:
                raise
        return self.get(path, deadline - time.monotonic(), most_bytes)

    def close(self) -> None:
        _run(self._connection.close())


def _run(work: Coroutine[Any, Any, T]) -> T:
    with _starting:
        loop = _loop_of(os.getpid())
    result = asyncio.run_coroutine_threadsafe(work, loop)
    try:
        return result.result()
    finally:
        result.cancel()  # This stops the request if the wait was interrupted.


@functools.cache
def _loop_of(pid: int) -> asyncio.AbstractEventLoop:
    """Returns the loop that all the links of a process share. A fork has no threads, so it gets its own.

    In Locust's processes threads are greenlets on one real thread, where only one loop can run. That loop
    must be asyncio's own: gevent patches its selector to let other greenlets run, and cannot patch uvloop.
    """
    loop = asyncio.SelectorEventLoop()
    threading.Thread(target=loop.run_forever, name=f"links-{pid}", daemon=True).start()
    return loop


def _tls_context(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise CannotStart(
            f"--ca-file {ca_file} is not a readable PEM certificate: {error.strerror}"
        ) from None
