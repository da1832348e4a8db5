"""The REST calls that change a room."""

from typing import Any

from msgspec.structs import replace

from botclients.game import InvalidOption
from botclients.rooms.codes import ACCOUNT_REQUIRED, GAME_NOT_ROOMS, HAND_IN_PROGRESS, NOT_SEATED, ROOM_FULL
from harness.judge.room import changes, entry, invitations, parents
from harness.judge.room.admission import PROFILE_NOT_FOUND, admit, room_of
from harness.judge.room.faults import Fault
from harness.judge.room.log import Claim, Op
from harness.judge.room.shown import ACCEPTED, Answer, RoomShown, Settings
from harness.judge.room.state import EMPTY, PLAYING, RoomState, Seat
from harness.judge.room.step import CallEffect, Refused, Step
from harness.scenario import SERVER_BOT_LEVELS

OPTIONS_INVALID = "options_invalid"
_DEFAULTS = Settings(True, "named", False, True, "normal", True, 20, False, "")


def _require_valid(holds: bool) -> None:
    if not holds:
        raise Refused(400, OPTIONS_INVALID)


def _asked_entry(step: Step, op: Op) -> str | None:
    """Whatever a restricted child asks for, it gets a room for its own account."""
    asked: str | None = op.arguments.get("entry")
    _require_valid(asked is None or asked in entry.ENTRIES)
    if asked not in (None, entry.NAMED) and entry.member(step, op.profile) is None:
        raise Refused(403, ACCOUNT_REQUIRED)
    return entry.OWN if entry.is_restricted(step, op.profile) else asked


def _options(step: Step, given: dict[str, Any]) -> str:
    game = step.rules.game
    try:
        options = game.options(given)
    except InvalidOption:
        raise Refused(400, OPTIONS_INVALID) from None
    _require_valid(all(len(it) == len(set(it)) for it in options.values() if isinstance(it, list)))
    try:
        game.options(given, variants=False)
    except InvalidOption:
        # The stand-in may offer variants of the rules that the platform does not.
        _require_valid(step.maybe())
    return step.rules.options_text(options)


def _changed(settings: Settings, given: dict[str, Any], options: str) -> Settings:
    fields = {name: given[name] for name in Settings.__struct_fields__ if name in given}
    return replace(settings, **fields | {"options": options})


def _hosts_too_many(step: Step, op: Op) -> bool:
    log, limit = step.log, step.rules.rooms_per_host
    hosted = [room.id for room in step.world.open_rooms if room.host == op.profile]
    if limit is not None and len(hosted) >= limit:
        # The server counts only the rooms that it has loaded.
        counted = [it for it in hosted if not log.may_lack(it, op)]
        return len(counted) >= limit or step.maybe()
    return (log.unknown_rooms or (limit is None and bool(hosted))) and step.maybe()


def _create(step: Step, op: Op) -> Answer:
    admit(step, op)
    seat_counts = step.rules.game.seat_counts
    given, seats = op.arguments, op.arguments.get("seats", seat_counts[-1])
    if given["game_id"] != step.rules.game.id:
        raise Refused(400, GAME_NOT_ROOMS)
    entry.require_age(step, op.profile)
    _require_valid(seats in seat_counts and given.get("bot_level", "normal") in SERVER_BOT_LEVELS)
    fixed = {"locked": False, "entry": _asked_entry(step, op) or entry.NAMED}
    settings = _changed(_DEFAULTS, given | fixed, _options(step, given.get("options", {})))
    if _hosts_too_many(step, op):
        raise Refused(409, "too_many_rooms")
    # The server makes up the id and the code, which `details` judges.
    room_id, code = (op.answer.id, op.answer.code) if isinstance(op.answer, RoomShown) else ("", "")
    occupants = (Seat(op.profile), *[EMPTY] * (seats - 1))
    room = RoomState(room_id, code, step.rules.game.id, op.profile, settings, occupants, step.span)
    step.world = replace(step.world, rooms=(*step.world.rooms, room))
    step.lobby_changed = True
    return room.shown(op.profile)


def _free_seat(room: RoomState) -> int | None:
    playing, seats = room.status == PLAYING, list(enumerate(room.seats))
    empty = [number for number, it in seats if it.empty and not (playing and number in room.hand_seats)]
    fillers = [number for number, it in seats if it.filler and not playing]
    return next(iter(empty + fillers), None)


def _is_invited(step: Step, room: RoomState, profile: str) -> bool:
    held = invitations.holds(step, room, profile)
    return step.maybe() if held is None else held


