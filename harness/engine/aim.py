"""An engine's part in aiming a deploy: it hurries tables to their last actions, and holds those back."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

from harness.behaviours.context import Hand

# A whole hand takes about 2 s at this pace, and thirty such tables leave an engine some time to spare.
HURRIED_THINK_S = (0.02, 0.05)


class HurriedPlayer(Protocol):
    def hurry(self) -> None: ...


class HurriedTable(Protocol):
    hand: Hand | None
    think: tuple[float, float]

    @property
    def hand_is_live(self) -> bool: ...
    @property
    def players(self) -> Sequence[HurriedPlayer]: ...


class HeldAction(NamedTuple):
    is_current: Callable[[], bool]  # The turn timer may play in its place while it is held.
    send: Callable[[], None]


class Aiming:
    def __init__(self) -> None:
        self._wanted = 0
        self._held: list[HeldAction] = []
        self._usual_think: dict[HurriedTable, tuple[float, float]] = {}
        self._all_sent = asyncio.Event()
        self._all_sent.set()

    @property
    def gathering(self) -> bool:
        return self._wanted > 0

    def begin(self, wanted: int, tables: Iterable[HurriedTable]) -> None:
        """Hurries the `wanted` tables whose hands are furthest on."""
        self._wanted = wanted
        ranked = sorted(tables, key=lambda it: -it.hand.moves if it.hand and it.hand_is_live else 1)
        for table in ranked[:wanted]:
            low, high = self._usual_think[table] = table.think
            table.think = (min(low, HURRIED_THINK_S[0]), min(high, HURRIED_THINK_S[1]))
            for player in list(table.players):
                player.hurry()

    def hold(self, action: HeldAction) -> bool:
        """Returns False if enough are held already."""
        if len(self._held) >= self._wanted:
            return False
        self._held.append(action)
        return True

    def stop_gathering(self) -> int:
        """Gives the tables their own pace back, and returns how many actions are left to release."""
        for table, think in self._usual_think.items():
            table.think = think
        held, self._held, self._wanted, self._usual_think = self._held, [], 0, {}
        for action in held:
            if action.is_current():
                self._held.append(action)
            else:
                action.send()  # This sends nothing, and lets its player choose again.
        return len(self._held)

    def release(self, after_s: Sequence[float] = ()) -> None:
        """Sends each action after its own delay, and at once if it has none."""
        held, self._held, loop = self._held, [], asyncio.get_running_loop()
        for action, seconds in zip(held, after_s, strict=False):
            loop.call_later(seconds, action.send)
        for action in held[len(after_s) :]:
            action.send()
        if after_s:
            self._all_sent.clear()
            loop.call_later(max(after_s), self._all_sent.set)

    async def wait_until_sent(self) -> None:
        """The calls that follow a hand's end would make the actions that are still to go queue and bunch."""
        await self._all_sent.wait()
