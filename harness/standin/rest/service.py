"""Health, configuration and identity."""

from aiohttp import web
from msgspec import Struct

from harness.standin.context import Context
from harness.standin.identity import DEVICE_LIFE_S, Identities, Proof
from harness.standin.lobby import Lobby
from harness.standin.model import Profile, as_guid
from harness.standin.refusals import Problem
from harness.standin.rest.conventions import (
    RateLimit,
    Route,
    cookie_name,
    device_cookie,
    is_https,
    json_response,
    read_body,
    required,
)


class _ProfileBody(Struct, rename="camel"):
    id: str | None = None
    name: str | None = None
    avatar: str | None = None
    terms_version: str | None = None
    proof: Proof | None = None


class ServiceRoutes:
    def __init__(self, context: Context, identities: Identities, lobby: Lobby) -> None:
        self._context = context
        self._identities = identities
        self._lobby = lobby
        self._device_limit = RateLimit(context.settings.device_requests_per_minute, context.clock)
        self._auth_limit = RateLimit(context.settings.auth_requests_per_minute, context.clock)

    def routes(self) -> list[Route]:
        return [
            ("GET", "/api/health", self._health),
            ("GET", "/api/config", self._config),
            ("GET", "/api/auth/challenge", self._challenge),
            ("POST", "/api/devices", self._add_device),
            ("POST", "/api/devices/profiles", self._save_profile),
            ("DELETE", "/api/devices/profiles/{id}", self._delete_profile),
        ]

    async def _health(self, _: web.Request) -> web.Response:
        if await self._context.store_link.answers() and self._context.store.answers():
            return web.Response(text="Healthy")
        return web.Response(text="Unhealthy", status=503)

    async def _config(self, _: web.Request) -> web.Response:
        settings = self._context.settings
        timers = {
            "grace": settings.grace,
            "nextHand": settings.next_hand,
            "keepAlive": settings.keep_alive,
            "clientTimeout": settings.client_timeout,
            "statefulHold": settings.stateful_hold,
            "botThinkMax": settings.bot_think_max,
            "idle": settings.idle,
        }
        stand_in = {
            "defect": ", ".join(settings.defects) or None,
            "game": self._context.game.id,
            "timers": timers,
            "codeLookupsPerMinute": settings.code_lookups_per_minute,
            "maxRoomsPerHost": settings.max_rooms_per_host,
        }
        return json_response(
            {"apiVersion": settings.api_version, "proofOfWork": settings.proof_of_work, "standIn": stand_in}
        )

    async def _challenge(self, request: web.Request) -> web.Response:
        self._auth_limit.spend(request)
        return json_response(self._identities.challenge())

    async def _add_device(self, request: web.Request) -> web.Response:
        self._device_limit.spend(request)
        response = web.Response(status=204)
        response.set_cookie(
            cookie_name(request),
            self._identities.issue_cookie(device_cookie(request)),
            max_age=DEVICE_LIFE_S,
            httponly=True,
            samesite="Lax",
            secure=is_https(request) or None,
        )
        return response

    async def _save_profile(self, request: web.Request) -> web.Response:
        self._device_limit.spend(request)
        device = self._identities.device(device_cookie(request))
        body = await read_body(request, _ProfileBody)
        if (profile_id := as_guid(required(body.id, "Id"))) is None:
            raise Problem(400)
        name, avatar = required(body.name, "Name").strip(), required(body.avatar, "Avatar")
        terms = body.terms_version or ""
        self._identities.register(Profile(profile_id, device, name, avatar, terms), body.proof)
        return json_response({"id": profile_id, "name": name, "avatar": avatar, "termsVersion": terms})

    async def _delete_profile(self, request: web.Request) -> web.Response:
        device = self._identities.device(device_cookie(request))
        title = "This device has no such profile on the server"
        profile = self._identities.owned(device, request.match_info["id"].lower(), title)
        self._context.store.save_profile(profile._replace(deleted=True))
        self._lobby.leave_all(profile.id)
        return web.Response(status=204)
