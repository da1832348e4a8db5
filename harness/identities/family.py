"""One account of ours, and how it is brought into the shape that its borrower asks for."""

import math
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from botclients.rooms import Account, Accounts, ContractMismatch, Identity, Me, Profile, Refused, RoomsApi
from botclients.rooms.codes import AGE_BANDS, INVALID_CREDENTIALS
from botclients.rooms.identity import PROFILES_PER_ACCOUNT
from harness.identities.leftovers import leave_all_rooms

# A step-up lasts ten minutes, and the calls that follow it may wait for a deploy.
STEP_UP_GOOD_S = 480.0
# Members differ in their avatars, so that a server which mixes them up is seen to.
_AVATARS = ("🦊", "🐼", "🐯", "🐸", "🐧")


@dataclass(frozen=True)
class Member:
    """A profile that is asked for. With no age band it is an adult."""

    age_band: str | None = None
    play_with_others: bool = False  # the parent's switch, for a child
    invites: str = "anyone"  # who may invite it, for an adult


class AccountGone(Exception):
    """The server does not know the account, as after a reset of its database."""


class NoParent(Exception):
    """Somebody has deleted the account's adults."""


def require_possible(wanted: Sequence[Member]) -> None:
    if not 0 < len(wanted) <= PROFILES_PER_ACCOUNT or wanted[0].age_band is not None:
        raise ValueError(f"a family has 1 to {PROFILES_PER_ACCOUNT} members, and the first is an adult")
    if any(it.age_band not in (None, *AGE_BANDS) for it in wanted):
        raise ValueError(f"a child's age band is one of {', '.join(AGE_BANDS)}")


def new_name() -> str:
    # The name filter passes any decimal suffix. Seven digits are not taken for a room's code.
    return f"Bot {10**6 + secrets.randbelow(9 * 10**6)}"


