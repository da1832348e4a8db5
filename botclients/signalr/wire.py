"""A connection's way to the server: its present socket, and the link faults that outlive a socket."""

import asyncio
import typing
from collections.abc import Callable, Mapping
from functools import partial
from time import monotonic

from botclients.browser.cookies import Cookies
from botclients.signalr.calls import Call
from botclients.signalr.link import Link
from botclients.signalr.poller import Bounds
from botclients.signalr.settings import HubSettings
from botclients.signalr.websocket import WebSocket, dial


class WireOwner(typing.Protocol):
    def _wire_opened(self) -> None: ...

    def _wire_data(self, data: bytes, arrival: Bounds | None) -> None: ...

    def _wire_lost(self, said_goodbye: bool) -> None: ...

    def _wire_fault(self, detail: str) -> None: ...


def _hand_over(socket: WebSocket, data: bytes, call: Call | None, link_s: float) -> None:
    # We can lose the core on either side of the write, most often to the server that it wakes.
    before = monotonic()
    socket.send(data)
    if call is not None:
        least, most = call.waited
        call.departure = (before - most - link_s, monotonic() - least - link_s)


class Wire:
    __slots__ = ("_cookies", "_headers", "_link", "_owner", "_url", "_usual_delay", "socket", "stopped")

    def __init__(self, owner: WireOwner, url: str, headers: Mapping[str, str], cookies: Cookies) -> None:
        self._owner = owner
        self._url = url
        self._headers = headers
        self._cookies = cookies
        self._link: Link | None = None
        self.socket: WebSocket | None = None
        self.stopped = False
        self._usual_delay: Callable[[], float] | None = None

    @property
    def mid_frame(self) -> bool:
        return self.socket is not None and self.socket.framing.mid_frame

    async def connect(self, settings: HubSettings) -> None:
        if settings.delay is not None:
            if self._usual_delay is None:
                self._usual_delay = self._faulty_link().delay = settings.delay
            await asyncio.sleep(settings.delay() + settings.delay())  # This is the upgrade's round trip.
        await dial(self, self._url, self._headers, self._cookies, settings)

    def send(self, data: bytes, call: Call | None = None) -> None:
        """Notes in `call` when the kernel was given the bytes, less the time it `waited` and the link's."""
        if self.socket is None:
            return
        if self._link is None:
            _hand_over(self.socket, data, call, 0.0)
        else:
            self._link.carry_out(len(data), partial(_hand_over, self.socket, data, call))

    def release(self) -> WebSocket | None:
        """Give up the socket, and whatever the link was holding back."""
        socket, self.socket = self.socket, None
        if self._link is not None:
            self._link.clear()
        return socket

    def abort(self) -> None:
        if socket := self.release():
            socket.abort()

    def close(self) -> None:
        """Ends the wire for good. It lets go of its owner and its link, since both refer back to it."""
        self.abort()
        self._link = None
        del self._owner

    def set_stopped(self, stopped: bool) -> None:
        self.stopped = stopped
        self._faulty_link().set_stopped(stopped)
        self._regulate_reading()

    def set_delay(self, delay: Callable[[], float] | None) -> None:
        """It comes on top of the delay that the settings give."""
        usual = self._usual_delay
        self._faulty_link().delay = (lambda: usual() + delay()) if usual and delay else usual or delay

    def socket_opened(self, socket: WebSocket) -> None:
        self.socket = socket
        self._owner._wire_opened()

    def socket_data(self, data: bytes, arrival: Bounds | None) -> None:
        if self._link is None:
            self._owner._wire_data(data, arrival)
        else:
            self._link.carry_in(len(data), arrival, partial(self._owner._wire_data, data))
            self._regulate_reading()

    def socket_lost(self, said_goodbye: bool) -> None:
        self._arrive(partial(self._owner._wire_lost, said_goodbye))

    def socket_fault(self, detail: str) -> None:
        self._arrive(partial(self._owner._wire_fault, detail))

    def _arrive(self, step: Callable[[], None]) -> None:
        if self._link is None:
            step()
        else:
            self._link.carry_in(0, None, lambda _: step())
            self._regulate_reading()

    def _faulty_link(self) -> Link:
        if self._link is None:
            self._link = Link(asyncio.get_running_loop(), self._regulate_reading)
        return self._link

    def _regulate_reading(self) -> None:
        if self.socket is not None and self._link is not None:
            self.socket.set_reading(not self.stopped and not self._link.inbound.full)
