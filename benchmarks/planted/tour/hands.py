"""Tours of whole hands: their records, what each seat is shown, the rules and the deals."""

import itertools
import statistics
from datetime import datetime

from planted.tour.client import GAME, Visit
from planted.tour.table import PASS, Table, play

_KING, _ACE, _TWO = 10, 11, 12
_HANDS_A_ROOM = 12
# Of the sum of 13 cards that are dealt fairly.
_MEAN, _DEVIATION = 331.5, 47.3


async def records(visit: Visit) -> None:
    ann, bob, cat, dan = await visit.players(4)
    table = await Table.with_gap(ann, bob, cat, dan, turnSeconds=5)
    await table.start()
    await visit.wait(6)
    await table.finish(beating=True)
    await table.put(1, "easy")
    await table.start()
    await table.drop(dan)
    await visit.wait(31)
    await table.finish(beating=True)
    for player in (ann, cat, dan):
        for path in (f"/stats?game={GAME}", f"/history?game={GAME}"):
            await player.get(path)
        await table.get(player, "/hands/1")
        await table.post(player, "leave")
    await table.get(ann, "/hands/2")


async def hidden(visit: Visit) -> None:
    ann, bob, cat, dan, eve = await visit.players(5)
    with visit.unnoted():
        table = await Table.with_gap(ann, bob, cat, dan, spectators=True)
        await table.admit(eve, "watch")
    await table.start()
    await bob.get(f"?game={GAME}")
    await table.call(cat, "Enter")
    await table.finish(beating=True)


async def rules(visit: Visit) -> None:
    ann, *guests = await visit.players(4)
    table = await Table.of(ann, *guests, turnSeconds=5)
    for _ in range(2):
        await table.start()
        while not table.view["over"]:
            await _try_illegal_actions(table)
            await table.move()
    await table.leave(guests[-1])
    await table.start()
    await visit.wait(6)
    await table.finish(beating=True)
    for leftovers in (True, True, False, False):
        await table.patch(options={"instantWins": [], "leftovers": leftovers})
        await table.hand()


async def _try_illegal_actions(table: Table) -> None:
    turn = table.view["turn"]
    wire, waiting = table.at(turn), table.at((turn + 1) % table.view["seats"])
    assert wire and waiting, "every seat has a player"
    hand, on_table = wire.view["hand"], wire.view["table"]
    by_rank = {card // 4: card for card in reversed(hand)}
    if by_rank.keys() >= {_KING, _ACE, _TWO}:
        await wire.call("Act", table.id, play(by_rank[_KING], by_rank[_ACE], by_rank[_TWO]))
    if wire.view["mustInclude"] is not None:
        await wire.call("Act", table.id, play(hand[-1]))
    elif on_table and (card := by_rank.get(on_table["top"] // 4, 52)) < on_table["top"]:
        await wire.call("Act", table.id, play(card))
        await waiting.call("Act", table.id, PASS)


async def dealing(visit: Visit) -> None:
    """Any other way of drawing seeds deals other cards, so this first notes what is wrong with them."""
    replays, dealt = [], []
    with visit.unnoted():
        ann, bob = await visit.players(2)
        for _ in range(3):
            table = await Table.of(ann, bob)
            for number in range(1, _HANDS_A_ROOM + 1):
                await table.start()
                dealt.append(table.view)
                await table.finish()
                replays.append(await table.get(ann, f"/hands/{number}"))
            for player in (ann, bob):
                await table.leave(player)
            await visit.restart()
    seeds = [replay["seed"] for replay in replays]
    ends = [datetime.fromisoformat(replay["finishedAt"]).timestamp() * 1000 for replay in replays]
    lead = (statistics.fmean(sum(view["hand"]) for view in dealt) - _MEAN) * len(dealt) ** 0.5 / _DEVIATION
    visit.step(f"{len(seeds)} hands are played, in three rooms and processes")
    visit.note("different seeds", len(set(seeds)))
    visit.note("every seed is small", max(seeds) < 2**24)
    visit.note(
        "seeds near the time", sum((end - seed) % 2**31 < 1000 for end, seed in zip(ends, seeds, strict=True))
    )
    visit.note(
        "seeds near the room's id",
        sum((it["seed"] - int(it["roomId"][:8], 16)) % 2**31 < 20 for it in replays),
    )
    visit.note("seeds that count up", sum(b == a + 1 for a, b in itertools.pairwise(seeds)))
    visit.note("seat 0's cards are three deviations too good", lead > 3)
    visit.note("hands under first-hand rules", sum(view["first"] for view in dealt))
    visit.note(f"the cards of seed {seeds[0]}", dealt[0]["hand"])
