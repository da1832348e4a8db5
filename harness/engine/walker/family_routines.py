"""Steps in a fixed order that bring a cast with accounts to each rule of accounts within seconds.

Each begins with every profile's settings as they were at first, and only the last waits for a server bot.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from botclients.rooms import RoomsApi, RoomsHub
from harness.engine.walker import tries
from harness.engine.walker.family_scene import Scene
from harness.engine.walker.family_tries import (
    ENTRIES,
    INVITES,
    change_profile,
    invite,
    is_in,
    open_and_leave,
)

_RENEWED_AFTER_S = 0.1  # long enough for an invitation's end to move


async def _entry(entry: str, it: Scene) -> None:
    """Each kind of profile tries an open room, a full one, and a locked one that takes no watchers."""
    room = await it.open(it.home.parent, entry, seats=2)
    await it.knock(room)
    await it.come(room, [it.home.child if entry == "own" else it.home.permitted])
    await it.knock(room)
    await it.change(room, locked=True, spectators=False)
    await it.knock(room)


async def _opening(it: Scene) -> None:
    """Each kind of profile opens each kind of room. A restricted child's is `own`, whatever it asks for."""
    for actor in (*it.home.everybody[1:], it.device):
        for entry in ENTRIES:
            await open_and_leave(it.cast, actor, entry)
    room = await it.open(it.home.child, "named")
    for entry in ENTRIES:
        await it.change(room, entry=entry)
        await it.knock(room, it.away.parent, it.away.child, it.device, it.home.adult)


async def _narrowing(entries: tuple[str, ...], it: Scene) -> None:
    room = await it.open(it.home.parent, "named")
    sit, watch = (
        [it.device, it.away.parent, it.home.permitted],
        [it.other_device, it.away.permitted, it.home.adult],
    )
    await it.come(room, sit, watch)
    for entry in entries:
        await it.change(room, entry=entry)
        for actor in (*sit, *watch):
            await it.cast.rest(actor, RoomsApi.my_rooms)
            await it.cast.hub(await it.cast.line_of(actor, room.id), RoomsHub.enter, room.id)
        await it.knock(room, *sit, *watch, it.home.child)
    await it.change(room, entry="named")
    await it.knock(room, it.device, it.away.parent, it.home.child)


async def _opening_up(it: Scene) -> None:
    """An adult opens an `own` room to others while a restricted child sits or watches there."""
    for entry, sits in (("named", True), ("account", False), ("account", True), ("named", False)):
        room = await it.open(it.home.parent, "own")
        await it.come(room, [it.home.child] * sits, [it.home.child] * (not sits))
        await it.change(room, entry=entry)
        await it.knock(room, it.away.parent, it.away.permitted, it.device, it.home.adult)
        if sits and is_in(it.home.child, it.now(room)):
            await it.leave(room, it.home.parent)
            await it.knock(room, it.away.parent, it.device)
            await it.change(room, turn_seconds=30)
            await it.knock(room, it.away.parent, it.device)
        await it.close(room)


async def _closing_again(it: Scene) -> None:
    """On a server that lets another account in with the child, `own` must part them, whoever is the host."""
    home, outsider = it.home, it.away.parent
    for host in (home.parent, home.child, outsider):
        room = await it.open(home.parent, "own")
        # The room passes to the first seat that is taken, so this keeps the outsider one before the child's.
        ahead = [home.adult] * (host is outsider)
        await it.come(room, [*ahead, home.child])
        await it.change(room, entry="named")
        await it.leave(room, *ahead)
        if await it.cast.rest(outsider, RoomsApi.join, room.id) is not None:
            await it.leave(room, *[home.parent] * (host is not home.parent))
            await it.cast.catch_up()
            await it.change(room, entry="own")
            await it.knock(room, outsider, home.child)
        await it.close(room)


async def _host_leaves(it: Scene) -> None:
    """`own` means the account of whoever is the host by then."""
    home, away = it.home, it.away
    room = await it.open(away.parent, "named")
    await it.come(room, [home.parent, away.adult], [away.permitted, home.adult])
    await it.leave(room, away.parent)
    await it.change(room, entry="own")
    await it.knock(room)
    await it.come(room, [home.child])
    await it.leave(room, home.parent)
    await it.knock(room)
    await it.change(room, entry="named")
    await it.knock(room, away.parent, it.device)
    await it.close(room)
    room = await it.open(home.parent, "named")
    await it.come(room, [it.device, away.parent])
    await it.leave(room, home.parent)
    for entry in ENTRIES:
        await it.change(room, entry=entry)
    await it.knock(room, home.child, home.adult)
    await it.leave(room, it.device)
    await it.change(room, entry="own")
    await it.knock(room, home.child, home.parent, away.child, away.adult)


