"""The routes under /api/rooms."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from aiohttp import web

from botclients.game import InvalidOption
from harness.standin.context import Context
from harness.standin.door import require_age
from harness.standin.identity import Identities
from harness.standin.lobby import Lobby
from harness.standin.model import BOT_LEVELS, Profile, Setup
from harness.standin.refusals import InvalidField, InvalidFields, Problem, Refused
from harness.standin.rest.conventions import (
    Handler,
    RateLimit,
    Route,
    claim_of,
    json_response,
    read_body,
    required_guid,
)
from harness.standin.table import Table

_WEEK_S = 7 * 86400
_FIRST_MONDAY_S = 4 * 86400 - 7 * 3600  # The platform's weeks start on Monday at 00:00 UTC+7.
RoomHandler = Callable[[web.Request, Profile], Awaitable[object]]


class _SeatBody(msgspec.Struct):
    bot: str | None = None


class _InviteBody(msgspec.Struct, rename="camel"):
    profile_id: str = "00000000-0000-0000-0000-000000000000"  # .NET binds a missing id as this one.


class RoomRoutes:
    """Each handler returns the JSON value of its answer, or None for a 204."""

    def __init__(self, context: Context, identities: Identities, lobby: Lobby) -> None:
        self._context = context
        self._identities = identities
        self._lobby = lobby
        self._defaults = Setup(seats=context.game.seat_counts[-1])
        self._code_limit = RateLimit(context.settings.code_lookups_per_minute, context.clock)

    def routes(self) -> list[Route]:
        handlers: list[tuple[str, str, RoomHandler]] = [
            ("POST", "", self._create),
            ("GET", "", self._list),
            ("GET", "/mine", self._mine),
            ("GET", "/stats", self._stats),
            ("GET", "/history", self._history),
            ("GET", "/invites", self._invites),
            ("GET", "/code/{code}", self._by_code),
            ("GET", "/{id}", self._get),
            ("PATCH", "/{id}", self._change),
            ("GET", "/{id}/hands/{hand}", self._replay),
            ("POST", "/{id}/join", self._join),
            ("POST", "/{id}/watch", self._watch),
            ("POST", "/{id}/leave", self._leave),
            ("POST", "/{id}/start", self._start),
            ("PUT", "/{id}/seats/{n}", self._set_seat),
            ("POST", "/{id}/invite", self._invite),
        ]
        return [(method, f"/api/rooms{path}", self._signed_in(handler)) for method, path, handler in handlers]

    def _signed_in(self, handler: RoomHandler) -> Handler:
        async def served(request: web.Request) -> web.Response:
            claim = claim_of(request, self._identities)
            # ASP.NET Core validates a body after it has checked the cookie, and before the profile.
            if handler in (self._create, self._change):
                _validate(await read_body(request, dict[str, Any]), creating=handler == self._create)
            value = await handler(request, self._identities.caller(claim))
            return web.Response(status=204) if value is None else json_response(value)

        return served

    def _table(self, request: web.Request) -> Table:
        return self._lobby.find(request.match_info["id"].lower())

    def _hosted_table(self, request: web.Request, caller: Profile) -> Table:
        table = self._table(request)
        if table.room.host != caller.id:
            raise Refused("not_host")
        if table.playing:
            raise Refused("hand_in_progress")
        return table

    def _setup(self, current: Setup, body: dict[str, Any], caller: Profile) -> Setup:
        """Raises InvalidOption with the name of the field at fault."""
        setup = _merged(current, body)
        if setup.seats not in self._context.game.seat_counts:
            raise InvalidOption("seats")
        if setup.bot_level not in BOT_LEVELS:
            raise InvalidOption("botLevel")
        if setup.entry not in ("named", "account", "own"):
            raise InvalidOption("entry")
        if caller.account is None and setup.entry != "named":
            raise Refused("account_required")
        if caller.restricted:
            setup.entry = "own"
        try:
            setup.options = self._context.game.options(
                setup.options, variants=self._context.settings.variants
            )
        except InvalidOption as invalid:
            raise InvalidOption(f"options.{invalid.option}") from None
        for option, value in setup.options.items():
            if isinstance(value, list) and len(set(value)) < len(value):
                raise InvalidOption(f"options.{option}")
        return setup

    async def _create(self, request: web.Request, caller: Profile) -> object:
        body = await read_body(request, dict[str, Any])
        if body["gameId"] != self._context.game.id:
            raise Refused("game_not_rooms")
        require_age(caller)
        try:
            setup = self._setup(self._defaults, body | {"locked": False}, caller)
        except InvalidOption as invalid:
            raise InvalidField(invalid.option, "options_invalid") from None
        return self._lobby.open(caller, setup).describe(caller.id)

    async def _change(self, request: web.Request, caller: Profile) -> object:
        body = await read_body(request, dict[str, Any])
        self._table(request)  # An unknown room is refused before any fault of the body.
        try:
            # These two are judged before the caller's role, the options first. The rest come after it.
            for field in ("options", "entry"):
                self._setup(self._defaults, {field: body.get(field)}, caller)
            table = self._hosted_table(request, caller)
            self._lobby.change_setup(table, self._setup(table.room.setup, body, caller))
        except InvalidOption:
            raise Refused("options_invalid") from None
        return table.describe(caller.id)

    async def _list(self, request: web.Request, caller: Profile) -> object:
        if _game_id(request) != self._context.game.id:
            return []
        return [table.presence.summarize(caller.id) for table in self._lobby.listed_for(caller)]

    async def _mine(self, _: web.Request, caller: Profile) -> object:
        return [table.presence.summarize(caller.id) for table in self._lobby.tables_of(caller.id)]

    async def _by_code(self, request: web.Request, caller: Profile) -> object:
        self._code_limit.spend(request, caller.id if caller.account else None)
        return self._lobby.find_by_code(re.sub("[^0-9]", "", request.match_info["code"])).describe(caller.id)

    async def _get(self, request: web.Request, caller: Profile) -> object:
        table = self._table(request)
        hidden = not table.room.setup.is_public or self._lobby.door.refusal(table, caller)
        if hidden and not table.has_member(caller.id) and not self._lobby.invitations.holds(table, caller.id):
            raise Problem(404)
        return table.describe(caller.id)

    async def _join(self, request: web.Request, caller: Profile) -> object:
        self._lobby.join(table := self._table(request), caller)
        return table.describe(caller.id)

    async def _watch(self, request: web.Request, caller: Profile) -> object:
        self._lobby.watch(table := self._table(request), caller.id)
        return table.describe(caller.id)

    async def _leave(self, request: web.Request, caller: Profile) -> None:
        self._lobby.leave(self._table(request), caller.id)

    async def _start(self, request: web.Request, caller: Profile) -> object:
        if backlog := self._context.pacing.backlog(self._context.clock()):
            await asyncio.sleep(backlog)
        table = self._hosted_table(request, caller)
        table.deal()
        return table.describe(caller.id)

    async def _set_seat(self, request: web.Request, caller: Profile) -> object:
        number = _number(request, "n")
        body = await read_body(request, _SeatBody)
        table = self._hosted_table(request, caller)
        if body.bot is not None and body.bot not in BOT_LEVELS:
            raise Refused("options_invalid")
        self._lobby.set_seat(table, number, body.bot)
        return table.describe(caller.id)

    async def _stats(self, request: web.Request, caller: Profile) -> object:
        store, game_id = self._context.store, _game_id(request)
        now = self._context.wall_clock()
        monday = now - (now - _FIRST_MONDAY_S) % _WEEK_S
        return {
            "allTime": store.totals(caller.id, game_id, 0),
            "week": store.totals(caller.id, game_id, monday),
            "account": store.board(caller.account, game_id, monday) if caller.account else [],
        }

    async def _history(self, request: web.Request, caller: Profile) -> object:
        return self._context.store.history(caller.id, _game_id(request))

    async def _replay(self, request: web.Request, caller: Profile) -> object:
        room_id = request.match_info["id"].lower()
        replay = self._context.store.replay(room_id, _number(request, "hand"), caller.id)
        if replay is None:
            raise Problem(404)
        return replay

    async def _invite(self, request: web.Request, caller: Profile) -> None:
        guest_id = required_guid((await read_body(request, _InviteBody)).profile_id)
        self._lobby.invitations.send(self._table(request), caller, guest_id)

    async def _invites(self, _: web.Request, caller: Profile) -> object:
        return self._lobby.invitations.describe(caller.id)


def _merged(current: Setup, body: dict[str, Any]) -> Setup:
    given = {field: value for field, value in body.items() if value is not None}
    try:
        return msgspec.convert(msgspec.to_builtins(current) | given, Setup)
    except msgspec.ValidationError:
        raise Problem(400) from None


def _validate(body: dict[str, Any], *, creating: bool) -> None:
    """Refuses what is wrong for any game, and names every such field at once."""
    setup, errors = _merged(Setup(), body | {"locked": None} if creating else body), {}
    if creating and body.get("gameId") is None:
        errors["GameId"] = "The GameId field is required."
    elif creating and not isinstance(body["gameId"], str):
        raise Problem(400)
    if not 2 <= setup.seats <= 8:
        errors["Seats"] = "The field Seats must be between 2 and 8."
    if not 0 <= setup.turn_seconds <= 120:
        errors["TurnSeconds"] = "The field TurnSeconds must be between 0 and 120."
    if errors:
        raise InvalidFields(errors)


def _game_id(request: web.Request) -> str:
    if not (game_id := request.query.get("game")):
        raise Problem(400)
    return game_id


def _number(request: web.Request, name: str) -> int:
    if not re.fullmatch("-?[0-9]{1,9}", text := request.match_info[name]):
        raise Problem(404)
    return int(text)
