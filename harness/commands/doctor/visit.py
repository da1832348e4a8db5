"""Two bots' visit to the server. Each method is a step, and builds on those before it."""

import asyncio
from contextlib import suppress
from pathlib import Path

import msgspec

from botclients.bots import Bot, DealtHand
from botclients.game import Game, knows_rules
from botclients.rooms import (
    ContractMismatch,
    Identity,
    PushDecoder,
    Refused,
    Room,
    RoomsApi,
    RoomsError,
    RoomsHub,
    SeatSetup,
)
from botclients.rooms.decoding import decode
from botclients.rooms.http import Exchange
from botclients.signalr import HubConnection, HubSettings
from botclients.text import QUOTE_LIMIT, printable
from harness.base.errors import CannotStart
from harness.commands.doctor.cut import CUTS, cut_calls
from harness.commands.doctor.faults import Fault, OutOfReach, require
from harness.commands.doctor.steps import Found
from harness.commands.doctor.table import StrictTable, private_table
from harness.identities import IdentityPool
from harness.target.probe import probe

# A hand that is won on the deal shows nothing of Act, so another is dealt.
_MOST_DEALS = 5


class _Listed(msgspec.Struct):
    id: str


class Visit:
    _host: Identity
    guest: Identity
    _room: Room
    _table: StrictTable
    _hand: DealtHand

    def __init__(
        self, api: RoomsApi, pool: IdentityPool, game: Game, settings: HubSettings, ca_file: Path | None
    ) -> None:
        self._api, self._pool, self._game, self._settings, self._ca_file = api, pool, game, settings, ca_file
        self.seats = SeatSetup(api.session, api.hub_url, game, PushDecoder(game.view_type), settings)

    async def health(self) -> Found:
        try:
            await self._api.health()
            config = await self._api.config()
        except RoomsError as error:
            if error.limit is not None or (isinstance(error, ContractMismatch) and error.path != "$"):
                raise
            raise OutOfReach(await self._why_out_of_reach(error)) from None
        kind = "a server" if config.stand_in is None else "a stand-in"
        proof = "on" if config.proof_of_work else "off"
        return Found(
            f"{kind} of version {printable(str(config.api_version), QUOTE_LIMIT)}, with proof of work {proof}"
        )

    async def _why_out_of_reach(self, error: RoomsError) -> str:
        try:
            await asyncio.to_thread(probe, self._api.base_url, self._ca_file, self._settings.call_timeout)
        except CannotStart as cause:
            return str(cause)
        return str(error)

    async def identity(self) -> Found:
        pool = self._pool
        await pool.prepare(2)
        self._host, self.guest = await pool.take(), await pool.take()
        await self._api.my_rooms(self._host)
        return Found(f"two bots are signed in (profiles: {pool.made} new, {pool.reused} from the cache)")

    async def room(self, same_rules: bool) -> Found:
        api, game = self._api, self._game
        created = await api.create_room(self._host, game.id, private_table(game.seat_counts[0]))
        await api.join(self.guest, created.id)
        room = self._room = await api.get_room(self._host, created.id)
        seats = [room.seat_of(who.profile_id) for who in (self._host, self.guest)]
        require(seats == [0, 1], f"the host and the guest have the seats {seats}, not 0 and 1")
        listed = await api.list_rooms(self.guest, game.id)
        require(any(it.id == room.id for it in listed), "the lobby does not show a player's own room")
        version = printable(room.game_version, QUOTE_LIMIT)
        found = f"a private room was opened and joined; {game.id} is at version {version}"
        if same_rules or knows_rules(game, room.game_version):
            return Found(found)
        known = ", ".join(game.versions)
        return Found(
            found,
            f"The referee knows {known}, so a disagreement on the rules will only make a run inconclusive. "
            "If the rules are the same, give runs --same-rules.",
        )

    def _new_table(self) -> StrictTable:
        return StrictTable(self._api, self.seats, self._room)

    async def hub(self) -> Found:
        async with self._new_table() as table:
            host = await table.enter(self._host)
            await table.until(lambda: host.rooms_pushed, "the Room push that follows Enter")
        return Found("a WebSocket was negotiated, Enter answered and the room was pushed")

    async def resume(self) -> Found:
        async with self._new_table() as table:
            host = await table.enter(self._host)
            connection, pushed = _connection_of(host), host.rooms_pushed
            require(connection.stateful, "negotiate does not offer stateful reconnect")
            connection.suspend()
            connection.drop_socket()
            await table.enter(self.guest)
            connection.wake()
            seconds = await table.until(lambda: host.resumed_in_s, "the resume")
            await table.until(
                lambda: host.rooms_pushed > pushed, "the push that was sent while the socket was down"
            )
            require(await RoomsHub(connection).enter(self._room.id), "Enter answered null after the resume")
        return Found(f"a dropped socket was back in {seconds * 1000:.0f} ms with what it had missed")

    async def cut(self) -> Found:
        async with self._new_table() as table:
            await cut_calls(_connection_of(await table.enter(self._host)), self._room.id)
        return Found(f"{CUTS} calls had their socket cut in flight, and each was answered after the resume")

    async def hand(self) -> Found:
        async with self._new_table() as self._table:
            await self._table.connect([self._host, self.guest])
            for _ in range(_MOST_DEALS):
                hand = self._hand = await self._table.play_hand()
                self._table.check_last_views(hand)
                if hand.moves:
                    return Found(f"{hand.moves} actions were played, and our referee agrees with all")
        raise Fault(f"{_MOST_DEALS} hands in a row were over as they were dealt")

    async def replay(self) -> Found:
        api, game, room_id, hand = self._api, self._game, self._room.id, self._hand
        self._table.check_replay(await api.replay(self._host, room_id, hand.number), hand)
        history = await api.history(self._host, game.id)
        require(
            any((it.room_id, it.hand) == (room_id, hand.number) for it in history),
            "the player's history lacks the hand",
        )
        stats = await api.stats(self._host, game.id)
        require(stats.all_time.hands, "the player's statistics count no hand")
        return Found("it follows from its seed and matches the hand; history and statistics have it")

    async def leave(self) -> Found:
        left = set()
        for who in (self.guest, self._host):
            for room_id in await self._rooms_of(who):
                with suppress(Refused):  # whether it worked is asked next
                    await self._api.leave(who, room_id)
                left.add(room_id)
            require(not await self._rooms_of(who), "a bot is still seated after leaving")
        return Found("the bots have left the room" if left else "the bots sit in no room")

    async def _rooms_of(self, who: Identity) -> list[str]:
        """Reads only the ids, so that a room can be left even if its other fields break the contract."""
        url, exchange = (
            f"{self._api.base_url}/api/rooms/mine",
            Exchange("my_rooms", self._settings.call_timeout),
        )
        body = await exchange.run(self._api.session, "GET", url, who.headers, who.cookies)
        return [room.id for room in decode("my_rooms", msgspec.json.Decoder(list[_Listed]), body)]


def _connection_of(bot: Bot) -> HubConnection:
    assert bot.seat.connection is not None
    return bot.seat.connection