async def _host_is_taken_away(it: Scene) -> None:
    """A host who is a child is switched off, and one on a device is deleted."""
    hosts = [it.home.permitted, *(who for who in it.cast.actors if who.disposable and not who.deleted)]
    for host in hosts:
        room = await it.open(host, "named")
        await it.come(room, [it.away.parent, it.home.parent])
        await (tries.delete_profile(it.cast, host) if host.disposable else it.switch(host, on=False))
        await it.change(room, entry="own")
        await it.knock(room, it.home.permitted, it.home.adult, it.away.child, it.away.adult)
        await it.close(room)


async def _switch_off(it: Scene) -> None:
    """The child is in rooms of every kind at once, and so is a child whose switch stays on."""
    home, away = it.home, it.away
    hosts = ((away.parent, "named"), (away.parent, "account"), (home.parent, "named"), (home.parent, "own"))
    rooms = [await it.open(host, entry) for host, entry in hosts]
    for room in rooms[:3]:
        await it.come(room, watch=[away.permitted])
    for child, sits in ((home.permitted, True), (home.child, False), (home.child, True)):
        await it.switch(child, on=True)
        for room in rooms:
            await it.come(room, [child] * sits, [child] * (not sits))
        await it.switch(child, on=False)
        for room in rooms:
            await it.cast.hub(await it.cast.line_of(child, room.id), RoomsHub.enter, room.id)
            await it.knock(room, child)
        await it.leave(rooms[-1], child)


async def _switch_off_in_a_hand(it: Scene) -> None:
    room = await it.open(it.away.parent, "account", **it.seats_for(2))
    await it.come(room, [it.home.permitted])
    await it.deal(room)
    await it.switch(it.home.permitted, on=False)
    await tries.act()(it.cast, it.home.permitted, it.now(room))
    await it.knock(room, it.home.permitted)


async def _unusual_room(it: Scene) -> None:
    """It has been `own`, is private and then locked, and its guests have not connected. No rule changes."""
    home, cast = it.home, it.cast
    room = await it.open(home.parent, "own", is_public=False)
    await it.change(room, entry="named")
    for guest in (home.permitted, it.away.parent):
        await cast.rest(guest, RoomsApi.join, room.id)
    await cast.rest(it.device, RoomsApi.watch, room.id)
    await it.knock_with_code(room, home.child)
    await it.change(room, locked=True)
    await it.switch(home.permitted, on=False)
    await it.change(room, entry="own")
    await it.change(room, locked=False)
    await it.come(room, [home.child])
    await it.knock_with_code(room, it.away.parent)
    await invite(cast, home.child, room, it.away.parent)


async def _growing_older(it: Scene) -> None:
    """The switch stays off, and holds in every band."""
    child, room = it.home.child, await it.open(it.away.parent, "named")
    for band in ("9-12", "13-17"):
        await change_profile(it.cast, child, age_band=band)
        await it.knock(room, child)
        await open_and_leave(it.cast, child, "named")


async def _invitations_at_home(it: Scene) -> None:
    """An invitation opens one locked, private room to one guest, and lifts no other rule."""
    home, cast = it.home, it.cast
    room, other = [await it.open(home.parent, "named", is_public=False, seats=3) for _ in range(2)]
    for locked in (room, other):
        await it.change(locked, locked=True)
    for guest in (home.child, home.toddler, home.adult):
        await it.invite(room, home.parent, guest)
    await it.read_invitations()
    await asyncio.sleep(_RENEWED_AFTER_S)
    await it.invite(room, home.parent, home.adult)
    await it.knock(other, home.adult)
    await cast.rest(home.adult, RoomsApi.watch, room.id)
    await invite(cast, home.adult, room, home.permitted)
    await it.read_invitations(home.adult, home.permitted)
    await it.leave(room, home.adult)
    # The second time, the adult has used its invitation up.
    for _ in range(2):
        await it.knock(room, *home.everybody, it.away.parent)
        await it.read_invitations(*home.everybody)
    for sender, guest in ((home.parent, home.parent), (home.adult, home.permitted), (it.device, home.adult)):
        await invite(cast, sender, room, guest)
    await it.invite(other, home.parent, home.adult)
    await it.change(other, spectators=False, seats=cast.seats_near(2))
    await it.invite(other, home.parent, home.permitted)
    await it.come(other, [home.permitted])
    await it.knock(other, home.adult)
    await it.close(other)
    await it.read_invitations(home.adult)


