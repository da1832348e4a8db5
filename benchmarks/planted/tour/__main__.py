"""`python -m planted.tour SCRATCH [FIRST]` plays every tour, and prints each thing seen as a line of JSON."""

import asyncio
import json
import sys
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path

from planted.tour import connections, families, fresh, hands, later_fresh, rooms, second_fresh
from planted.tour.client import Visit
from planted.tour.server import StandIn, VirtualTimeLoop

Tour = Callable[[Visit], Awaitable[None]]

# Each is named for the subject whose bugs it is most likely to show.
TOURS: dict[str, Tour] = {
    "identity": rooms.identity,
    "setup": rooms.setup,
    "seating": rooms.seating,
    "lobby": rooms.lobby,
    "access": rooms.access,
    "hub": connections.hub,
    "timers": connections.timers,
    "restarts": connections.restarts,
    "transport": connections.transport,
    "records": hands.records,
    "hidden": hands.hidden,
    "rules": hands.rules,
    "dealing": hands.dealing,
    **{f"fresh/{tour.__name__}": tour for tour in fresh.TOURS},
    **{f"second-fresh/{tour.__name__}": tour for tour in second_fresh.TOURS},
    **{f"later-fresh/{tour.__name__}": tour for tour in later_fresh.TOURS},
    **{f"families/{tour.__name__}": tour for tour in families.TOURS},
}


async def play(name: str, folder: Path) -> None:
    def write(*seen: object) -> None:
        print(json.dumps([name, *seen]), flush=True)

    visit = Visit(StandIn(folder), write)
    await visit.begin()
    try:
        await TOURS[name](visit)
    finally:
        await visit.end()


def main(scratch: Path, leading: str = "") -> None:
    if leading in later_fresh.SETS:
        leading = "later-fresh"
    for name in sorted(TOURS, key=lambda name: name.partition("/")[0] != leading):
        with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner:
            runner.run(play(name, Path(tempfile.mkdtemp(dir=scratch))))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
