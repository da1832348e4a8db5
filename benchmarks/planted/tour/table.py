"""A room with some of a tour's players in it, who play single cards."""

from typing import Any

from planted.tour.client import Player, Wire

PASS = {"type": "pass"}
_MOST_STEPS = 400


def play(*cards: int) -> dict[str, object]:
    return {"type": "play", "cards": cards}


class Table:
    def __init__(self, host: Player, room: dict[str, Any]) -> None:
        self.id, self.code = room["id"], room["code"]
        self.host = host
        self.wires: dict[Player, Wire] = {}
        self._visit = host.visit

    @classmethod
    async def of(cls, host: Player, *guests: Player, **setup: object) -> "Table":
        """Everyone joins and enters. Unless the setup says otherwise, no bot fills a seat."""
        table = cls(host, await host.create(**{"botsFill": False, **setup}))
        await table.enter(host)
        for guest in guests:
            await table.admit(guest)
        return table

    @classmethod
    async def with_gap(cls, host: Player, leaver: Player, *guests: Player, **setup: object) -> "Table":
        """Seat 1 is empty, so that game seats and room seats differ."""
        table = await cls.of(host, leaver, *guests, **setup)
        await table.leave(leaver)
        return table

    async def post(self, player: Player, verb: str) -> Any:
        return await player.rest("POST", f"/api/rooms/{self.id}/{verb}")

    async def get(self, player: Player, path: str = "") -> Any:
        return await player.get(f"/{self.id}{path}")

    async def patch(self, **changes: object) -> None:
        await self.host.rest("PATCH", f"/api/rooms/{self.id}", changes)

    async def put(self, seat: int, bot: str | None, by: Player | None = None) -> None:
        await (by or self.host).rest("PUT", f"/api/rooms/{self.id}/seats/{seat}", {"bot": bot})

    async def start(self) -> None:
        await self.post(self.host, "start")

    async def call(self, player: Player, target: str, *arguments: object) -> Any:
        return await self.wires[player].call(target, self.id, *arguments)

    async def enter(self, *players: Player, stateful: bool = False) -> None:
        for player in players:
            self.wires[player] = await player.connect(stateful=stateful)
            await self.call(player, "Enter")

    async def admit(self, player: Player, verb: str = "join") -> None:
        await self.post(player, verb)
        await self.enter(player)

    async def leave(self, player: Player) -> None:
        await self.post(player, "leave")
        await self.drop(player)

    async def drop(self, *players: Player) -> None:
        for player in players:
            await self.wires.pop(player).cut()

    @property
    def view(self) -> dict[str, Any]:
        """The view of the player who has been at the table for longest."""
        return next(iter(self.wires.values())).view

    def at(self, seat: int) -> Wire | None:
        return next((wire for wire in self.wires.values() if wire.view.get("seat") == seat), None)

    async def move(self, times: int = 1, *, beating: bool = True) -> None:
        """Plays the lowest card that will do, or else passes. On another's turn, it waits."""
        for _ in range(times):
            if (wire := self.at(self.view["turn"])) is None:
                await self._visit.wait(1.5)
                continue
            hand, table = wire.view["hand"], wire.view["table"]
            if table is not None:
                hand = [
                    card for card in hand if beating and table["kind"] == "single" and card > table["top"]
                ]
            await wire.call("Act", self.id, play(hand[0]) if hand else PASS)

    async def finish(self, *, beating: bool = False) -> None:
        for _ in range(_MOST_STEPS):
            if self.view["over"]:
                return
            await self.move(beating=beating)
        raise RuntimeError("the hand does not end")

    async def hand(self, *, beating: bool = False) -> None:
        await self.start()
        await self.finish(beating=beating)
