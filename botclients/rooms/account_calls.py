"""The REST calls on accounts and their profiles. They are methods of `RoomsApi`."""

from dataclasses import replace

import msgspec

from botclients.rooms.calls import Calls, decoder_of, escaped
from botclients.rooms.decoding import decode
from botclients.rooms.errors import ContractMismatch
from botclients.rooms.identity import Account, Device, Identity
from botclients.rooms.models import Me, Proof

TERMS = "1"
_SESSION_COOKIE = "tohe.session"  # Behind HTTPS it has a prefix, and the parts of a long one have a suffix.


class _Attempt(msgspec.Struct, rename="camel"):
    attempt_id: str


class _Deletion(msgspec.Struct, rename="camel"):
    delete_after: str


def account_of(who: Identity) -> Account:
    if who.account is None:
        raise ValueError(f"{who.name} is a device's profile, and has no account")
    return who.account


class AccountCalls(Calls):
    async def register(self, account: Account, name: str, proof: Proof | None = None) -> str:
        """Has a code mailed, and returns the attempt's id. A taken address gets an id too, but no code."""
        body: dict[str, object] = {"email": account.email, "password": account.password, "displayName": name}
        body |= {"acceptTerms": True, "termsVersion": TERMS} | ({"proof": proof} if proof else {})
        return (await self._query("register", None, "POST", "/auth/register", _Attempt, body)).attempt_id

    async def confirm(self, account: Account, attempt_id: str, code: str) -> Identity:
        """Makes the account, and is signed in as its one adult profile."""
        body = {"attemptId": attempt_id, "code": code}
        return await self._new_session("confirm", account, None, "POST", "/auth/register/confirm", body)

    async def login(self, account: Account) -> Identity:
        """Cancels a deletion. Of several profiles none is active, and `profile_id` is then empty."""
        body = {"email": account.email, "password": account.password}
        return await self._new_session("login", account, None, "POST", "/auth/login", body)

    async def choose_profile(self, who: Identity, profile_id: str) -> Identity:
        """Use the result in place of `who`, and connect to the hub anew. It undoes a step-up."""
        body = {"profileId": profile_id}
        chosen = await self._new_session(
            "choose_profile", account_of(who), who, "PUT", "/session/profile", body
        )
        if chosen.profile_id.lower() != profile_id.lower():
            raise ContractMismatch("choose_profile", "$.activeProfileId", "not the id that was sent")
        return chosen

    async def me(self, who: Identity) -> Me | None:
        """None if the session has ended."""
        with self._observed("me", who) as exchange:
            answer = await self._send(exchange, who.headers, who.cookies, "GET", "/auth/me")
            return decode(exchange.call, decoder_of(Me), answer) if answer else None

    async def step_up(self, who: Identity) -> Me:
        """Lets this session change the profiles and delete the account, for ten minutes."""
        body = {"password": account_of(who).password}
        return await self._query("step_up", who, "POST", "/session/step-up", Me, body)

    async def add_profile(
        self, who: Identity, name: str, age_band: str | None = None, *, avatar: str = "🦊"
    ) -> Me:
        """An age band makes it a child's, with the parent's switch off."""
        body = _given(name=name, avatar=avatar, ageBand=age_band)
        return await self._query("add_profile", who, "POST", "/profiles", Me, body)

    async def change_profile(
        self,
        who: Identity,
        profile_id: str,
        *,
        play_with_others: bool | None = None,
        invites: str | None = None,
        age_band: str | None = None,
        name: str | None = None,
    ) -> Me:
        """`play_with_others` is the parent's switch."""
        body = _given(playWithOthers=play_with_others, invites=invites, ageBand=age_band, name=name)
        return await self._query("change_profile", who, "PATCH", f"/profiles/{escaped(profile_id)}", Me, body)

    async def remove_profile(self, who: Identity, profile_id: str) -> Me:
        return await self._query("remove_profile", who, "DELETE", f"/profiles/{escaped(profile_id)}", Me)

    async def delete_account(self, who: Identity) -> str:
        """Returns when an admin may erase it. Until then its address stays taken, and a login keeps it."""
        return (await self._query("delete_account", who, "DELETE", "/account", _Deletion)).delete_after

    async def _new_session(
        self, name: str, account: Account, old: Identity | None, method: str, path: str, body: object
    ) -> Identity:
        with self._observed(name, old) as exchange:
            headers, cookies = self._credentials(old)
            me: Me = decode(
                name, decoder_of(Me), await self._send(exchange, headers, cookies, method, path, body)
            )
            own = {key: value for key, value in exchange.set_cookies.items() if _SESSION_COOKIE in key}
            cookie = "; ".join(f"{key}={value}" for key, value in own.items() if value)
            if not (cookie and cookie.isascii() and cookie.isprintable()):
                raise ContractMismatch(name, "Set-Cookie", f"no {_SESSION_COOKIE} cookie was set")
            active = me.profile(me.active_profile_id)
            profile_id, profile_name = (active.id, active.name) if active else ("", "")
            who = Identity(
                profile_id, profile_name, TERMS, Device(cookie), replace(account, id=me.account.id)
            )
            who.cookies.copy_from(cookies, without=own)
            return who


def _given(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}
