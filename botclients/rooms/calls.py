"""How a call to the REST API is sent, timed and reported."""

import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import quote

import aiohttp
import msgspec

from botclients.browser.cookies import Cookies
from botclients.browser.pool import OWN_CONNECTION
from botclients.rooms.decoding import decode
from botclients.rooms.errors import RoomsError
from botclients.rooms.http import Exchange
from botclients.rooms.identity import Identity
from botclients.rooms.patience import Patience

T = TypeVar("T")

# Besides the GETs, these do no harm if they run twice.
_REPEATABLE = ("create_device", "create_profile")

decoder_of: Callable[[Any], msgspec.json.Decoder[Any]] = functools.cache(msgspec.json.Decoder)
escaped = functools.partial(quote, safe="")


@dataclass(frozen=True, slots=True)
class CallRecord:
    """One finished call. `seconds` leaves out any wait for our own connection pool."""

    name: str
    seconds: float
    identity: Identity | None
    error: RoomsError | None
    body: bytes = field(default=b"", repr=False)  # of the answer, if one came


class Calls:
    def __init__(
        self,
        session: aiohttp.ClientSession,
        base_url: str,
        *,
        timeout: float = 15.0,
        observer: Callable[[CallRecord], None] | None = None,
        caller_repeats: bool = False,
        patience: Patience | None = None,
    ) -> None:
        self.session = session
        self.base_url = base_url.rstrip("/")
        self.hub_url = f"{self.base_url}/api/rooms/hub"
        self._timeout = timeout
        self._observer = observer
        self._caller_repeats = caller_repeats
        self.patience = patience  # Without it, a limit is raised as any refusal is.

    async def _command(
        self, name: str, who: Identity | None, method: str, path: str, body: object = None
    ) -> None:
        with self._observed(name, who) as exchange:
            await self._send(exchange, *self._credentials(who), method, path, body)

    async def _query(
        self, name: str, who: Identity | None, method: str, path: str, shape: type[T], body: object = None
    ) -> T:
        with self._observed(name, who) as exchange:
            answer = await self._send(exchange, *self._credentials(who), method, path, body)
            value: T = decode(name, decoder_of(shape), answer)
            return value

    @staticmethod
    def _credentials(who: Identity | None) -> tuple[Mapping[str, str], Cookies]:
        return (who.headers, who.cookies) if who else ({}, Cookies())

    async def _send(
        self,
        exchange: Exchange,
        headers: Mapping[str, str],
        cookies: Cookies,
        method: str,
        path: str,
        body: object = None,
    ) -> bytes:
        repeat = not self._caller_repeats and (method == "GET" or exchange.call in _REPEATABLE)
        if not (repeat or self._caller_repeats):
            headers = {**headers, **OWN_CONNECTION}
        url = f"{self.base_url}/api{path}"
        send = functools.partial(exchange.run, self.session, method, url, headers, cookies, body, repeat)
        return await (send() if self.patience is None else self.patience.carry(send))

    @contextmanager
    def _observed(self, name: str, who: Identity | None) -> Iterator[Exchange]:
        exchange = Exchange(name, self._timeout)
        try:
            yield exchange
        except RoomsError as error:
            self._report(CallRecord(name, exchange.seconds, who, error, exchange.body))
            raise
        self._report(CallRecord(name, exchange.seconds, who, None, exchange.body))

    def _report(self, record: CallRecord) -> None:
        if self._observer is not None:
            self._observer(record)
