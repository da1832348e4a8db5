"""Tours of what depends on connections and time: pushes, timers, restarts and resumes."""

from planted.tour.client import PING, SEQUENCE, Visit
from planted.tour.table import PASS, Table, play


async def hub(visit: Visit) -> None:
    ann, bob, cat, dan, eve = await visit.players(5)
    table = await Table.with_gap(ann, bob, cat, dan, spectators=True)
    await table.admit(eve, "watch")
    await (await ann.connect()).call("Enter", table.id)
    await table.start()
    for player, name in ((cat, "wave"), (cat, "gg"), (ann, "wow"), (dan, "boo")):
        await table.call(player, "React", name)
    await table.finish()
    await table.call(ann, "Act", PASS)
    await table.call(dan, "Exit")
    await table.call(ann, "Next")
    await table.call(cat, "Next")
    for player in (dan, cat, ann):
        await table.post(player, "leave")


async def timers(visit: Visit) -> None:
    ann, bob, cat = await visit.players(3)
    table = await Table.of(ann, bob, turnSeconds=10)
    await table.start()
    await visit.wait(3)
    await table.call(ann, "Enter")
    for player in (ann, bob):
        await table.call(player, "Act", play())
    for seconds in (3, 5, 10):
        await visit.wait(seconds)
    await table.finish()
    await visit.wait(31)
    await table.finish()
    await table.drop(ann, bob)
    await visit.wait(70)
    await table.get(ann)
    for player in (ann, bob):
        await table.post(player, "leave")

    table = await Table.of(ann, bob, cat)
    await table.start()
    older = table.wires[bob]
    await table.enter(bob)
    await older.cut()
    await table.drop(cat)
    await visit.wait(10)
    await table.enter(cat)
    await visit.wait(25)
    await table.drop(cat)
    await visit.wait(31)
    await table.move(6)
    await table.enter(cat)
    await table.leave(bob)
    await table.move(6)

    table = await Table.of(ann, bob, botsTakeOver=False)
    await table.start()
    await table.drop(bob)
    await visit.wait(31)


async def restarts(visit: Visit) -> None:
    ann, bob, cat, dan, eve = await visit.players(5)
    waiting = await Table.of(dan, eve, isPublic=False)
    await waiting.leave(dan)
    await waiting.admit(dan)
    await waiting.admit(cat)
    waiting.host = eve
    await waiting.patch(locked=True)
    await waiting.leave(cat)
    closed = await Table.of(cat)
    await closed.leave(cat)
    table = await Table.of(ann, bob, turnSeconds=10)
    await table.hand()
    await visit.restart()
    await waiting.get(eve)
    await eve.get(f"/code/{waiting.code}")
    await closed.get(cat)
    await table.enter(ann, bob)
    await visit.wait(31)
    await table.move(3)
    await visit.restart()
    await table.enter(ann)
    await visit.wait(11)
    await visit.wait(20)


async def transport(visit: Visit) -> None:
    ann, bob = await visit.players(2)
    table = await Table.of(ann)
    await table.post(bob, "join")
    await table.enter(bob, stateful=True)
    wire = table.wires[bob]
    await table.start()
    await wire.cut()
    await table.call(ann, "React", "wave")
    await visit.wait(2)
    if await wire.open():
        visit.step("Bob sends his last call again")
        await wire.send({"type": SEQUENCE, "sequenceId": len(wire.calls)}, wire.calls[-1])
    for _ in range(4):
        await wire.send({"type": PING})
        await visit.wait(10)
    visit.note("Bob has been pinged", wire.pings > 0)
    await wire.cut()
    await visit.wait(20)
    await table.get(ann)
