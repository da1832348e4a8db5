"""A client's TLS session with no I/O, for a socket that is read by hand."""

import ssl
from contextlib import suppress

_LARGEST_RECORD_BYTES = 16 * 1024


class TlsSession:
    """Methods raise `ssl.SSLError`. After each, `to_send` may have bytes for the server."""

    __slots__ = ("_incoming", "_outgoing", "_session", "ended")

    def __init__(self, context: ssl.SSLContext, host: str) -> None:
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._session = context.wrap_bio(self._incoming, self._outgoing, server_hostname=host)
        self.ended = False  # the server has said that it will send no more

    def to_send(self) -> bytes:
        return self._outgoing.read()

    def shake_hands(self, data: bytes) -> bool:
        """Returns whether the handshake is done."""
        self._incoming.write(data)
        with suppress(ssl.SSLWantReadError):
            self._session.do_handshake()
            return True
        return False

    def encrypt(self, data: bytes) -> bytes:
        self._session.write(data)
        return self._outgoing.read()

    def decrypt(self, data: bytes) -> tuple[bytes, bool]:
        """Returns the text that `data` completes, and whether nothing came behind that text."""
        self._incoming.write(data)
        text, nothing_behind = b"", False
        try:
            while record := self._session.read(_LARGEST_RECORD_BYTES):
                text, nothing_behind = text + record, not self._incoming.pending
            self.ended = True
        except ssl.SSLWantReadError:
            pass
        return text, nothing_behind
