"""Short tours of the situations that the third and fourth fresh sets need."""

import itertools
from collections.abc import Sequence

from planted.tour.client import ACK, GAME, PING, SEQUENCE, Player, Visit, Wire
from planted.tour.fresh import won_at_the_deal
from planted.tour.table import Table, play

SETS = ("third-fresh", "fourth-fresh")

_HANDS = 4
_MANY = 21
_MOST_DEALS = 400
_TWO = 12


async def seeds(visit: Visit) -> None:
    """Any other way of drawing seeds deals other cards, so this first notes what is wrong with them."""
    with visit.unnoted():
        ann, bob = await visit.players(2)
        table = await Table.of(ann, bob)
        for _ in range(_HANDS):
            await table.hand()
        replays = [await table.get(ann, f"/hands/{number + 1}") for number in range(_HANDS)]
    visit.step(f"{_HANDS} hands are played")
    visit.note("the replays' hands", [replay["hand"] for replay in replays])
    steps = {(b["seed"] - a["seed"]) % 2**31 for a, b in itertools.pairwise(replays)}
    visit.note("different steps between seeds", len(steps))


async def profiles(visit: Visit) -> None:
    ann, bob = await visit.players(2)
    for name in ("Admin", "Kim", "Lan", "Mai", "Nam"):
        await Player(visit, name, ann.cookie).register()
    await ann.register()
    tables = [await Table.of(ann, bob) for _ in range(2)]
    await bob.rest("DELETE", f"/api/devices/profiles/{bob.id}")
    await tables[0].call(bob, "Enter")


async def setups(visit: Visit) -> None:
    ann, bob, cat = await visit.players(3)
    await (await cat.connect()).call("WatchLobby", GAME)
    table = await Table.of(ann, bob, seats=2, spectators=True)
    await bob.rest("PATCH", f"/api/rooms/{table.id}", {"seats": 3})
    await table.patch(options={"instantWins": [], "points": "places", "other": True})
    await table.patch(turnSeconds=121)
    await table.patch(seats=4, turnSeconds=10, locked=True)
    await cat.get(f"?game={GAME}")
    await table.patch(isPublic=False, locked=False)
    await ann.get(f"?game={GAME}")
    await table.post(cat, "watch")
    await table.get(cat)
    await table.admit(cat)
    await table.hand()


async def seats(visit: Visit) -> None:
    ann, bob, cat, dan = await visit.players(4)
    table = await Table.of(ann, bob, cat)
    await table.start()
    await dan.get(f"?game={GAME}")
    await table.admit(dan)
    await table.leave(ann)
    await table.finish()
    table.host = bob
    await table.put(0, None)
    await table.hand()
    await table.leave(dan)
    await table.patch(botsFill=True)
    await table.start()
    for player in (cat, bob):
        await table.leave(player)
    await table.get(ann)


async def lists(visit: Visit) -> None:
    with visit.unnoted():
        for number in range(_MANY):
            await (await visit.player(f"Host {number}")).create()
        ann, bob = await visit.players(2)
        table = await Table.of(ann, bob)
        for _ in range(_MANY):
            await table.hand()
    for path in ("", "/stats", "/history"):
        await ann.get(f"{path}?game={GAME}")
    for player in (bob, ann):
        await table.leave(player)
    await ann.get(f"/history?game={GAME}")


async def pushes(visit: Visit) -> None:
    ann, bob, cat, dan = await visit.players(4)
    table, other = await Table.of(ann, bob, turnSeconds=5), await Table.of(cat, dan)
    await table.call(ann, "React", "wave")
    await other.start()
    await table.start()
    await visit.wait(6)
    await table.finish()
    await table.call(ann, "Next")
    await visit.wait(26)


async def absence(visit: Visit) -> None:
    ann, bob = await visit.players(2)
    table = await Table.of(ann, bob, turnSeconds=20)
    await table.start()
    for _ in range(2):
        await table.drop(bob)
        await visit.wait(21)
        await table.enter(bob)
    await table.drop(bob)
    await visit.wait(31)
    while table.at(table.view["turn"]):
        await table.move()
    await table.enter(bob)
    await visit.wait(21)


async def restarts(visit: Visit) -> None:
    ann, bob, cat = await visit.players(3)
    table = await Table.of(ann, bob)
    await visit.restart()
    await table.get(ann)
    await table.enter(ann, bob)
    await table.hand()
    await table.start()
    await visit.restart()
    await table.get(ann)
    await table.post(cat, "join")
    await visit.restart()
    await table.get(ann)


class _Browser(Player):
    @property
    def headers(self) -> dict[str, str]:
        return {"Cookie": self.cookie}


async def transport(visit: Visit) -> None:
    (ann,) = await visit.players(1)
    table = await Table.of(ann)
    await table.drop(ann)
    query = f"deviceProfile={ann.id}&terms={ann.terms}"
    path = f"/api/rooms/hub/negotiate?negotiateVersion=1&useStatefulReconnect=true&{query}"
    browser = _Browser(visit, ann.name, ann.cookie)
    with visit.unnoted():
        token = (await browser.rest("POST", path))["connectionToken"]
    visit.wires.append(wire := Wire(browser, f"{token}&{query}"))
    await wire.open()
    await wire.send({"protocol": "json", "version": 2})
    for _ in range(3 * _MANY):
        await wire.call("Enter", table.id)
        await wire.send({"type": ACK, "sequenceId": 2 * len(wire.calls)})
    await wire.send({"type": PING})
    await wire.cut()
    await wire.open()
    await wire.send({"type": SEQUENCE, "sequenceId": len(wire.calls) + 1})
    await wire.call("Enter", table.id)


async def plays(visit: Visit) -> None:
    ann, bob = await visit.players(2)
    for _ in range(_MOST_DEALS):
        table = await Table.of(ann, bob, options={"instantWins": [], "firstLeadThree": False})
        await table.start()
        leader, follower = (table.at((table.view["turn"] + step) % 2) for step in range(2))
        assert leader and follower, "every seat has a player"
        await leader.call("Act", table.id, play(*leader.view["hand"][:1] * 2))
        leads, answers = _runs(leader.view["hand"], 3), _runs(follower.view["hand"], 4)
        if leads and answers and answers[-1][-1] > leads[0][-1]:
            await leader.call("Act", table.id, play(*leads[0]))
            await follower.call("Act", table.id, play(*answers[-1]))
            return
        for player in (bob, ann):
            await table.leave(player)
    raise RuntimeError("no deal has the cards that the tour needs")


def _runs(hand: Sequence[int], length: int) -> list[list[int]]:
    by_rank = {card // 4: card for card in hand}
    rows = (range(low, low + length) for low in range(_TWO - length + 1))
    return [[by_rank[rank] for rank in row] for row in rows if by_rank.keys() >= set(row)]


async def deals(visit: Visit) -> None:
    ann, bob = await visit.players(2)
    for _ in range(_MANY):
        with visit.unnoted():
            table = await Table.of(ann, bob)
            await table.start()
            view = table.view
            for player in (bob, ann):
                await table.leave(player)
        visit.step("a room deals its first hand")
        visit.note("Ann's view", view)


async def series(visit: Visit) -> None:
    (ann,) = await visit.players(1)
    table = await won_at_the_deal(visit, ann)
    await table.enter(ann)
    await table.start()


TOURS = (seeds, profiles, setups, seats, pushes, absence, restarts, transport, plays, deals, series, lists)
