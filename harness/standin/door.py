"""Who may be in a room: the game's age, the room's `entry`, and the parent's switch."""

from harness.standin.model import AGE_BANDS, Profile
from harness.standin.refusals import Refused
from harness.standin.store import Store
from harness.standin.table import Table

MIN_AGE = 6


def is_too_young(profile: Profile) -> bool:
    return profile.age_band is not None and AGE_BANDS[profile.age_band] < MIN_AGE


def require_age(profile: Profile) -> None:
    if is_too_young(profile):
        raise Refused("game_too_young")


class Door:
    def __init__(self, store: Store) -> None:
        self._store = store

    def admit(self, table: Table, profile: Profile) -> None:
        if code := self.refusal(table, profile):
            raise Refused(code)

    def refusal(self, table: Table, profile: Profile) -> str | None:
        """Why one who is not in the room may neither sit nor watch."""
        room = table.room
        if code := self._entry_refusal(table, profile):
            return code
        if profile.restricted and room.setup.entry != "own":
            return "parent_permission"
        # Only a room that has been `own` can hold a restricted child, so a long lobby needs few look-ups.
        if room.was_own and any(self.keeps_apart(member, profile) for member in self._members(table)):
            return "parent_permission"
        return None

    def keeps_apart(self, child: Profile, other: Profile) -> bool:
        return child.restricted and other.account != child.account

    def shut_out(self, table: Table) -> list[str]:
        """The members whom the room's `entry` does not admit."""
        return [member.id for member in self._members(table) if self._entry_refusal(table, member)]

    def may_stay(self, table: Table, profile: Profile) -> bool:
        """False for a child whose switch was turned off while its room waited to be loaded."""
        if not profile.restricted:
            return True
        return table.room.was_own and not any(self.keeps_apart(profile, it) for it in self._members(table))

    def _entry_refusal(self, table: Table, profile: Profile) -> str | None:
        entry = table.room.setup.entry
        if entry == "own" and profile.account != self._store.known_profile(table.room.host).account:
            return "room_account_only"
        if entry == "account" and profile.account is None:
            return "account_required"
        return None

    def _members(self, table: Table) -> list[Profile]:
        return [self._store.known_profile(it) for it in (*table.room.players(), *table.presence.watchers)]
