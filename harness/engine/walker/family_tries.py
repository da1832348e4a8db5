"""What a cast with accounts tries: the calls on which accounts bear, and enough others to move a room on."""

from dataclasses import replace

from msgspec import structs

from botclients.rooms import Room, RoomsApi, RoomSettings
from harness.engine.walker import tries
from harness.engine.walker.cast import Actor, Cast, limits_are_raised
from harness.engine.walker.relatives import ADULTS, CHILDREN
from harness.engine.walker.tries import TRIES, Run, Try
from harness.formats.script import ANSWERED, Relative

ENTRIES = ("named", "account", "own")
INVITES = ("anyone", "played-with", "account")
# A walk keeps rooms with this child in them, for a deploy to meet.
ALWAYS_RESTRICTED = Relative.CHILD.of(2)


def is_in(actor: Actor, room: Room) -> bool:
    return actor.id in room.watchers or room.seat_of(actor.id) is not None


def belongs(cast: Cast, actor: Actor, room: Room) -> bool:
    """A guess at who is let in. It only keeps rooms from staying empty, and nothing is judged by it."""
    if actor.relative is Relative.TODDLER:
        return False
    if room.entry == "own":
        return actor.account == cast.host(room).account
    return not actor.restricted and (room.entry == "named" or bool(actor.account))


async def change_profile(cast: Cast, whom: Actor, **fields: object) -> None:
    """The parent changes it. Then the rooms that it was in are read, since it may have had to leave them."""
    rooms = [it for it in cast.rooms.values() if is_in(whom, it)]
    parent = cast.person(Relative.PARENT.of(whom.account))
    if await cast.rest(parent, RoomsApi.change_profile, whom.id, **fields) is not None:
        assert whom.member is not None
        whom.member = replace(whom.member, **fields)  # type: ignore[arg-type]
    await cast.catch_up()
    for room in rooms:
        await tries.look_at(cast, room, but=whom if len(cast.players(room)) > 1 else None)


async def invite(cast: Cast, sender: Actor, room: Room, guest: Actor) -> bool:
    """Returns whether it was sent."""
    return await cast.answer_to(sender, RoomsApi.invite, room.id, guest.id) == ANSWERED


async def look_from_outside(cast: Cast, actor: Actor, room: Room) -> None:
    await cast.rest(actor, RoomsApi.list_rooms, cast.game.id)
    await cast.rest(actor, RoomsApi.get_room, room.id)


async def visit(cast: Cast, actor: Actor, room: Room) -> bool:
    """It tries both ways in, and leaves at once wherever it gets in. Returns whether it did."""
    got_in = False
    for method in (RoomsApi.watch, RoomsApi.join):
        if await cast.rest(actor, method, room.id) is not None:
            await tries.leave(cast, actor, room)
            got_in = True
    return got_in


async def open_and_leave(cast: Cast, actor: Actor, entry: str) -> None:
    settings = RoomSettings(cast.seats_near(2), entry=entry)
    if (room := await cast.rest(actor, RoomsApi.create_room, cast.game.id, settings)) is not None:
        await cast.rest(actor, RoomsApi.leave, room.id)
        cast.closed.append(room)


def with_some_entry(cast: Cast, host: Actor, settings: RoomSettings) -> RoomSettings:
    return structs.replace(settings, entry=cast.rng.choice(ENTRIES)) if host.account else settings


def _open(entry: str) -> Run:
    return lambda cast, actor, room: open_and_leave(cast, actor, entry)


def _change_entry(entry: str) -> Run:
    return lambda cast, actor, room: cast.rest(actor, RoomsApi.change_room, room.id, entry=entry)


async def _switch(cast: Cast, actor: Actor, room: Room) -> None:
    """For the actor, or else for some child, and above all for one who is in the room."""
    children = [it for it in cast.actors if it.relative in CHILDREN and it.number != ALWAYS_RESTRICTED]
    inside = [it for it in children if is_in(it, room)]
    child = actor if actor in children else cast.rng.choice(inside or children)
    # Now and then it is set to what it is, which must change nothing.
    await change_profile(cast, child, play_with_others=child.restricted != (cast.rng.random() < 0.15))
    await cast.rest(child, RoomsApi.my_rooms)


async def _watch(cast: Cast, actor: Actor, room: Room) -> None:
    """A player does not: the platform would then keep their seat when a rule of accounts removes them."""
    if room.seat_of(actor.id) is None:
        await cast.rest(actor, RoomsApi.watch, room.id)


async def _choose_who_may_invite(cast: Cast, _: Actor, __: Room) -> None:
    adult = cast.rng.choice([it for it in cast.actors if it.relative in ADULTS])
    await change_profile(cast, adult, invites=cast.rng.choice(("anyone", *INVITES)))


async def _invite(cast: Cast, actor: Actor, room: Room) -> None:
    guests = [it for it in cast.actors if not it.deleted]
    if not limits_are_raised(cast.services):
        # The routines need the few invitations an hour that an account may send to the adults of others.
        guests = [it for it in guests if it.account == actor.account or it.relative not in ADULTS]
    guest = cast.rng.choice(guests)
    if await invite(cast, actor, room, guest) and cast.rng.random() < 0.5:
        await cast.rest(guest, cast.rng.choice((RoomsApi.get_room, RoomsApi.join)), room.id)
    await cast.rest(guest, RoomsApi.invites)


def _company(room: Room) -> object:
    return len([it for it in room.seat_list if it.profile_id]) > 1, bool(room.watchers)


_BY_KINSHIP = ("join", "leave", "get", "list")
_AS_FOR_DEVICES = (
    *("come back", "code", "mine", "history", "stats", "replay", "invites", "start", "remove", "seat a bot"),
    *("change lock", "change privacy", "change spectators", "change grow", "change shrink"),
    *("enter", "exit", "hang up", "act", "next", "react", "lobby", "delete"),
)
_NAMED = {it.name: it for it in TRIES}
FAMILY_TRIES = (
    *(replace(_NAMED[name], by_kinship=True) for name in _BY_KINSHIP),
    replace(_NAMED["watch"], run=_watch, by_kinship=True),
    *(_NAMED[name] for name in _AS_FOR_DEVICES),
    *(Try(f"open for {it}", _open(it), anywhere=True) for it in ENTRIES),
    *(
        Try(
            f"change to {it}",
            _change_entry(it),
            3,
            _company,
            ends_waits=True,
            hosts="change",
            by_kinship=True,
        )
        for it in ENTRIES
    ),
    Try("switch", _switch, 1.5, ends_waits=True, by_kinship=True),
    Try("who may invite", _choose_who_may_invite, 2, anywhere=True),
    Try("invite", _invite, 2, lambda room: room.locked, by_kinship=True),
)
