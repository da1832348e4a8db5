"""`join` beside a person who does things at random, on virtual time: the judge must find nothing.

python benchmarks/beside_a_person.py [VISITS] [FIRST_SEED]
"""

import asyncio
import random
import sys
import tempfile
from collections import Counter
from contextlib import suppress

from botclients.bots import CannotStart, open_table
from botclients.rooms import Refused, RoomsApi
from botclients.signalr import CallLost
from harness.base.meter import Family
from tests.support.virtual_room import joined, on_virtual_time

STEPS = 40


async def do_something(world, person, rng):
    (me,) = person.bots

    async def rest(method, *arguments, **fields):
        await person.call(method, me.who, person.room_id, *arguments, **fields)

    async def reload():
        me.seat.go_away()
        await asyncio.sleep(rng.choice([0, 1, 8, 25]))
        me.seat.connect()

    async def set_manual(manual):
        me.manual = manual

    choices = [
        (6, lambda: rest(RoomsApi.start)),
        (3, me.press_next),
        (1, lambda: me.react("wave")),
        (4, lambda: set_manual(rng.random() < 0.3)),
        (2, reload),
        (2, lambda: world.restart(rng.choice(["kill", "stop"]), rng.choice([0, 1, 4, 12]))),
        (1, lambda: rest(RoomsApi.set_seat, rng.randrange(1, 4), rng.choice([None, "easy", "normal"]))),
        (2, lambda: rest(RoomsApi.change_room, seats=rng.randrange(2, 5))),
        (2, lambda: rest(RoomsApi.change_room, options=rng.choice(person.game.option_sets()))),
        (2, lambda: rest(RoomsApi.change_room, turn_seconds=rng.choice([0, 1, 5]))),
        (
            2,
            lambda: rest(
                RoomsApi.change_room, bots_fill=rng.random() < 0.5, bots_take_over=rng.random() < 0.5
            ),
        ),
    ]
    with suppress(Refused, CallLost):
        await rng.choices([it for _, it in choices], [weight for weight, _ in choices])[0]()
    await asyncio.sleep(rng.choice([0, 0, 0.01, 0.3, 1, 3, 3, 25]))


def visit(seed, out):
    rng = random.Random(seed)

    async def story(world):
        settings = {"seats": 4, "turn_seconds": rng.choice([0, 2]), "bots_fill": rng.random() < 0.3}
        async with open_table(world.url, 1, timeout=None, seed=seed, **settings) as person:
            for _ in range(rng.choice([0, 0, 5])):
                await do_something(world, person, rng)
            await person.until(lambda: person.all_seated)
            async with joined(world, person.code, out, rng.randrange(1, 4), seed=str(seed)) as bots:
                for _ in range(STEPS):
                    if not bots.task.done():
                        await do_something(world, person, rng)
        return bots

    return on_virtual_time(story, seed=seed)


def main(visits=200, first=0):
    totals = Counter()
    for seed in range(first, first + visits):
        with tempfile.TemporaryDirectory() as out, suppress(CannotStart):
            bots = visit(seed, out)
            alarmed = bool(bots.reasons or bots.broken)
            hands = bots.visit.sitting.findings.meter.value(Family.HANDS, "audited")
            totals.update(visits=1, hands=hands, outages=bots.said.count("are back"), false_alarms=alarmed)
            if alarmed:
                print(f"seed {seed}:\n{bots.said}")
    print(dict(totals))
    return totals["false_alarms"] > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
