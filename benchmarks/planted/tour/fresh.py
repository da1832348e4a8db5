"""Short tours of the situations that the fresh bugs need."""

from planted.tour.client import GAME, Player, Visit
from planted.tour.table import Table

_MOST_DEALS = 400


async def deals(visit: Visit) -> None:
    """Any other way of drawing seeds deals other cards, so this first notes what is wrong with them."""
    with visit.unnoted():
        ann, bob, cat = await visit.players(3)
        table, other = await Table.of(ann, bob), await Table.of(ann, bob)
        await table.start()
        await other.start()
    visit.note("two tables have the same cards", table.view["hand"] == other.view["hand"])
    await table.admit(cat)
    await table.finish()
    await table.get(cat, "/hands/1")
    await table.patch(options={"instantWins": [], "cong": False})
    await table.start()


async def profiles(visit: Visit) -> None:
    ann, bob = await visit.players(2)
    await bob.rest("DELETE", f"/api/devices/profiles/{ann.id}")
    for number in range(5):
        kid = Player(visit, f"Kid {number}", ann.cookie)
        await kid.register()
        await kid.rest("DELETE", f"/api/devices/profiles/{kid.id}")


async def roles(visit: Visit) -> None:
    ann, bob, cat, dan = await visit.players(4)
    await (await dan.connect()).call("WatchLobby", GAME)
    table = await Table.of(ann, bob, cat, spectators=True)
    await table.patch(turnSeconds=120)
    await table.patch(isPublic=False)
    for _ in range(2):
        await cat.create()
    await table.leave(ann)
    await table.put(3, "easy", by=ann)
    table.host = bob
    await table.admit(ann)
    await table.leave(cat)
    await table.patch(locked=True)
    await table.post(ann, "join")
    await table.post(dan, "watch")
    await dan.get("/mine")
    await table.put(0, None)


async def connections(visit: Visit) -> None:
    ann, bob, cat = await visit.players(3)
    table, other = await Table.of(ann, bob, spectators=True), await Table.of(ann)
    await other.post(bob, "join")
    await table.wires[bob].call("Enter", other.id)
    await table.start()
    await table.admit(cat, "watch")
    await table.drop(bob)


async def timers(visit: Visit) -> None:
    ann, bob = await visit.players(2)
    table = await Table.of(ann, bob, turnSeconds=60)
    await table.start()
    await table.move()
    await visit.wait(4)
    await table.finish()
    await visit.wait(20)
    await table.call(ann, "Next")
    await visit.wait(11)
    await table.finish()
    await table.drop(bob)
    await table.start()
    await table.move()
    await visit.wait(35)


async def bots(visit: Visit) -> None:
    (ann,) = await visit.players(1)
    table = await Table.of(ann, botsFill=True, turnSeconds=1)
    await table.start()
    await table.drop(ann)
    await visit.wait(10)
    await table.enter(ann)


async def records(visit: Visit) -> None:
    ann, bob, cat = await visit.players(3)
    table = await Table.with_gap(ann, bob, cat)
    await table.hand()
    await cat.get(f"/history?game={GAME}")
    await table.leave(cat)
    for seats in (2, 3):
        await table.patch(seats=seats)
    await table.patch(botsFill=True)
    await table.hand()
    await visit.restart()
    await table.get(ann)
    await table.post(bob, "join")


async def won_at_the_deal(visit: Visit, host: Player) -> Table:
    with visit.unnoted():
        for _ in range(_MOST_DEALS):
            table = Table(host, await host.create(options={}))
            if (await table.post(host, "start"))["status"] == "between":
                return table
            await table.post(host, "leave")
    raise RuntimeError("no deal is an instant win")


async def instant_win(visit: Visit) -> None:
    (ann,) = await visit.players(1)
    table = await won_at_the_deal(visit, ann)
    await ann.get(f"/stats?game={GAME}")
    await table.get(ann, "/hands/1")


TOURS = (deals, profiles, roles, connections, timers, bots, records, instant_win)