def _join(step: Step, op: Op) -> Answer:
    room = room_of(step, op)
    entry.require_age(step, op.profile)
    if room.seat_of(op.profile) is None:
        entry.require_admitted(step, room, op.profile)
        if room.settings.locked and not _is_invited(step, room, op.profile):
            raise Refused(403, "room_locked")
        if (seat := _free_seat(room)) is None:
            raise Refused(409, ROOM_FULL)
        watchers = tuple(it for it in room.watchers if it != op.profile)
        room = invitations.after_sitting(room, op.profile)
        step.announce(replace(room.with_seat(seat, Seat(op.profile)), watchers=watchers), lobby=True)
    return ACCEPTED


def _watch(step: Step, op: Op) -> Answer:
    room = room_of(step, op)
    entry.require_age(step, op.profile)
    if not room.has_member(op.profile):
        if not room.settings.spectators:
            raise Refused(403, "spectators_off")
        entry.require_admitted(step, room, op.profile)
    if op.profile in room.watchers:
        return ACCEPTED
    # The platform lists a seated player who watches as a watcher too, and a mended one may not.
    if room.seat_of(op.profile) is None or step.maybe():
        step.announce(replace(room, watchers=tuple(sorted([*room.watchers, op.profile]))))
    else:
        step.meets(Fault.WATCHER_KEEPS_SEAT)
    return ACCEPTED


def _leave(step: Step, op: Op) -> Answer:
    room = room_of(step, op)
    if not room.has_member(op.profile):
        raise Refused(404, NOT_SEATED)
    changes.leave(step, room, op.profile)
    return ACCEPTED


def _require_host(room: RoomState, op: Op) -> None:
    if room.host != op.profile:
        raise Refused(403, "not_host")
    if room.status == PLAYING:
        raise Refused(409, HAND_IN_PROGRESS)


def _change(step: Step, op: Op) -> Answer:
    room, given = room_of(step, op), op.arguments
    options = _options(step, given["options"]) if "options" in given else room.settings.options
    asked = _asked_entry(step, op)
    _require_host(room, op)
    count = given.get("seats", len(room.seats))
    _require_valid(count in step.rules.game.seat_counts and not any(it.profile for it in room.seats[count:]))
    if given.get("bot_level", "normal") not in SERVER_BOT_LEVELS:
        if count != len(room.seats):
            room = step.store(replace(room, refused_size=count))
            if step.meets(Fault.REFUSED_PATCH_RESIZES):
                changes.resize_though_refused(step, room)
        raise Refused(400, OPTIONS_INVALID)
    settings = _changed(room.settings, given | {"entry": room.settings.entry}, options)
    watchers = room.watchers if settings.spectators else ()
    room = replace(room.resized(count), settings=settings, watchers=watchers)
    if asked is not None and asked != settings.entry:
        room = entry.change(step, room, asked)
    step.announce(room, lobby=True)
    return ACCEPTED


def _set_seat(step: Step, op: Op) -> Answer:
    room, seat, bot = room_of(step, op), op.arguments["seat"], op.arguments["bot"]
    _require_host(room, op)
    _require_valid(0 <= seat < len(room.seats) and room.seats[seat].profile != room.host)
    _require_valid(bot is None or bot in SERVER_BOT_LEVELS)
    removed = room.seats[seat]
    if removed.profile is not None:
        room = room.uncounting(removed.profile)
    if removed.gone is not None:
        graces = dict(room.left_graces) | {seat: removed.gone}
        room = replace(room, left_graces=tuple(sorted(graces.items())))
    if removed.taken_over and step.meets(Fault.KICK_KEEPS_TAKEOVER):
        room = replace(room, left_takeovers=tuple(sorted({*room.left_takeovers, seat})))
    step.announce(room.with_seat(seat, Seat(bot=bot)), lobby=True)
    return ACCEPTED


def _start(step: Step, op: Op) -> Answer:
    room = room_of(step, op)
    _require_host(room, op)
    if not changes.deal(step, room):
        raise Refused(409, "not_enough_players")
    return ACCEPTED


def _delete_profile(step: Step, op: Op) -> Answer:
    """The address names the profile, so only the device matters."""
    if op.claim is Claim.NO_DEVICE:
        raise Refused(401, "http_401")
    if op.claim is Claim.OTHER_DEVICE or op.profile in step.world.deleted:
        raise Refused(404, PROFILE_NOT_FOUND)
    step.world = replace(step.world, deleted=(*step.world.deleted, op.profile))
    for room in step.world.open_rooms:
        if room.has_member(op.profile):
            cut = {it.line for it in room.entries if it.profile == op.profile and it.counted}
            changes.leave(step, room, op.profile)
            if (left := step.world.room(room.id)) is not None:
                step.store(replace(left, entries=tuple(it for it in left.entries if it.line not in cut)))
    return ACCEPTED


CALLS: dict[str, CallEffect] = {
    "create_room": _create,
    "join": _join,
    "watch": _watch,
    "leave": _leave,
    "change_room": _change,
    "set_seat": _set_seat,
    "start": _start,
    "invite": invitations.invite,
    "change_profile": parents.change_profile,
    "delete_profile": _delete_profile,
}
