"""The rooms platform's REST API. Every method raises only subclasses of `RoomsError`."""

from collections.abc import Mapping
from typing import Any

import msgspec

from botclients.browser.cookies import Cookies
from botclients.rooms.account_calls import AccountCalls
from botclients.rooms.calls import CallRecord as CallRecord
from botclients.rooms.calls import decoder_of, escaped
from botclients.rooms.decoding import decode
from botclients.rooms.errors import ContractMismatch
from botclients.rooms.http import Exchange
from botclients.rooms.identity import Device, Identity
from botclients.rooms.models import (
    Challenge,
    Config,
    HistoryEntry,
    Invitation,
    Proof,
    Room,
    RoomSettings,
    RoomSummary,
    Stats,
)

_CHANGEABLE = {it.name: it.encode_name for it in msgspec.structs.fields(RoomSettings)}
_CHANGEABLE["locked"] = "locked"
_DEVICE_COOKIE = "tohe.device"  # behind HTTPS it has a prefix


class _Profile(msgspec.Struct):
    id: str
    name: str


def _room(room_id: str, rest: str = "") -> str:
    return f"/rooms/{escaped(room_id)}{rest}"


def _device_cookies(exchange: Exchange) -> dict[str, str]:
    return {name: value for name, value in exchange.set_cookies.items() if _DEVICE_COOKIE in name}


def _as_header(cookies: Mapping[str, str]) -> str:
    return "; ".join(f"{name}={value}" for name, value in cookies.items())


class RoomsApi(AccountCalls):
    """`base_url` is the platform's origin, such as `http://localhost:4720`; `session` is `open_session()`.

    A proxy may close a kept connection just as a call goes out. So a call that changes something gets a new
    connection, and any other is repeated. With `caller_repeats`, all use kept ones and none is repeated.
    """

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
            profile = decode(exchange.call, decoder_of(_Profile), answer)
            if profile.id.lower() != profile_id.lower():
                raise ContractMismatch(exchange.call, "$.id", "not the id that was sent")
            who = Identity(profile.id, profile.name, terms, device)
            who.cookies.copy_from(device.cookies)
            return who

    async def delete_profile(self, who: Identity) -> None:
        await self._command("delete_profile", who, "DELETE", f"/devices/profiles/{escaped(who.profile_id)}")

    async def create_room(self, who: Identity, game_id: str, settings: RoomSettings) -> Room:
        body = {"gameId": game_id, **msgspec.to_builtins(settings)}
        return await self._query("create_room", who, "POST", "/rooms", Room, body)

    async def list_rooms(self, who: Identity, game_id: str) -> list[RoomSummary]:
        path = f"/rooms?game={escaped(game_id)}"
        return await self._query("list_rooms", who, "GET", path, list[RoomSummary])

    async def my_rooms(self, who: Identity) -> list[RoomSummary]:
        return await self._query("my_rooms", who, "GET", "/rooms/mine", list[RoomSummary])

    async def room_by_code(self, who: Identity, code: str) -> Room:
        """Rate limited by address: see `Pacer`."""
        return await self._query("room_by_code", who, "GET", f"/rooms/code/{escaped(code)}", Room)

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
        return await self._query("stats", who, "GET", f"/rooms/stats?game={escaped(game_id)}", Stats)

    async def history(self, who: Identity, game_id: str) -> list[HistoryEntry]:
        path = f"/rooms/history?game={escaped(game_id)}"
        return await self._query("history", who, "GET", path, list[HistoryEntry])

    async def replay(self, who: Identity, room_id: str, hand: int) -> dict[str, Any]:
        return await self._query("replay", who, "GET", _room(room_id, f"/hands/{hand}"), dict[str, Any])

    async def invite(self, who: Identity, room_id: str, profile_id: str) -> None:
        """Needs an account, so a device profile is always refused with `account_required`."""
        await self._command("invite", who, "POST", _room(room_id, "/invite"), {"profileId": profile_id})

    async def invites(self, who: Identity) -> list[Invitation]:
        return await self._query("invites", who, "GET", "/rooms/invites", list[Invitation])
