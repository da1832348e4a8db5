"""HTTP and hub calls on sockets that never wait: the server is given its turns between a write and a read."""

import json
import struct
from typing import Any, NamedTuple

HUB = "/api/rooms/hub"
_END = b"\x1e"
_TEXT, _CLOSE = 0x1, 0x8
_UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


class Reply(NamedTuple):
    status: int
    body: Any
    headers: dict


class Line:
    """One socket to the server. `settle` runs the server until it has nothing left to do."""

    def __init__(self, sock, settle):
        sock.setblocking(False)
        self.socket, self._settle = sock, settle
        self._frames = self._text = b""

    def _write(self, data):
        self.socket.sendall(data)
        self._settle()

    def _read(self):
        data = b""
        try:
            while chunk := self.socket.recv(65536):
                data += chunk
        except BlockingIOError:
            pass
        return data

    def request(self, method, path, headers, body=None):
        content = b"" if body is None else json.dumps(body).encode()
        headers = {"Host": "localhost", "Content-Length": len(content), **headers}
        if content:
            headers["Content-Type"] = "application/json"
        lines = [f"{method} {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
        self._write("\r\n".join(lines).encode() + b"\r\n\r\n" + content)
        head, _, content = self._read().partition(b"\r\n\r\n")
        assert head, f"{method} {path} got no answer"
        first, *lines = head.decode().split("\r\n")
        headers = dict(line.split(": ", 1) for line in lines)
        is_json = "json" in headers.get("Content-Type", "")
        return Reply(
            int(first.split()[1]), json.loads(content) if is_json else content.decode() or None, headers
        )

    def upgrade(self, token, headers):
        assert self.request("GET", f"{HUB}?id={token}", headers | _UPGRADE).status == 101
        self.send({"protocol": "json", "version": 1})
        assert self.records() == [{}]

    def send(self, record):
        self._send_frame(_TEXT, json.dumps(record, separators=(",", ":")).encode() + _END)

    def close(self):
        self._send_frame(_CLOSE, struct.pack("!H", 1000))
        self.socket.close()

    def _send_frame(self, opcode, payload):
        size = len(payload)
        length = bytes([0x80 | size]) if size < 126 else struct.pack("!BH", 0x80 | 126, size)
        # A client must mask its frames, and a mask of zeros leaves the payload as it is.
        self._write(bytes([0x80 | opcode]) + length + bytes(4) + payload)

    def records(self):
        """The hub's records that have come since the last call."""
        self._frames += self._read()
        while self._frames:
            start, size = 2, self._frames[1]
            if size == 126:
                start, size = 4, int.from_bytes(self._frames[2:4])
            assert self._frames[0] & 0xF != _CLOSE, "the hub closed the connection"
            self._text += self._frames[start : start + size]
            self._frames = self._frames[start + size :]
        *whole, self._text = self._text.split(_END)
        return [json.loads(text) for text in whole]
