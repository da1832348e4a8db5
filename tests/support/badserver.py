"""A server that does what each test scripts, byte by byte, and a listener that remembers what it hears."""

import asyncio
import json
import re
from contextlib import asynccontextmanager, closing, suppress

from websockets.frames import Frame, Opcode
from websockets.protocol import Protocol, Side
from websockets.utils import accept_key

from botclients.signalr import KERNEL_TELLS_ARRIVALS, HubListener, Poller

TOKEN = "secret-token"
NEGOTIATED = {
    "connectionId": "id-1",
    "connectionToken": TOKEN,
    "useStatefulReconnect": True,
    "availableTransports": [{"transport": "WebSockets"}],
}


def poller_in(stack):
    """Reads hub sockets as a run's engine does on this system."""
    return stack.enter_context(closing(Poller())) if KERNEL_TELLS_ARRIVALS else None


async def until(condition, seconds=20):
    async with asyncio.timeout(seconds):
        while not (value := condition()):
            await asyncio.sleep(0.005)
    return value


def http(status=200, body=b"", **headers):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    lines = [f"HTTP/1.1 {status} X", f"Content-Length: {len(body)}", "Connection: close"]
    lines += [f"{name.replace('_', '-')}: {value}" for name, value in headers.items()]
    return "\r\n".join([*lines, "", ""]).encode() + body


def frame(data, opcode=Opcode.TEXT, fin=True):
    return Frame(opcode, data, fin).serialize(mask=False)


def records(*values):
    return b"".join(json.dumps(value).encode() + b"\x1e" for value in values)


def push(*arguments):
    return {"type": 1, "target": "Note", "arguments": arguments}


def completion(invocation_id, result=None):
    return {"type": 3, "invocationId": invocation_id, "result": result}


class Peer:
    """The server's end of one request."""

    def __init__(self, head, reader, writer):
        self.head = head
        self.reader = reader
        self.writer = writer
        self.write = writer.write
        self.close_frames = 0
        self._frames = Protocol(Side.SERVER)
        self._records = []

    def upgrade(self, then=b""):
        accept = accept_key(re.search(r"Sec-WebSocket-Key: (\S+)", self.head)[1])
        lines = ["HTTP/1.1 101 X", "Upgrade: websocket", "Connection: Upgrade"]
        self.write("\r\n".join([*lines, f"Sec-WebSocket-Accept: {accept}", "", ""]).encode() + then)

    async def shake_hands(self):
        self.upgrade()
        assert (await self.receive())["protocol"] == "json"
        self.send({})

    def send(self, *values):
        self.write(frame(records(*values)))

    async def receive(self, skip=(6,)):
        """The next record whose type is not in `skip`, or None once the client has gone."""
        async with asyncio.timeout(20):
            while True:
                while self._records:
                    if (record := self._records.pop(0)).get("type") not in skip:
                        return record
                data = b""
                with suppress(ConnectionError):
                    data = await self.reader.read(65536)
                if not data:
                    return None
                self._frames.receive_data(data)
                for event in self._frames.events_received():
                    self.close_frames += event.opcode is Opcode.CLOSE
                    if event.opcode is Opcode.TEXT:
                        self._records += map(json.loads, event.data.split(b"\x1e")[:-1])


class ScriptedServer:
    """Answers plain requests with `answer` (bytes, or a function of the peer); the test gets the rest."""

    def __init__(self, answer):
        self.answer = answer
        self.url = ""
        self.peers = []
        self._waiting = asyncio.Queue()

    async def accept(self):
        return await asyncio.wait_for(self._waiting.get(), 20)

    async def serve(self, reader, writer):
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            peer = Peer((await reader.readuntil(b"\r\n\r\n")).decode(), reader, writer)
            self.peers.append(peer)
            if self.answer is None or "Upgrade: websocket" in peer.head:
                self._waiting.put_nowait(peer)
                return
            length = re.search(r"Content-Length: (\d+)", peer.head)
            peer.body = await reader.readexactly(int(length[1]) if length else 0)
            writer.write(self.answer(peer) if callable(self.answer) else self.answer)
        writer.close()


@asynccontextmanager
async def scripted_server(answer=http(body=NEGOTIATED), ssl=None):  # noqa: B008
    server = ScriptedServer(answer)
    listener = await asyncio.start_server(server.serve, "127.0.0.1", 0, ssl=ssl)
    server.url = f"{'https' if ssl else 'http'}://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    try:
        yield server
    finally:
        listener.close()
        for peer in server.peers:
            transport = peer.writer.transport
            if not transport.is_closing() or transport.get_write_buffer_size():
                transport.abort()


class Recorder(HubListener):
    def __init__(self):
        self.order = []
        self.pushes = []
        self.strays = []
        self.losses = []
        self.resumes = []
        self.ends = []

    def on_push(self, target, arguments):
        self.order.append(f"push {target}")
        self.pushes.append(json.loads(bytes(arguments)))

    def on_completion(self, target, result, error):
        self.order.append(f"completion {target}")

    def on_stray_completion(self, invocation_id):
        self.strays.append(invocation_id)

    def on_socket_lost(self, by_us):
        self.losses.append(by_us)

    def on_resumed(self, seconds):
        self.resumes.append(seconds)

    def on_ended(self, end):
        self.ends.append(end)

    async def end(self):
        (end,) = await until(lambda: self.ends)
        return end
