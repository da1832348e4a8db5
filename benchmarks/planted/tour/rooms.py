"""Tours of what happens over REST: profiles, setups, seats, lists and roles."""

from planted.tour.client import GAME, Player, Visit
from planted.tour.table import PASS, Table


async def identity(visit: Visit) -> None:
    ann, bob = await visit.players(2)
    await ann.rest("POST", "/api/devices")
    await ann.register(avatar="🐼")
    await ann.register(avatar="x")
    for number in range(5):
        await Player(visit, f"Kid {number}", ann.cookie).register()
    ann.terms = "v2"
    await ann.get("/mine")
    ann.terms = "v1"
    table = await Table.of(ann, bob)
    await bob.rest("DELETE", f"/api/devices/profiles/{bob.id}")
    await table.get(ann)
    await bob.get("/mine")
    await bob.register()


async def setup(visit: Visit) -> None:
    ann, bob, cat, dan = await visit.players(4)
    await ann.create(seats=5)
    for _ in range(3):
        await dan.create()
    table = await Table.of(ann, spectators=True, botLevel="easy")
    await table.start()
    await table.patch(options={"cong": False})
    await table.put(1, "expert")
    await table.admit(dan, "watch")
    await table.patch(spectators=False)
    await table.patch(seats=2)
    await table.admit(bob)
    await table.post(cat, "join")
    await table.patch(seats=3)
    await table.admit(cat)
    await table.patch(seats=2)


async def seating(visit: Visit) -> None:
    ann, bob, cat, dan, eve = await visit.players(5)
    table = await Table.of(ann, bob, spectators=True, botsFill=True, botLevel="easy")
    await table.post(bob, "join")
    await table.put(2, "normal")
    await table.start()
    await table.post(cat, "join")
    await table.finish()
    await table.admit(cat, "watch")
    await table.post(cat, "join")
    await table.post(dan, "join")
    for player in (ann, bob):
        await table.leave(player)
    await table.post(cat, "leave")
    await table.get(dan)

    table = await Table.with_gap(ann, bob, cat, dan)
    await table.start()
    await table.get(cat)
    await table.leave(dan)
    await table.finish()
    await table.post(eve, "join")


async def lobby(visit: Visit) -> None:
    ann, bob, cat, dan, eve = await visit.players(5)
    listener = await eve.connect()
    await listener.call("WatchLobby", GAME)
    await dan.create(isPublic=False)
    await dan.create()
    table = await Table.of(ann, bob, cat)

    async def look() -> None:
        for player in (eve, bob, cat):
            await player.get(f"?game={GAME}")
            await player.get("/mine")

    await look()
    await table.start()
    await look()
    await table.finish()
    await table.put(2, "easy")
    await look()
    await table.leave(ann)
    await look()
    await table.leave(bob)
    await listener.call("UnwatchLobby", GAME)
    await ann.create()


async def access(visit: Visit) -> None:
    ann, bob, cat, dan, eve = await visit.players(5)
    table = await Table.of(ann, bob, cat)
    forger = Player(visit, ann.name, eve.cookie)
    await forger.get("/mine")
    await (await forger.connect()).call("Enter", table.id)
    await forger.register()
    await table.post(dan, "watch")
    await table.patch(isPublic=False, locked=True, spectators=True)
    await table.get(eve)
    await table.post(eve, "join")
    await (await eve.connect()).call("Enter", table.id)
    await table.put(3, "easy", by=bob)
    await table.post(bob, "start")
    await table.admit(dan, "watch")
    await table.call(dan, "React", "wave")
    await table.put(2, "easy")
    del table.wires[cat]  # The connection stays open, and what it is sent is still noted.
    await table.start()
    await table.get(bob, "/hands/1")
    await table.patch(turnSeconds=30)
    await table.call(dan, "Act", PASS)
    await table.finish()
    for player in (bob, dan, eve):
        await table.get(player, "/hands/1")
