"""Short tours of the situations that the second fresh set needs."""

from planted.tour.client import GAME, PING, SEQUENCE, Player, Visit
from planted.tour.table import Table

_HANDS = 6


async def seeds(visit: Visit) -> None:
    """Any other way of drawing seeds deals other cards, so this first notes what is wrong with them."""
    drawn = []
    with visit.unnoted():
        ann, bob = await visit.players(2)
        table = await Table.of(ann, bob)
        for number in range(1, _HANDS + 1):
            await table.hand()
            drawn.append((await table.get(ann, f"/hands/{number}"))["seed"])
    visit.step(f"{_HANDS} hands are played")
    visit.note("every seed is in range", max(drawn) < 2**31)


async def profiles(visit: Visit) -> None:
    (ann,) = await visit.players(1)
    await ann.register(name="Anna", avatar="🐼")
    await ann.create()
    await Player(visit, "Nguyễn Thị Phương Thảo", ann.cookie).register()


async def outsiders(visit: Visit) -> None:
    ann, bob, cat, dan = await visit.players(4)
    private = await Table.of(cat, isPublic=False, spectators=True)
    await Table.of(ann, bob, seats=2)
    for player in (dan, cat):
        await player.get(f"?game={GAME}")
    await dan.get(f"/code/{private.code}")
    await private.enter(dan)
    await private.admit(bob, "watch")
    await private.call(bob, "Next")


async def seats(visit: Visit) -> None:
    ann, bob, cat = await visit.players(3)
    table = await Table.of(ann, bob)
    for seat in (2, 3):
        await table.put(seat, "easy")
    await table.patch(seats=3)
    await table.hand()
    await table.call(bob, "Next")
    await table.leave(bob)
    await table.admit(bob)
    await table.put(2, None)
    await table.patch(botsFill=True)
    await table.hand()
    await table.patch(seats=4)
    await table.admit(cat)


async def calls(visit: Visit) -> None:
    ann, bob = await visit.players(2)
    table = await Table.of(ann, bob)
    for _ in range(3):
        await table.call(ann, "React", "wave")
        await visit.wait(1)
    await table.start()
    await table.move()
    await table.call(bob, "Enter")
    await table.call(bob, "Next")


async def absence(visit: Visit) -> None:
    ann, bob = await visit.players(2)
    table = await Table.of(ann, bob, turnSeconds=5)
    await table.start()
    await table.drop(bob)
    await visit.wait(12)
    await visit.wait(19)
    await table.finish()
    await table.start()
    while table.at(table.view["turn"]):
        await table.move()
    await table.enter(bob)
    await visit.wait(2)


async def restarts(visit: Visit) -> None:
    ann, bob = await visit.players(2)
    table = await Table.of(ann, bob)
    await table.hand()
    await visit.restart()
    await ann.get("/mine")
    await table.enter(ann, bob)
    await table.start()
    await visit.restart()
    await visit.wait(1)
    await table.get(ann)


async def resume(visit: Visit) -> None:
    (ann,) = await visit.players(1)
    wire = await ann.connect(stateful=True)
    await wire.cut()
    await wire.open()
    await wire.send({"type": SEQUENCE, "sequenceId": 1}, {"type": PING})
    await visit.wait(20)
    await wire.call("WatchLobby", GAME)


async def records(visit: Visit) -> None:
    ann, bob, cat = await visit.players(3)
    table = await Table.of(ann, bob, cat)
    await table.start()
    await table.leave(cat)
    await table.finish()
    await cat.get(f"/history?game={GAME}")
    await table.patch(options={"instantWins": [], "cong": False})
    await table.get(ann, "/hands/1")


async def series(visit: Visit) -> None:
    ann, bob, cat, dan = await visit.players(4)
    table = await Table.with_gap(ann, bob, cat, dan, options={"instantWins": [], "endAtFirstOut": True})
    for _ in range(_HANDS):
        await table.hand(beating=True)


TOURS = (seeds, profiles, outsiders, seats, calls, absence, restarts, resume, records, series)
