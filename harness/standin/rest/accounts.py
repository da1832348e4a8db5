"""The routes of accounts, their sessions and their profiles."""

import re

from aiohttp import web
from msgspec import Struct

from harness.standin.allowance import HOUR_S, Allowance
from harness.standin.context import Context
from harness.standin.households import Households, NewProfile, ProfileChange
from harness.standin.identity import Identities
from harness.standin.lobby import Lobby
from harness.standin.model import Session
from harness.standin.refusals import InvalidField, Problem, Refused
from harness.standin.registration import Application, Registration
from harness.standin.rest.conventions import (
    SESSION_COOKIE,
    RateLimit,
    Route,
    cookie_of,
    json_response,
    read_body,
    required_guid,
    set_cookie,
)
from harness.standin.sessions import SESSION_LIFE_S, Sessions
from harness.standin.store import timestamp


class _Confirmation(Struct, rename="camel"):
    attempt_id: str
    code: str


class _Password(Struct):
    password: str


class _Login(_Password):
    email: str


class _Pin(Struct):
    pin: str


class _Choice(Struct, rename="camel"):
    profile_id: str
    pin: str | None = None


class AccountRoutes:
    def __init__(self, context: Context, identities: Identities, lobby: Lobby) -> None:
        self._store = context.store
        self._identities = identities
        self._sessions = Sessions(context)
        self._households = Households(context, lobby)
        self._registration = Registration(context, identities, self._households)
        self._sign_in_limit, self._code_limit, self._gate_limit = (
            RateLimit(context.settings.auth_requests_per_minute, context.clock) for _ in range(3)
        )
        self._lookups = Allowance(context.settings.profile_lookups_per_hour, HOUR_S, context.clock)

    def routes(self) -> list[Route]:
        return [
            ("GET", "/api/auth/challenge", self._challenge),
            ("POST", "/api/auth/register", self._register),
            ("POST", "/api/auth/register/confirm", self._confirm),
            ("POST", "/api/auth/login", self._login),
            ("GET", "/api/auth/me", self._me),
            ("POST", "/api/session/step-up", self._step_up),
            ("POST", "/api/session/parent-gate", self._open_gate),
            ("PUT", "/api/session/profile", self._choose),
            ("POST", "/api/profiles", self._add_profile),
            ("PATCH", "/api/profiles/{id}", self._change_profile),
            ("DELETE", "/api/profiles/{id}", self._delete_profile),
            ("GET", "/api/profiles/by-id/{publicId}", self._look_up),
            ("PUT", "/api/account/manage-pin", self._set_parent_pin),
            ("DELETE", "/api/account", self._delete_account),
        ]

    def _session(self, request: web.Request) -> Session:
        return self._identities.session(cookie_of(request, SESSION_COOKIE))

    def _unlocked(self, request: web.Request) -> Session:
        self._sessions.require_gate(session := self._session(request))
        return session

    def _described(self, session: Session) -> web.Response:
        return json_response(self._sessions.describe(session))

    def _begun(self, request: web.Request, session: Session) -> web.Response:
        response = self._described(session)
        set_cookie(request, response, SESSION_COOKIE, self._sessions.issue_cookie(session), SESSION_LIFE_S)
        return response

    async def _challenge(self, request: web.Request) -> web.Response:
        self._sign_in_limit.spend(request)
        return json_response(self._identities.challenge())

    async def _register(self, request: web.Request) -> web.Response:
        self._sign_in_limit.spend(request)
        response = json_response(
            {"attemptId": self._registration.begin(await read_body(request, Application))}
        )
        response.set_status(202)
        return response

    async def _confirm(self, request: web.Request) -> web.Response:
        self._code_limit.spend(request)
        body = await read_body(request, _Confirmation)
        return self._begun(request, self._registration.confirm(required_guid(body.attempt_id), body.code))

    async def _login(self, request: web.Request) -> web.Response:
        self._sign_in_limit.spend(request)
        body = await read_body(request, _Login)
        return self._begun(request, self._sessions.sign_in(body.email, body.password))

    async def _me(self, request: web.Request) -> web.Response:
        try:
            return self._described(self._session(request))
        except Problem:
            return web.Response(status=204)

    async def _step_up(self, request: web.Request) -> web.Response:
        self._gate_limit.spend(request)
        session, body = self._session(request), await read_body(request, _Password)
        return self._begun(request, self._sessions.step_up(session, body.password))

    async def _open_gate(self, request: web.Request) -> web.Response:
        self._gate_limit.spend(request)
        session, body = self._session(request), await read_body(request, _Pin)
        return self._begun(request, self._sessions.open_gate(session, body.pin))

    async def _set_parent_pin(self, request: web.Request) -> web.Response:
        session, body = self._session(request), await read_body(request, _Pin)
        return self._begun(request, self._sessions.set_parent_pin(session, body.pin))

    async def _choose(self, request: web.Request) -> web.Response:
        self._gate_limit.spend(request)
        session, body = self._session(request), await read_body(request, _Choice)
        profile = self._households.member(session.account, required_guid(body.profile_id))
        return self._begun(request, self._sessions.choose(session, profile, body.pin))

    async def _add_profile(self, request: web.Request) -> web.Response:
        session = self._unlocked(request)
        self._households.add(session.account, await read_body(request, NewProfile))
        return self._described(session)

    async def _change_profile(self, request: web.Request) -> web.Response:
        session, change = self._unlocked(request), await read_body(request, ProfileChange)
        self._households.change(self._households.member(session.account, request.match_info["id"]), change)
        return self._described(session)

    async def _delete_profile(self, request: web.Request) -> web.Response:
        session = self._unlocked(request)
        profile = self._households.member(session.account, request.match_info["id"])
        self._households.remove(session.account, profile)
        return self._described(session)

    async def _look_up(self, request: web.Request) -> web.Response:
        account_id, public_id = self._session(request).account, request.match_info["publicId"]
        if not re.fullmatch("[0-9]{12}", public_id):
            raise InvalidField("publicId", "profile_id_invalid")
        if not self._lookups.take(account_id):
            raise Refused("lookup_limit")
        if (found := self._store.find_for(account_id, self._store.id_behind(public_id))) is None:
            raise Refused("profile_not_found")
        return json_response(
            {"profileId": found.id, "publicId": public_id, "name": found.name, "avatar": found.avatar}
        )

    async def _delete_account(self, request: web.Request) -> web.Response:
        self._sessions.require_step_up(session := self._session(request))
        response = json_response({"deleteAfter": timestamp(self._households.delete_account(session.account))})
        set_cookie(request, response, SESSION_COOKIE, "", 0)
        return response