class Family:
    """`members` and `profiles` are in the order that was asked for, and as they were when it was lent."""

    def __init__(
        self,
        api: RoomsApi,
        accounts: Accounts,
        account: Account,
        sessions: Mapping[str, Identity],
        save: Callable[[Account, Mapping[str, Identity]], None],
        clock: Callable[[], float],
    ) -> None:
        self.account = account
        self.wanted: tuple[Member, ...] = ()
        self.members: list[Identity] = []
        self.profiles: list[Profile] = []
        self._api, self._accounts, self._save, self._clock = api, accounts, save, clock
        self._sessions = dict(sessions)  # by profile
        self._stepped_up: tuple[Identity | None, float] = None, -math.inf

    @property
    def account_id(self) -> str:
        return self.account.id

    @property
    def parent(self) -> Identity:
        return self.members[0]

    async def unlock(self) -> None:
        """Lets the parent change profiles for two minutes at least. No other member is ever stepped up."""
        await self._unlock(self.parent)

    def keep(self, who: Identity) -> None:
        """Stores a session at once, since the server limits how many are made."""
        assert who.account is not None
        self.account, self._sessions[who.profile_id] = who.account, who
        self._save(self.account, self._sessions)

    def forget_sessions(self) -> None:
        """For use before a deletion, which ends them all, but some only after minutes."""
        self._sessions.clear()
        self._save(self.account, self._sessions)

    async def arrange(self, wanted: Sequence[Member]) -> None:
        """Whatever an earlier borrower left, each member ends up as asked, signed in and in no room."""
        parent, me = await self._find_parent()
        chosen = _matched(wanted, me.profiles)
        for extra in [it for it in me.profiles if it not in chosen]:
            await self._unlock(parent)
            me = await self._api.remove_profile(parent, extra.id)
            self._sessions.pop(extra.id, None)
        profiles = []
        for member, found in zip(wanted, chosen, strict=True):
            if found is None:
                found, me = await self._add(parent, member, me)
            profiles.append(await self._adjusted(parent, found, member))
            if found.id not in self._sessions:
                self.keep(await self._accounts.sign_in(self.account, found.id))
        self.wanted, self.profiles = tuple(wanted), profiles
        self.members = [self._sessions[it.id] for it in profiles]
        await self.leave_rooms()

    async def leave_rooms(self) -> None:
        for who in self.members:
            # One that both sits and watches in a room gives up only one of the two with each call.
            if await leave_all_rooms(self._api, who):
                await leave_all_rooms(self._api, who)

    async def _find_parent(self) -> tuple[Identity, Me]:
        """The first adult's session, and the account as it is now. Sessions that have ended are dropped."""
        me = spare = None
        for profile_id, who in list(self._sessions.items()):
            seen = await self._api.me(who)
            if seen is None or seen.active_profile_id != profile_id:
                del self._sessions[profile_id]
            me = seen or me
        if me is None:
            spare = await sign_in_if_known(self._accounts, self.account)
            if (me := await self._api.me(spare)) is None:
                raise ContractMismatch("me", "$", "signed out, straight after a login")
        if (adult := next((it for it in me.profiles if it.age_band is None), None)) is None:
            raise NoParent
        if adult.id not in self._sessions:
            spare = spare or await sign_in_if_known(self._accounts, self.account)
            self.keep(await self._accounts.choose(spare, adult.id))
        return self._sessions[adult.id], me

    async def _unlock(self, parent: Identity) -> None:
        who, at = self._stepped_up
        if who is not parent or self._clock() - at > STEP_UP_GOOD_S:
            await self._accounts.step_up(parent)
            self._stepped_up = parent, self._clock()

    async def _add(self, parent: Identity, member: Member, before: Me) -> tuple[Profile, Me]:
        avatar = min(_AVATARS, key=[it.avatar for it in before.profiles].count)
        await self._unlock(parent)
        me = await self._api.add_profile(parent, new_name(), member.age_band, avatar=avatar)
        added = [it for it in me.profiles if before.profile(it.id) is None]
        if len(added) != 1 or added[0].age_band != member.age_band:
            raise ContractMismatch(
                "add_profile", "$.profiles", "not one new profile of the band that was sent"
            )
        if member.age_band is not None and added[0].play_with_others:
            # If it stayed, the next borrower would turn the switch off, and never learn of the fault.
            await self._api.remove_profile(parent, added[0].id)
            raise ContractMismatch("add_profile", "$.profiles", "a new child has the parent's switch on")
        return added[0], me

    async def _adjusted(self, parent: Identity, profile: Profile, member: Member) -> Profile:
        if _fits(profile, member):
            return profile
        await self._unlock(parent)
        if member.age_band is None:
            me = await self._api.change_profile(parent, profile.id, invites=member.invites)
        else:
            switch, band = member.play_with_others, member.age_band
            me = await self._api.change_profile(parent, profile.id, play_with_others=switch, age_band=band)
        if (changed := me.profile(profile.id)) is None or not _fits(changed, member):
            raise ContractMismatch("change_profile", "$.profiles", "the profile is not as it was sent")
        return changed


async def sign_in_if_known(accounts: Accounts, account: Account) -> Identity:
    try:
        return await accounts.sign_in(account)
    except Refused as refusal:
        # A refusal with no such code may come from a proxy, and is no reason to forget a password.
        if refusal.code == INVALID_CREDENTIALS:
            raise AccountGone from None
        raise


def _fits(profile: Profile, member: Member) -> bool:
    if member.age_band is None:
        return profile.invites == member.invites
    return (profile.age_band, profile.play_with_others) == (member.age_band, member.play_with_others)


def _matched(wanted: Sequence[Member], profiles: Sequence[Profile]) -> list[Profile | None]:
    """Adults to adults and children to children, both in order, since neither can become the other."""
    adults = (it for it in profiles if it.age_band is None)
    children = (it for it in profiles if it.age_band is not None)
    return [next(adults if it.age_band is None else children, None) for it in wanted]
