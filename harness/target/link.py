"""One kept-alive HTTP connection to the target: no proxy, no redirects, bounded in time and size."""

import socket
import ssl
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from urllib.parse import urlsplit

from harness.base.errors import CannotStart

MAX_BODY_BYTES = 256 * 1024
LINK_ERRORS = (OSError, HTTPException)


@dataclass(frozen=True)
class Answer:
    status: int
    location: str
    body: bytes  # cut one byte past MAX_BODY_BYTES


class Link:
    """Never retries, so a connection that the server dropped shows as an error on the next `get`."""

    def __init__(self, url: str, ca_file: Path | None) -> None:
        self._parts = urlsplit(url)
        self._tls = _tls_context(ca_file) if self._parts.scheme == "https" else None
        self._connection: HTTPConnection | None = None
        self._socket: socket.socket | None = None

    def get(self, path: str, timeout_s: float) -> Answer:
        """Raises one of LINK_ERRORS: TimeoutError if the whole answer is not there in time."""
        if timeout_s <= 0:
            raise TimeoutError
        connection = self._connection = self._connection or self._new_connection()
        answer: Future[Answer] = Future()
        # A socket's timeout bounds neither a name look-up nor a server that drips bytes.
        threading.Thread(target=self._fetch, args=(connection, path, timeout_s, answer), daemon=True).start()
        try:
            return answer.result(timeout_s)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Also wakes a `get` that is waiting on the server."""
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            self._socket.close()
        self._connection = self._socket = None

    def _new_connection(self) -> HTTPConnection:
        if self._tls:
            return HTTPSConnection(self._parts.netloc, context=self._tls)
        return HTTPConnection(self._parts.netloc)

    def _fetch(self, connection: HTTPConnection, path: str, timeout_s: float, answer: Future[Answer]) -> None:
        try:
            connection.timeout = timeout_s
            if connection.sock is None:
                connection.connect()
            if connection is not self._connection:
                raise TimeoutError  # given up on while it was connecting
            self._socket = connection.sock
            connection.sock.settimeout(timeout_s)
            connection.request("GET", self._parts.path + path)
            with connection.getresponse() as response:
                body = response.read(MAX_BODY_BYTES + 1)
            if len(body) > MAX_BODY_BYTES:
                connection.close()
            answer.set_result(Answer(response.status, response.getheader("Location", ""), body))
        except Exception as error:
            connection.close()
            answer.set_exception(error)


def _tls_context(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise CannotStart(
            f"--ca-file {ca_file} is not a readable PEM certificate: {error.strerror}"
        ) from None
