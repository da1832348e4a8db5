"""Signing in, stepping up and choosing a profile. Each gives a new session, and the old one stays valid."""

import re
import secrets

from harness.standin.context import Context
from harness.standin.hashing import key_of, matches, salted
from harness.standin.model import Profile, Session
from harness.standin.refusals import InvalidField, Refused
from harness.standin.store import timestamp

SESSION_LIFE_S = 90 * 86400
_UNLOCKED_S = 600
_LOCKED_OUT_S = 300
_PASSWORD_TRIES = 10
_PIN_TRIES = 5


class Sessions:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._store = context.store
        self._accounts = context.store.accounts
        self._now = context.wall_clock

    def issue_cookie(self, session: Session) -> str:
        cookie = secrets.token_urlsafe(32)
        self._accounts.add_session(key_of(cookie), self._now() + SESSION_LIFE_S, session)
        return cookie

    def sign_in(self, email: str, password: str) -> Session:
        if not self._context.settings.password_sign_in:
            raise Refused("method_disabled")
        account = self._accounts.account_at(email.strip().lower())
        if account is None or not self._guess(password, account.password, _PASSWORD_TRIES):
            raise Refused("invalid_credentials")
        if account.delete_after is not None:
            self._accounts.save_account(account._replace(delete_after=None))
        first, *others = self._store.profiles_of(account.id)
        return Session(account.id, None if others or first.pin else first.id)

    def step_up(self, session: Session, password: str) -> Session:
        if not self._guess(password, self._accounts.account(session.account).password, _PASSWORD_TRIES):
            raise Refused("password_invalid")
        until = self._now() + _UNLOCKED_S
        return session._replace(unlocked_until=until, secure_until=until)

    def set_parent_pin(self, session: Session, pin: str) -> Session:
        self.require_step_up(session)
        if not re.fullmatch("[0-9]{6}", pin):
            raise InvalidField("pin", "manage_pin_invalid")
        self._accounts.save_account(self._accounts.account(session.account)._replace(pin=salted(pin)))
        return session._replace(unlocked_until=self._now() + _UNLOCKED_S)

    def open_gate(self, session: Session, pin: str) -> Session:
        if (hashed := self._accounts.account(session.account).pin) is None:
            raise Refused("manage_pin_not_set")
        if not self._guess(pin, hashed, _PIN_TRIES):
            raise Refused("pin_invalid")
        return session._replace(unlocked_until=self._now() + _UNLOCKED_S)

    def choose(self, session: Session, profile: Profile, pin: str | None) -> Session:
        if profile.pin and not matches(pin or "", profile.pin):
            raise Refused("pin_invalid" if pin else "pin_required")
        return Session(session.account, profile.id)

    def require_gate(self, session: Session) -> None:
        if self._now() >= session.unlocked_until:
            raise Refused("parent_gate_required")

    def require_step_up(self, session: Session) -> None:
        if self._now() >= session.secure_until:
            raise Refused("step_up_required")

    def _guess(self, secret: str, hashed: str, tries: int) -> bool:
        """The last of `tries` wrong guesses in a row locks the secret, against the right one too."""
        misses, locked_until = self._accounts.misses(hashed)
        if self._now() < locked_until:
            raise Refused("locked_out")
        if matches(secret, hashed):
            self._accounts.save_misses(hashed, 0, 0)
            return True
        if misses + 1 >= tries:
            self._accounts.save_misses(hashed, 0, self._now() + _LOCKED_OUT_S)
            raise Refused("locked_out")
        self._accounts.save_misses(hashed, misses + 1, 0)
        return False

    def describe(self, session: Session) -> dict[str, object]:
        account, profiles = self._accounts.account(session.account), self._store.profiles_of(session.account)
        now = self._now()
        return {
            "account": {
                "id": account.id,
                "email": account.email,
                "displayName": account.name,
                "hasPassword": True,
                "hasManagePin": account.pin is not None,
                "termsVersion": account.terms,
            },
            "profiles": [_describe_profile(profile) for profile in profiles],
            "activeProfileId": session.profile if any(it.id == session.profile for it in profiles) else None,
            "parentUnlockedUntil": timestamp(session.unlocked_until)
            if now < session.unlocked_until
            else None,
            "secureUntil": timestamp(session.secure_until) if now < session.secure_until else None,
        }


def _describe_profile(profile: Profile) -> dict[str, object]:
    return {
        "id": profile.id,
        "publicId": profile.public_id,
        "name": profile.name,
        "avatar": profile.avatar,
        "kind": "child" if profile.is_child else "adult",
        "ageBand": profile.age_band,
        "hasPin": profile.pin is not None,
        "playWithOthers": not profile.restricted,
        "invites": profile.invites,
    }
