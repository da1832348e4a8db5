"""Two accounts' visit to the server. Each method is a step, which leaves the rooms that it opens."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from botclients.rooms import (
    Account,
    Accounts,
    Identity,
    Mailpit,
    Refused,
    Room,
    RoomsApi,
    RoomsError,
    SeatSetup,
    codes,
)
from harness.base.errors import CannotStart
from harness.commands.doctor.faults import Fault, OutOfReach, require
from harness.commands.doctor.steps import Found
from harness.commands.doctor.table import StrictTable, private_table
from harness.engine.walker.relatives import HOUSEHOLD
from harness.identities import Family, FamilyPool, Member
from harness.identities.family import new_name
from harness.identities.leftovers import leave_all_rooms
from harness.target.accounts import usable_mailpit
from harness.target.probe import probe

_OPENING_CURE = (
    "When a room's entry stops being `own`, either remove each child whose switch is off, or refuse other "
    "accounts while one is there. Until then runs with accounts break child-apart-after-opening."
)


class AccountVisit:
    _home: Family
    _next_door: Family

    def __init__(
        self,
        api: RoomsApi,
        accounts: Accounts,
        pool: FamilyPool,
        mailpit: Mailpit,
        seats: SeatSetup,
        ca_file: Path | None,
    ) -> None:
        self._api, self._accounts, self._pool, self._mailpit = api, accounts, pool, mailpit
        self._seats, self._game_id, self._ca_file = seats, seats.game.id, ca_file

    async def mailpit(self) -> Found:
        url, named = self._api.base_url, self._mailpit.base_url
        try:
            server = await asyncio.to_thread(probe, url, self._ca_file)
            await asyncio.to_thread(usable_mailpit, url, server, named, self._ca_file)
        except CannotStart as cause:
            raise OutOfReach(str(cause)) from None
        return Found(f"registration is open, and a Mailpit answers at {named}")

    async def code(self) -> Found:
        """The sign-up is never confirmed, so it leaves no account behind."""
        account = Account.random()
        attempt_id = await self._accounts.register(account, new_name())
        wrong = f"{(int(await self._mailpit.code_for(account.email)) + 1) % 10**6:06}"
        await _refused(
            self._accounts.confirm(account, attempt_id, wrong), "a wrong code", "code_invalid", 400
        )
        return Found("a sign-up's code reached Mailpit, and a wrong one was refused")

    async def sign_up(self) -> Found:
        pool = self._pool
        self._home, self._next_door = await pool.take(HOUSEHOLD), await pool.take([Member()])
        self._parent, self._adult, self._child, self._permitted, self._toddler = self._home.members
        self._neighbour = self._next_door.parent
        return Found(
            "two accounts are signed in, one with two adults and three children "
            f"(accounts: {pool.made} new, {pool.reused} from the cache)"
        )

    async def sign_in(self) -> Found:
        api, accounts, account = self._api, self._accounts, self._home.account
        guess = replace(account, password=Account.random().password)
        await _refused(accounts.sign_in(guess), "a wrong password", codes.INVALID_CREDENTIALS, 401)
        who = await accounts.sign_in(account)
        require(not who.profile_id, "a login chose one of five profiles by itself")
        await _refused(
            api.list_rooms(who, self._game_id), "a session with no profile", codes.PROFILE_REQUIRED
        )
        who = await accounts.choose(who, self._child.profile_id)
        change = api.change_profile(who, who.profile_id, play_with_others=True)
        await _refused(change, "a child that sets its own switch", codes.PARENT_GATE_REQUIRED)
        return Found("a login needs its password, rooms a chosen profile, and the switch a step-up")

    async def session(self) -> Found:
        async with (
            self._room(self._parent, "own") as room,
            StrictTable(self._api, self._seats, room) as table,
        ):
            require(room.host_profile_id == self._parent.profile_id, "the host is not the session's profile")
            host = await table.enter(self._parent)
            await table.until(lambda: host.rooms_pushed, "the Room push that follows Enter")
        return Found("REST and the hub took the session cookie alone")

    async def entry(self, device: Identity) -> Found:
        api, neighbour = self._api, self._neighbour
        async with self._room(self._parent, "account", device) as room:
            await _refused(api.join(device, room.id), "a device at an `account` room", codes.ACCOUNT_REQUIRED)
            await api.join(neighbour, room.id)
            await api.change_room(self._parent, room.id, entry="own")
            require(
                not await self._sits(neighbour, room, self._parent), "another account stayed in an `own` room"
            )
            await _refused(
                api.join(neighbour, room.id), "another account at an `own` room", codes.ROOM_ACCOUNT_ONLY
            )
            await api.join(self._adult, room.id)
        return Found("`account` kept a device out, and `own` removed another account and kept it out")

    async def age(self) -> Found:
        api, toddler = self._api, self._toddler
        async with self._room(self._parent, "own", is_public=True) as room:
            listed = await api.list_rooms(self._child, self._game_id)
            require(any(it.id == room.id for it in listed), "a child of 6-8 is not shown its family's room")
            require(
                not await api.list_rooms(toddler, self._game_id), "the lobby shows rooms to a child of 3-5"
            )
            await _refused(api.join(toddler, room.id), "a child of 3-5", codes.GAME_TOO_YOUNG)
        return Found("a child of 3-5 has an empty lobby and cannot join; one of 6-8 sees the room")

    async def switch(self) -> Found:
        api, permitted = self._api, self._permitted
        async with self._room(self._child, "named") as room:
            require(room.entry == "own", "a child whose switch is off opened a room to others")
        async with self._room(self._neighbour, "account") as room:
            await _refused(
                api.join(self._child, room.id), "a child whose switch is off", codes.PARENT_PERMISSION
            )
            await api.join(permitted, room.id)
            await self._home.unlock()
            await api.change_profile(self._parent, permitted.profile_id, play_with_others=False)
            stayed = await self._sits(permitted, room, self._neighbour)
            require(not stayed, "a child stayed in another account's room after its switch was turned off")
        return Found("with the switch off a child's room is `own`, and it is kept and taken out of others'")

    async def opening(self) -> Found:
        api = self._api
        async with self._room(self._parent, "own") as room:
            await api.join(self._child, room.id)
            # A server may refuse either call, or remove the child: each keeps the promise.
            await _refusal_of(api.change_room(self._parent, room.id, entry="named"))
            await _refusal_of(api.join(self._neighbour, room.id))
            if all([await self._sits(who, room, self._parent) for who in (self._child, self._neighbour)]):
                raise Fault(
                    "a host changed `own` to `named`, and another account sat down with a child "
                    "whose switch is off",
                    _OPENING_CURE,
                )
        return Found("a child whose switch is off met no other account when its family's room was opened")

    async def invite(self) -> Found:
        api, host, guest = self._api, self._neighbour, self._adult

        async def is_invited() -> bool:
            return any(it.room_id == room.id for it in await api.invites(guest))

        async with self._room(host, "account") as room:
            to_child = api.invite(host, room.id, self._child.profile_id)
            await _refused(to_child, "inviting another account's child", codes.PROFILE_NOT_FOUND, 404)
            await api.change_room(host, room.id, locked=True)
            await _refused(api.join(guest, room.id), "a guest at a locked room", "room_locked")
            await api.invite(host, room.id, guest.profile_id)
            require(await is_invited(), "the guest's list lacks the invitation")
            await api.join(guest, room.id)
            require(not await is_invited(), "the invitation is still listed after the guest sat down")
        return Found("an invitation was listed, opened a locked room and ended; a child could not be invited")

    async def board(self) -> Found:
        players = [self._parent, self._adult]
        async with self._room(self._parent, "own", for_a_hand=True) as room:
            await self._api.join(self._adult, room.id)
            async with StrictTable(self._api, self._seats, room) as table:
                await table.connect(players)
                await table.play_hand()
        ours, theirs = await self._hands_on_board(self._child), await self._hands_on_board(self._neighbour)
        for who in players:
            # A cached profile may have played earlier in the week.
            due = max((await self._api.stats(who, self._game_id)).week.hands, 1)
            shown = ours.get(who.profile_id, 0)
            require(shown == due, f"the account's board has {shown} hands for a player, not {due}")
            require(who.profile_id not in theirs, "a profile is on another account's board")
        return Found("two adults played a hand, which is on their account's board and not on the other's")

    async def delete(self) -> Found:
        """The login at the end cancels the deletion, so the account can be used again."""
        api, accounts, family = self._api, self._accounts, self._next_door
        family.forget_sessions()
        who = await accounts.sign_in(family.account)
        await _refused(api.delete_account(who), "a deletion with no step-up", codes.STEP_UP_REQUIRED)
        await accounts.step_up(who)
        await api.delete_account(who)
        require(await api.me(who) is None, "the session outlived the deletion of its account")
        who = await accounts.sign_in(family.account)
        await api.my_rooms(who)
        family.keep(who)
        return Found(
            "a deletion needed a step-up and ended the session, and a login brought the account back"
        )

    @asynccontextmanager
    async def _room(
        self, host: Identity, entry: str, *also: Identity, for_a_hand: bool = False, **settings: Any
    ) -> AsyncIterator[Room]:
        game = self._seats.game
        table = private_table(game.seat_counts[0] if for_a_hand else game.seat_counts[-1])
        try:
            table = msgspec.structs.replace(table, entry=entry, **settings)
            yield await self._api.create_room(host, game.id, table)
        finally:
            for who in (*also, self._neighbour, *self._home.members):
                with suppress(RoomsError):  # The next to use the profile leaves its rooms first.
                    await leave_all_rooms(self._api, who)

    async def _sits(self, who: Identity, room: Room, witness: Identity) -> bool:
        return (await self._api.get_room(witness, room.id)).seat_of(who.profile_id) is not None

    async def _hands_on_board(self, reader: Identity) -> dict[str, int]:
        return {
            it.profile_id: it.hands for it in (await self._api.stats(reader, self._game_id)).account or ()
        }


async def _refusal_of(call: Awaitable[object]) -> Refused | None:
    try:
        await call
    except Refused as refusal:
        if refusal.limit is not None:
            raise
        return refusal
    return None


async def _refused(call: Awaitable[object], what: str, code: str, status: int = 403) -> None:
    if (refusal := await _refusal_of(call)) is None:
        raise Fault(f"{what} was accepted, where {status} {code} was due")
    if (refusal.status, refusal.code) != (status, code):
        raise Fault(f"{what} got {refusal.status} {refusal.code}, where {status} {code} was due")
