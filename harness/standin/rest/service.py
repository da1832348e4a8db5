"""Health, configuration and devices."""

from aiohttp import web
from msgspec import Struct

from harness.standin.context import Context
from harness.standin.identity import DEVICE_LIFE_S, Identities, Proof
from harness.standin.lobby import Lobby
from harness.standin.model import Profile
from harness.standin.rest.conventions import (
    DEVICE_COOKIE,
    RateLimit,
    Route,
    cookie_of,
    json_response,
    read_body,
    required,
    required_guid,
    set_cookie,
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

    def routes(self) -> list[Route]:
        return [
            ("GET", "/api/health", self._health),
            ("GET", "/api/config", self._config),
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
            "invitationsPerHour": settings.invitations_per_hour,
            "invitationsWaitingPerProfile": settings.invitations_waiting,
            "mailpit": settings.mailpit,
        }
        return json_response(
            {
                "apiVersion": settings.api_version,
                "email": settings.email,
                "passwordSignIn": settings.password_sign_in,
                "registration": "open" if settings.registration_open else "closed",
                "proofOfWork": settings.proof_of_work,
                "standIn": stand_in,
            }
        )

    async def _add_device(self, request: web.Request) -> web.Response:
        self._device_limit.spend(request)
        response = web.Response(status=204)
        cookie = self._identities.issue_cookie(cookie_of(request, DEVICE_COOKIE))
        set_cookie(request, response, DEVICE_COOKIE, cookie, DEVICE_LIFE_S)
        return response

    async def _save_profile(self, request: web.Request) -> web.Response:
        self._device_limit.spend(request)
        device = self._identities.device(cookie_of(request, DEVICE_COOKIE))
        body = await read_body(request, _ProfileBody)
        profile_id = required_guid(required(body.id, "Id"))
        name, avatar = required(body.name, "Name").strip(), required(body.avatar, "Avatar")
        terms = body.terms_version or ""
        self._identities.register(Profile(profile_id, device, name, avatar, terms), body.proof)
        return json_response({"id": profile_id, "name": name, "avatar": avatar, "termsVersion": terms})

    async def _delete_profile(self, request: web.Request) -> web.Response:
        device = self._identities.device(cookie_of(request, DEVICE_COOKIE))
        title = "This device has no such profile on the server"
        profile = self._identities.owned(device, request.match_info["id"].lower(), title)
        self._context.store.save_profile(profile._replace(deleted=True))
        self._lobby.leave_all(profile.id)
        return web.Response(status=204)
