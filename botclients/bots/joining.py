"""Finds a room by its code, and says in one line why bots cannot sit down in it."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager

from botclients.errors import CannotStart
from botclients.rooms import Identity, Refused, Room, RoomsApi
from botclients.rooms.codes import NOT_FOUND, ROOM_FULL
from botclients.text import QUOTE_LIMIT, printable

_REFUSALS = {
    NOT_FOUND: "no open room has the code {}",
    "room_closed": "room {} has been closed",
    "room_locked": "room {} is locked: unlock it, and try again",
    ROOM_FULL: "room {} is full: free a seat for each bot, and try again",
    "account_required": "room {} takes only players with an account, and the bots have none",
    "room_account_only": "room {} takes only players with an account, and the bots have none",
    "http_429": "the server limits look-ups by code: wait a minute, and try {} again",
}


def read_code(typed: str) -> str:
    """Like the platform's page, it takes `123 456`, `#123-456` and a link with `/r/123456`."""
    text = unicodedata.normalize("NFKC", typed)
    link = re.search(r"/r/([0-9]+)", text)
    digits = link[1] if link else re.sub(r"[^0-9]", "", text)
    if len(digits) != 6:
        raise CannotStart(f"{typed!r:.60} is not a room's code, which has six digits")
    return digits


@contextmanager
def explained_refusals(code: str) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if refusal.code not in _REFUSALS:
            raise CannotStart(f"the bots cannot join room {code}: {refusal}") from refusal
        raise CannotStart(_REFUSALS[refusal.code].format(code)) from refusal


async def room_with_code(api: RoomsApi, who: Identity, typed: str, game_id: str, bots: int) -> Room:
    """Refuses a room that cannot take all the bots, so that none sits down only to leave again."""
    code = read_code(typed)
    with explained_refusals(code):
        room = await api.room_by_code(who, code)
    if room.game_id != game_id:
        theirs = printable(room.game_id, QUOTE_LIMIT)
        raise CannotStart(f"room {code} plays {theirs}, not {game_id}: name that game as module:name")
    if room.locked:
        raise CannotStart(_REFUSALS["room_locked"].format(code))
    # Between hands a server bot may give way. Only the join can tell, as one that the host seated does not.
    free = sum(it.profile_id is None and not (it.bot and room.status == "playing") for it in room.seat_list)
    if not free:
        waiting = any(it.profile_id is None for it in room.seat_list)
        raise CannotStart(f"room {code} is full" + (" until this hand is over" if waiting else ""))
    if free < bots:
        raise CannotStart(f"room {code} is too full for {bots} bots: it has room for {free}")
    return room