async def _sender_goes(it: Scene) -> None:
    home = it.home
    for removed in (False, True):
        room = await it.open(home.parent, "own", is_public=False)
        await it.come(room, [home.child])
        await it.change(room, locked=True)
        await it.invite(room, home.child, home.adult)
        await it.invite(room, home.parent, home.permitted)
        if removed:
            await it.cast.rest(home.parent, RoomsApi.set_seat, room.id, 1, None)
        else:
            await it.leave(room, home.parent)
        await it.read_invitations(home.adult, home.permitted)
        await it.knock(room, home.adult, home.permitted)
        await it.close(room)


async def _invitations_abroad(it: Scene) -> None:
    home, away, cast = it.home, it.away, it.cast
    room = await it.open(home.parent, "account", is_public=False)
    await it.change(room, locked=True)
    for guest in (away.child, away.permitted, it.device):
        await invite(cast, home.parent, room, guest)
    for setting in reversed(INVITES[1:]):
        await change_profile(cast, away.parent, invites=setting)
        await change_profile(cast, home.adult, invites=setting)
        await invite(cast, home.parent, room, away.parent)
        await it.invite(room, home.parent, home.adult)
    await it.read_invitations(away.parent, away.child, away.permitted, it.device)
    await change_profile(cast, away.parent, invites="anyone")
    await it.invite(room, home.parent, away.parent)
    await it.knock(room, away.adult, away.permitted, away.parent)
    await it.read_invitations(*away.everybody)
    await it.invite(room, home.parent, away.parent)
    await it.change(room, entry="own")
    await it.invite(room, home.parent, home.child)
    await it.come(room, [home.child])
    await invite(cast, home.parent, room, away.adult)
    await it.knock(room, away.parent, away.adult)


async def _hand_with_others(it: Scene) -> None:
    """Two then take invitations only after a hand together. Only one guest and one sender were in it."""
    home, away = it.home, it.away
    room = await it.open(home.parent, "named")
    await it.come(room, [away.parent, home.permitted, it.device], [away.adult])
    await it.deal(room)
    await it.play_out(room)
    # The switch and a new `entry` also hold between hands. The countdown leaves little time for that.
    await it.switch(home.permitted, on=False)
    await it.change(room, entry="own")
    await it.knock(room, away.parent)
    await it.read_boards()
    await it.close(room)
    room = await it.open(home.parent, "named")
    await it.come(room, [home.adult])
    for guest in (away.parent, away.adult):
        await change_profile(it.cast, guest, invites="played-with")
        for sender in (home.adult, home.parent):
            await invite(it.cast, sender, room, guest)
        await it.read_invitations(guest)


async def _hands_at_home(it: Scene) -> None:
    """The board adds up over hands."""
    room = await it.open(it.home.child, "own", **it.seats_for(3))
    await it.come(room, [it.home.parent, it.home.permitted])
    for _ in range(2):
        await it.deal(room)
        await it.play_out(room)
        await it.read_boards()


async def _hand_against_a_server_bot(it: Scene) -> None:
    room = await it.open(it.home.permitted, "own", seats=2, bots_fill=True)
    await it.deal(room)
    await it.play_out(room)
    await it.read_boards()


async def _parent_gate(it: Scene) -> None:
    """Neither the child nor another account's parent can turn a child's switch on."""
    for actor in (it.home.child, it.away.parent):
        await it.cast.rest(actor, RoomsApi.change_profile, it.home.child.id, play_with_others=True)
    await it.knock(await it.open(it.away.parent, "named"), it.home.child)


# By what each stages. Whether two have played together is known only until their first hand, so the
# invitations between accounts come first. A busy generator may not get to the end, so those that matter most
# to children follow, and the long ones come last.
FAMILY_ROUTINES: dict[str, Callable[[Scene], Awaitable[None]]] = {
    "invitations to another account": _invitations_abroad,
    "the parent's switch": _switch_off,
    "the parent's switch during a hand": _switch_off_in_a_hand,
    "the parent's switch in the wrong hands": _parent_gate,
    "an own room that is opened around a child": _opening_up,
    "an opened room that becomes own again": _closing_again,
    "a private, locked room whose guests are not connected": _unusual_room,
    "a restricted child in each age band": _growing_older,
    "a host who leaves": _host_leaves,
    "rooms that each kind of profile opens": _opening,
    "a change of entry to account, then to own": partial(_narrowing, ("account", "own")),
    "a hand with another account": _hand_with_others,
    "hands within an account": _hands_at_home,
    "invitations whose sender goes": _sender_goes,
    "invitations within an account": _invitations_at_home,
    **{f"everybody at a room whose entry is {entry}": partial(_entry, entry) for entry in ENTRIES},
    "a host who is taken away": _host_is_taken_away,
    "a change of entry to own": partial(_narrowing, ("own",)),
    "a hand against a server bot": _hand_against_a_server_bot,
}
