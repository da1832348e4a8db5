"""Invitations to rooms. They are held in memory, so a restart ends them."""

from collections.abc import Mapping
from typing import NamedTuple

from harness.standin.allowance import HOUR_S, Allowance
from harness.standin.context import Context
from harness.standin.model import Profile
from harness.standin.refusals import Refused
from harness.standin.store import timestamp
from harness.standin.table import Table

_LIFE_S = 600


class Invitation(NamedTuple):
    sender: str
    expires_at: float


class Invitations:
    def __init__(self, context: Context, tables: Mapping[str, Table]) -> None:
        self._context = context
        self._tables = tables
        self._hourly = Allowance(context.settings.invitations_per_hour, HOUR_S, context.clock)
        self._by_guest: dict[str, dict[str, Invitation]] = {}

    def send(self, table: Table, sender: Profile, guest_id: str) -> None:
        if sender.account is None:
            raise Refused("account_required")
        if guest_id == sender.id:
            raise Refused("not_in_account")
        guest = self._context.store.find_for(sender.account, guest_id)
        if guest is None:
            raise Refused("profile_not_found")
        if guest.account != sender.account:
            self._allow_across(table, sender, guest)
        if table.room.seat_of(sender.id) is None:
            raise Refused("not_seated")
        now, earlier = self._context.wall_clock(), self._by_guest.get(guest_id, {})
        kept = {room_id: it for room_id, it in earlier.items() if now <= it.expires_at}
        self._by_guest[guest_id] = kept | {table.room.id: Invitation(sender.id, now + _LIFE_S)}

    def _allow_across(self, table: Table, sender: Profile, guest: Profile) -> None:
        if table.room.setup.entry == "own":
            raise Refused("room_account_only")
        if not self._accepts(guest, sender):
            raise Refused("invites_closed")
        elsewhere = self._waiting(guest.id).keys() - {table}
        if len(elsewhere) >= self._context.settings.invitations_waiting:
            raise Refused("invitee_limit")
        if not self._hourly.take(str(sender.account)):
            raise Refused("invite_limit")

    def _accepts(self, guest: Profile, sender: Profile) -> bool:
        if guest.invites == "played-with":
            return self._context.store.played_together(guest.id, sender.id)
        return guest.invites == "anyone"

    def _waiting(self, guest_id: str) -> dict[Table, Invitation]:
        """An invitation counts only while its sender sits in the room and its guest does not."""
        now = self._context.wall_clock()
        return {
            table: invitation
            for room_id, invitation in self._by_guest.get(guest_id, {}).items()
            if (table := self._tables.get(room_id))
            and now <= invitation.expires_at
            and table.room.seat_of(invitation.sender) is not None
            and table.room.seat_of(guest_id) is None
        }

    def holds(self, table: Table, guest_id: str) -> bool:
        return table in self._waiting(guest_id)

    def use(self, table: Table, guest_id: str) -> None:
        self._by_guest.get(guest_id, {}).pop(table.room.id, None)

    def withdraw(self, guest_id: str) -> None:
        self._by_guest.pop(guest_id, None)

    def describe(self, guest_id: str) -> list[dict[str, object]]:
        described: list[dict[str, object]] = []
        for table, invitation in self._waiting(guest_id).items():
            room, sender = table.room, self._context.store.known_profile(invitation.sender)
            described.append(
                {
                    "roomId": room.id,
                    "gameId": room.game_id,
                    "code": room.code,
                    "fromName": sender.name,
                    "fromAvatar": sender.avatar,
                    "expiresAt": timestamp(invitation.expires_at),
                }
            )
        return described
