"""The rooms platform's REST API. Every method raises only subclasses of `RoomsError`."""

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
from botclients.rooms.errors import ContractMismatch, RoomsError
from botclients.rooms.http import Exchange
from botclients.rooms.identity import Device, Identity
from botclients.rooms.models import (
    Challenge,
    Config,
    HistoryEntry,
    Proof,
    Room,
    RoomSettings,
    RoomSummary,
    Stats,
)
from botclients.rooms.patience import Patience

T = TypeVar("T")

_CHANGEABLE = {it.name: it.encode_name for it in msgspec.structs.fields(RoomSettings)}
_CHANGEABLE["locked"] = "locked"
_DEVICE_COOKIE = "tohe.device"  # behind HTTPS it has a prefix
# Besides the GETs, these do no harm if they run twice.
_REPEATABLE = ("create_device", "create_profile")

_decoder_of: Callable[[Any], msgspec.json.Decoder[Any]] = functools.cache(msgspec.json.Decoder)
_escaped = functools.partial(quote, safe="")


@dataclass(frozen=True, slots=True)
class CallRecord:
    """One finished call. `seconds` leaves out any wait for our own connection pool."""

    name: str
    seconds: float
    identity: Identity | None
    error: RoomsError | None
    body: bytes = field(default=b"", repr=False)  # of the answer, if one came


class _Profile(msgspec.Struct):
    id: str
    name: str


def _room(room_id: str, rest: str = "") -> str:
    return f"/rooms/{_escaped(room_id)}{rest}"


def _device_cookies(exchange: Exchange) -> dict[str, str]:
    return {name: value for name, value in exchange.set_cookies.items() if _DEVICE_COOKIE in name}


def _as_header(cookies: Mapping[str, str]) -> str:
    return "; ".join(f"{name}={value}" for name, value in cookies.items())


