"""An account's profiles, and what a change to one does to its rooms."""

import re
import secrets
import uuid

from msgspec import Struct

from harness.standin.context import Context
from harness.standin.hashing import salted
from harness.standin.identity import AVATARS, is_fit_name
from harness.standin.lobby import Lobby
from harness.standin.model import AGE_BANDS, Account, Profile
from harness.standin.refusals import InvalidField, Problem, Refused

_PROFILES_PER_ACCOUNT = 5
_DELETION_WAIT_S = 7 * 86400
_INVITES = ("anyone", "played-with", "account")


class NewProfile(Struct, rename="camel"):
    name: str
    avatar: str
    age_band: str | None = None
    pin: str | None = None


class ProfileChange(Struct, rename="camel"):
    play_with_others: bool | None = None
    invites: str | None = None
    age_band: str | None = None


class Households:
    def __init__(self, context: Context, lobby: Lobby) -> None:
        self._context = context
        self._store = context.store
        self._lobby = lobby

    def member(self, account_id: str, profile_id: str) -> Profile:
        profile = self._store.profile(profile_id.lower())
        if profile is None or profile.deleted or profile.account != account_id:
            raise Problem(404)
        return profile

    def add_first(self, account: Account) -> Profile:
        return self.add(account.id, NewProfile(account.name, "🦊"))

    def add(self, account_id: str, new: NewProfile) -> Profile:
        if not is_fit_name(name := new.name.strip()):
            raise InvalidField("name", "name_refused")
        if new.avatar not in AVATARS:
            raise InvalidField("avatar", "avatar_invalid")
        _check_band(new.age_band)
        if new.pin and not re.fullmatch("[0-9]{4}", new.pin):
            raise InvalidField("pin", "pin_format")
        others = self._store.profiles_of(account_id)
        if len(others) >= _PROFILES_PER_ACCOUNT:
            raise InvalidField("", "too_many_profiles")
        is_adult = new.age_band is None
        profile = Profile(
            id=str(uuid.uuid4()),
            device="",
            name=name,
            avatar=new.avatar,
            terms="",
            account=account_id,
            number=others[-1].number + 1 if others else 0,
            public_id=f"{secrets.randbelow(10**12):012d}",
            age_band=new.age_band,
            play_with_others=is_adult,
            invites="anyone" if is_adult else "account",
            pin=salted(new.pin) if new.pin else None,
        )
        self._store.save_profile(profile)
        self._context.usage.profiles_created += 1
        return profile

    def change(self, profile: Profile, change: ProfileChange) -> None:
        if change.age_band is not None and not profile.is_child:
            raise InvalidField("ageBand", "adults_have_no_age_band")
        _check_band(change.age_band)
        if change.invites not in (None, *_INVITES):
            raise InvalidField("invites", "invites_invalid")
        if profile.is_child and change.invites not in (None, "account"):
            raise InvalidField("invites", "child_invites_account_only")
        changed = profile._replace(
            age_band=change.age_band or profile.age_band, invites=change.invites or profile.invites
        )
        if profile.is_child and change.play_with_others is not None:
            changed = changed._replace(play_with_others=change.play_with_others)
        # The child leaves first, so that a kill in between cannot leave it restricted among strangers.
        if changed.restricted and not profile.restricted:
            self._lobby.restrict(profile.id)
        self._store.save_profile(changed)

    def remove(self, account_id: str, profile: Profile) -> None:
        if len(self._store.profiles_of(account_id)) == 1:
            raise Refused("last_profile")
        self._store.save_profile(profile._replace(deleted=True))
        self._lobby.leave_all(profile.id)

    def delete_account(self, account_id: str) -> float:
        """Returns the time from which an admin could erase it. Nothing here does."""
        accounts, after = self._store.accounts, self._context.wall_clock() + _DELETION_WAIT_S
        with self._store.transaction():
            accounts.save_account(accounts.account(account_id)._replace(delete_after=after))
            accounts.end_sessions(account_id)
        for profile in self._store.profiles_of(account_id):
            self._lobby.leave_all(profile.id)
        return after


def _check_band(age_band: str | None) -> None:
    if age_band is not None and age_band not in AGE_BANDS:
        raise InvalidField("ageBand", "age_band_invalid")
