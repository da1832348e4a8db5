"""Devices, their profiles, and who a request is from."""

import hashlib
import re
import secrets
import unicodedata
from typing import NamedTuple

from msgspec import Struct

from harness.standin.context import Context
from harness.standin.hashing import key_of
from harness.standin.model import Profile, Session, as_guid
from harness.standin.refusals import Problem, Refused

DEVICE_LIFE_S = 90 * 86400
PROFILES_PER_DEVICE = 5
MAX_PROOF_NUMBER = 50_000
_CHALLENGE_LIFE_S = 300
_MOST_CHALLENGES = 100_000
AVATARS = frozenset("🦊🐼🐯🐸🐱🐶🐰🐻🐨🦁🐵🐷🐧🦉🐢🐙")
TERMS = re.compile(r"[A-Za-z0-9.-]{1,32}")
_REFUSED_WORDS = frozenset({"admin", "system", "dit", "cac", "fuck", "shit"})
_DIGITS_AS_LETTERS = str.maketrans("013457", "oieast")


class Claim(NamedTuple):
    """A known device, and the profile and terms that its request names; or else a session's profile."""

    device: str
    profile: str
    terms: str
    by_session: bool = False


class Proof(Struct):
    token: str
    number: int


class Identities:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._store = context.store
        self._challenges: dict[str, tuple[int, float]] = {}

    def issue_cookie(self, cookie: str | None) -> str:
        """Renews a valid cookie, or makes a new device."""
        if cookie is None or not self._is_live(key_of(cookie)):
            cookie = secrets.token_urlsafe(32)
        self._store.save_device(key_of(cookie), self._context.wall_clock() + DEVICE_LIFE_S)
        return cookie

    def device(self, cookie: str | None) -> str:
        if cookie is None or not self._is_live(key := key_of(cookie)):
            raise Problem(401)
        return key

    def _is_live(self, key: str) -> bool:
        return self._store.device_expiry(key) > self._context.wall_clock()

    def owned(self, device: str, profile_id: str, title: str | None = None) -> Profile:
        profile = self._store.profile(profile_id)
        if profile is None or profile.deleted or profile.device != device:
            raise Refused("device_profile_not_found", title)
        return profile

    def session(self, cookie: str | None) -> Session:
        if cookie and (session := self._store.accounts.session(key_of(cookie), self._context.wall_clock())):
            return session
        raise Problem(401)

    def session_claim(self, cookie: str | None) -> Claim:
        return Claim("", self.session(cookie).profile or "", "", by_session=True)

    def caller(self, claim: Claim) -> Profile:
        if claim.by_session:
            if (active := self._store.live_profile(claim.profile)) is None:
                raise Refused("profile_required", "Choose a profile first")
            return active
        if (profile_id := as_guid(claim.profile)) is None:
            raise Refused("profile_required")
        profile = self.owned(claim.device, profile_id)
        if profile.terms != claim.terms:
            raise Refused("terms_required")
        return profile

    def register(self, profile: Profile, proof: Proof | None) -> None:
        if not TERMS.fullmatch(profile.terms):
            raise Refused("terms_required", "Accept the terms the hub shows first")
        if profile.avatar not in AVATARS:
            raise Refused("avatar_invalid", "Not one of the avatars")
        if not is_fit_name(profile.name):
            raise Refused("name_refused", "Rename the profile first")
        known = self._store.profile(profile.id)
        is_update = known is not None and not known.deleted and known.device == profile.device
        if not is_update and self._store.count_profiles(profile.device) >= PROFILES_PER_DEVICE:
            raise Refused("too_many_profiles", "A device keeps at most five device profiles on the server")
        if known is None:
            self.require_proof(proof)
            self._context.usage.profiles_created += 1
        elif not is_update:
            raise Refused("id_taken", "This id is taken")
        self._store.save_profile(profile)

    def challenge(self) -> dict[str, object]:
        if len(self._challenges) >= _MOST_CHALLENGES:
            del self._challenges[next(iter(self._challenges))]
        salt, token = secrets.token_hex(12), secrets.token_urlsafe(24)
        number = secrets.randbelow(MAX_PROOF_NUMBER + 1)
        self._challenges[token] = (number, self._context.clock() + _CHALLENGE_LIFE_S)
        return {
            "algorithm": "SHA-256",
            "challenge": hashlib.sha256(f"{salt}{number}".encode()).hexdigest(),
            "salt": salt,
            "maxNumber": MAX_PROOF_NUMBER,
            "token": token,
        }

    def require_proof(self, proof: Proof | None) -> None:
        if self._context.settings.proof_of_work and not self._redeem(proof):
            raise Refused("proof_of_work_required")

    def _redeem(self, proof: Proof | None) -> bool:
        if proof is None or proof.token not in self._challenges:
            return False
        number, expires_at = self._challenges.pop(proof.token)
        return number == proof.number and self._context.clock() < expires_at


def is_fit_name(name: str) -> bool:
    visible = unicodedata.normalize("NFC", name)
    if not 1 <= len(visible) <= 24 or not visible.isprintable():
        return False
    words = re.findall(r"\w+", visible.lower())
    return _REFUSED_WORDS.isdisjoint(word.translate(_DIGITS_AS_LETTERS) for word in words)