class RoomsApi:
    """`base_url` is the platform's origin, such as `http://localhost:4720`; `session` is `open_session()`.

    A proxy may close a kept connection just as a call goes out. So a call that changes something gets a new
    connection, and any other is repeated. With `caller_repeats`, all use kept ones and none is repeated.
    """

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

    async def health(self) -> None:
        await self._command("health", None, "GET", "/health")

    async def config(self) -> Config:
        return await self._query("config", None, "GET", "/config", Config)

    async def challenge(self) -> Challenge:
        return await self._query("challenge", None, "GET", "/auth/challenge", Challenge)

    async def create_device(self) -> Device:
        with self._observed("create_device", None) as exchange:
            await self._send(exchange, {}, cookies := Cookies(), "POST", "/devices")
            if not exchange.set_cookies:
                raise ContractMismatch(exchange.call, "Set-Cookie", "the new device got no cookie")
            # A proxy's cookies are no part of the device, so that they are not stored, and expire.
            own = _device_cookies(exchange) or exchange.set_cookies
            device = Device(_as_header(own))
            device.cookies.copy_from(cookies, without=own)
            return device

    async def renew_device(self, device: Device) -> Device:
        """Asked with a valid cookie, the server makes no new device, and may renew the cookie."""
        with self._observed("create_device", None) as exchange:
            await self._send(exchange, {"Cookie": device.cookie}, Cookies(), "POST", "/devices")
            return Device(_as_header(_device_cookies(exchange)) or device.cookie)

    async def create_profile(
        self,
        device: Device,
        profile_id: str,
        name: str,
        *,
        terms: str = "1",
        avatar: str = "🦊",
        proof: Proof | None = None,
    ) -> Identity:
        """The caller makes up `profile_id`, a UUID. Repeating the call is safe."""
        body: dict[str, object] = {"id": profile_id, "name": name, "avatar": avatar, "termsVersion": terms}
        if proof is not None:
            body["proof"] = proof
        with self._observed("create_profile", None) as exchange:
            headers = {"Cookie": device.cookie}
            answer = await self._send(exchange, headers, device.cookies, "POST", "/devices/profiles", body)
            profile = decode(exchange.call, _decoder_of(_Profile), answer)
            if profile.id.lower() != profile_id.lower():
                raise ContractMismatch(exchange.call, "$.id", "not the id that was sent")
            who = Identity(profile.id, profile.name, terms, device)
            who.cookies.copy_from(device.cookies)
            return who

    async def delete_profile(self, who: Identity) -> None:
        await self._command("delete_profile", who, "DELETE", f"/devices/profiles/{_escaped(who.profile_id)}")

    async def create_room(self, who: Identity, game_id: str, settings: RoomSettings) -> Room:
        body = {"gameId": game_id, **msgspec.to_builtins(settings)}
        return await self._query("create_room", who, "POST", "/rooms", Room, body)

    async def list_rooms(self, who: Identity, game_id: str) -> list[RoomSummary]:
        path = f"/rooms?game={_escaped(game_id)}"
        return await self._query("list_rooms", who, "GET", path, list[RoomSummary])

    async def my_rooms(self, who: Identity) -> list[RoomSummary]:
        return await self._query("my_rooms", who, "GET", "/rooms/mine", list[RoomSummary])

    async def room_by_code(self, who: Identity, code: str) -> Room:
        """Rate limited by address: see `Pacer`."""
        return await self._query("room_by_code", who, "GET", f"/rooms/code/{_escaped(code)}", Room)

    async def get_room(self, who: Identity, room_id: str) -> Room:
        return await self._query("get_room", who, "GET", _room(room_id), Room)

    async def join(self, who: Identity, room_id: str) -> Room:
        return await self._query("join", who, "POST", _room(room_id, "/join"), Room)

    async def watch(self, who: Identity, room_id: str) -> Room:
        return await self._query("watch", who, "POST", _room(room_id, "/watch"), Room)

    async def leave(self, who: Identity, room_id: str) -> None:
        await self._command("leave", who, "POST", _room(room_id, "/leave"))

    async def change_room(self, who: Identity, room_id: str, **fields: object) -> Room:
        """Takes `locked` and the fields of `RoomSettings`. `options` replaces the whole set."""
        if unknown := fields.keys() - _CHANGEABLE.keys():
            raise TypeError(f"a room has no setting {min(unknown)!r}")
        body = {_CHANGEABLE[name]: value for name, value in fields.items()}
        return await self._query("change_room", who, "PATCH", _room(room_id), Room, body)

    async def set_seat(self, who: Identity, room_id: str, seat: int, bot: str | None) -> Room:
        """Seat a server bot of this level, or empty the seat. Either removes a player who sits there."""
        return await self._query("set_seat", who, "PUT", _room(room_id, f"/seats/{seat}"), Room, {"bot": bot})

    async def start(self, who: Identity, room_id: str) -> Room:
        return await self._query("start", who, "POST", _room(room_id, "/start"), Room)

    async def stats(self, who: Identity, game_id: str) -> Stats:
        return await self._query("stats", who, "GET", f"/rooms/stats?game={_escaped(game_id)}", Stats)

    async def history(self, who: Identity, game_id: str) -> list[HistoryEntry]:
        path = f"/rooms/history?game={_escaped(game_id)}"
        return await self._query("history", who, "GET", path, list[HistoryEntry])

    async def replay(self, who: Identity, room_id: str, hand: int) -> dict[str, Any]:
        return await self._query("replay", who, "GET", _room(room_id, f"/hands/{hand}"), dict[str, Any])

    async def invite(self, who: Identity, room_id: str, profile_id: str) -> None:
        """Needs an account, so a device profile is always refused with `account_required`."""
        await self._command("invite", who, "POST", _room(room_id, "/invite"), {"profileId": profile_id})

    async def invites(self, who: Identity) -> list[Any]:
        return await self._query("invites", who, "GET", "/rooms/invites", list[Any])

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
            value: T = decode(name, _decoder_of(shape), answer)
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
