"""One profile's place at one table, which comes back after a drop as the platform's own client does."""

import asyncio
import itertools
import math
import random
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import Any

import aiohttp
import msgspec
from msgspec import Raw

from botclients.browser.limits import Limit
from botclients.game import Action, Game
from botclients.rooms.errors import ContractMismatch
from botclients.rooms.hub import RoomsHub
from botclients.rooms.identity import Identity
from botclients.rooms.models import Room
from botclients.rooms.pushes import ClosedPush, PushDecoder, ReactionPush, RoomPush, ViewPush
from botclients.rooms.seat_events import SeatListener, SeatState, SentAction
from botclients.signalr import (
    Bounds,
    Call,
    CallLost,
    ConnectFailed,
    ConnectionEnd,
    EndReason,
    HubConnection,
    HubError,
    HubListener,
    HubSettings,
)
from botclients.tasks import start_task

RETRY_DELAYS = (0.0, 1.0, 2.0, 5.0, 10.0, 10.0, 20.0)
STRANDED_DELAY = 2.0
# A restarted server answers null to Enter until it has loaded the room.
ENTER_AGAIN_DELAY = 0.25

_NOBODY = SeatListener()
_decode_refusal = msgspec.json.Decoder(str | None).decode


def retry_delays(jitter: float, rng: random.Random) -> Iterator[float]:
    """The platform client's schedule, each delay longer by up to the share `jitter`; then a steady retry."""
    for delay in itertools.chain(RETRY_DELAYS, itertools.repeat(STRANDED_DELAY)):
        yield delay * (1 + jitter * rng.random()) if jitter else delay


@dataclass(frozen=True)
class SeatSetup:
    """What all the seats of a process share."""

    session: aiohttp.ClientSession
    hub_url: str
    game: Game
    decoder: PushDecoder
    settings: HubSettings
    jitter: float = 0.0
    patience: float = 120.0  # seconds of trying to get back before the seat closes itself
    clock: Callable[[], float] = time.monotonic
    sleep: Callable[[float], Awaitable[None]] = asyncio.sleep
    # As the platform's page, name the profile in the query, and obey a Close without `allowReconnect`.
    as_page: bool = False


class Seat(HubListener):
    """Enters a room that the profile has joined, or watches, and stays in it until `close`.

    `readmit` is awaited when Enter answers null: a watcher passes one that calls `watch` again. An exception
    from it, or from the listener while the seat connects, goes to the event loop's exception handler, and the
    seat gives up.
    """

    __slots__ = (
        *("_call", "_doubt", "_early_view", "_listener", "_readmit", "_rng", "_setup", "_task", "_views"),
        *(
            "connection",
            "entry",
            "hand",
            "room",
            "room_id",
            "sent",
            "state",
            "view",
            "who",
            "_closed",
            "_limited_until",
        ),
    )

    def __init__(
        self,
        setup: SeatSetup,
        who: Identity,
        room_id: str,
        listener: SeatListener,
        rng: random.Random,
        readmit: Callable[[], Awaitable[object]] | None = None,
    ) -> None:
        self.who = who
        self.room_id = room_id
        self.state = SeatState.CONNECTING
        self.connection: HubConnection | None = None
        self.room: Room | None = None  # as this connection last heard
        self.hand = 0
        self.view: Any = None  # the latest, on this connection
        self.sent: SentAction | None = None  # awaiting its answer
        self.entry: Call | None = None  # the Enter, while `on_entered` tells of it
        self._setup = setup
        self._listener = listener
        self._rng = rng
        self._readmit = readmit
        self._task: asyncio.Task[None] | None = None
        self._call: asyncio.Future[Raw] | None = None
        self._doubt: SentAction | None = None
        self._early_view: tuple[ViewPush, Raw] | None = None
        self._views = 0
        self._closed = False
        self._limited_until = -math.inf

    @property
    def can_act(self) -> bool:
        return self.state is SeatState.SEATED and self.sent is None and self.view is not None

    @property
    def arrival(self) -> Bounds | None:
        """When the kernel received the latest record, if the settings have a poller."""
        return None if self.connection is None else self.connection.arrival

    def connect(self) -> None:
        """Starts to connect and enter, first or when away or stranded. `on_state` tells when it is seated."""
        if self._closed:
            return
        self._stop_trying()
        if self.state is not SeatState.CONNECTING:
            self._become(SeatState.RECONNECTING)
        self._task = start_task(self._come_in(), "A seat raised while connecting", self._come_in_raised)

    def go_away(self) -> None:
        """Drops the connection without a word, as a phone that loses its network does."""
        if self._closed:
            return
        self._stop_trying()
        self._become(SeatState.AWAY)
        if self.connection is not None:
            self.connection.abandon()

    async def close(self) -> None:
        """Ends the seat for good: the listener hears no more, and `connect` and `go_away` do nothing."""
        self._closed = True
        self._stop_trying()
        self._become(SeatState.CLOSED)
        try:
            if self.connection is not None:
                await self.connection.close()
        finally:
            # The listener usually holds the seat, and the two would keep each other alive.
            self._listener, self._readmit = _NOBODY, None

    def act(self, action: Action) -> SentAction:
        """Sends an action chosen on `view`. It ends in `on_answer` or in `on_doubt`."""
        if not self.can_act or self.connection is None:
            raise RuntimeError("the seat cannot act now: ask can_act first")
        if self._doubt is not None:  # its call threw, and no view has come since
            self._settle_doubt(self._doubt)
        sent = self.sent = SentAction(action, self.hand, self.view, self._setup.clock())
        sent.call = self.connection.start_call("Act", self.room_id, action)
        self._call = sent.call.future
        return sent

    async def _come_in(self) -> None:
        setup = self._setup
        give_up_at = setup.clock() + setup.patience
        for attempt, delay in enumerate(retry_delays(setup.jitter, self._rng)):
            if attempt == len(RETRY_DELAYS):
                self._become(SeatState.STRANDED)
            await setup.sleep(max(delay, self._limited_until - setup.clock()))
            if await self._try_once(give_up_at):
                self._task = None
                self._become(SeatState.SEATED)
                return
            if self.connection is not None:
                self.connection.abandon()
            if setup.clock() >= give_up_at:
                self._become(SeatState.CLOSED)
                return

    def _come_in_raised(self, task: asyncio.Task[None]) -> None:
        if self._task is task:
            self._task = None
            if self.connection is not None:
                self.connection.abandon()
            self._become(SeatState.CLOSED)

    async def _try_once(self, give_up_at: float) -> bool:
        setup = self._setup
        began = setup.clock()
        self.room = self.view = self._early_view = self.connection = None
        url, headers = setup.hub_url, self.who.headers
        if setup.as_page:
            url, headers = f"{url}?{self.who.hub_query}", {"Cookie": self.who.device.cookie}
        self._listener.on_connecting()
        try:
            connection = self.connection = await HubConnection.open(
                setup.session,
                url,
                headers=headers,
                listener=self,
                settings=setup.settings,
                cookies=self.who.cookies,
            )
            self._listener.on_connected(connection.connection_id, setup.clock() - began)
            while not await self._enter(connection) and setup.clock() < give_up_at:
                await setup.sleep(ENTER_AGAIN_DELAY)
                self._listener.on_entering_again()
        except (ConnectFailed, HubError, ContractMismatch) as error:
            self._heed(error.limit if isinstance(error, ConnectFailed) else None)
            self._listener.on_trouble(error)
            return False
        except CallLost:
            return False
        return self.room is not None and connection.connected

    def _heed(self, limit: Limit | None) -> None:
        if limit is not None:
            self._limited_until = self._setup.clock() + limit.retry_after

    async def _enter(self, connection: HubConnection) -> bool:
        began, views_before = self._setup.clock(), self._views
        hub = RoomsHub(connection)
        room = await hub.enter(self.room_id)
        if room is None:
            self._listener.on_not_let_in()
            if self._readmit is not None:
                await self._readmit()
            return False
        seconds = self._setup.clock() - began
        if self.room is None:  # else a push is at least as new as this answer
            self._take_room(room, Raw(b"{}"))
        got_view = self._views > views_before
        self.entry = hub.last_call
        self._listener.on_entered(room, seconds, got_view)
        self.entry = None
        return got_view or not room.hand

    def _become(self, state: SeatState) -> None:
        before, self.state = self.state, state
        if state is not before:
            self._listener.on_state(state, before)

    def _stop_trying(self) -> None:
        if self._task is not None:
            self._task.cancel()
            self._task = None

    def on_push(self, target: str, arguments: Raw) -> None:
        try:
            push = self._setup.decoder.decode(target, arguments)
        except ContractMismatch as error:
            self._listener.on_trouble(error)
            return
        if isinstance(push, ViewPush):
            if push.room_id != self.room_id:
                self._foreign(target, push.room_id)
            elif self.room is None:  # a view has no hand number, so it waits for the room
                self._early_view = (push, arguments)
            else:
                self._take_view(self.room.hand, push, arguments)
        elif isinstance(push, RoomPush):
            if push.room.id != self.room_id:
                self._foreign(target, push.room.id)
            else:
                self._take_room(push.room, arguments)
        else:
            self._listener.on_other_push(target, arguments)
            if isinstance(push, ReactionPush | ClosedPush):
                self._listener.on_notice(push)

    def _foreign(self, target: str, room_id: str) -> None:
        problem = f"is about room {room_id[:64]}, which this connection never entered"
        self._listener.on_trouble(ContractMismatch(target, "$[0]", problem))

    def _take_room(self, room: Room, raw: Raw) -> None:
        self.room = room
        self._listener.on_room(room, raw)
        if self._early_view is not None:
            early, self._early_view = self._early_view, None
            self._take_view(room.hand, *early)

    def _take_view(self, hand: int, push: ViewPush, raw: Raw) -> None:
        self.hand, self.view = hand, push.view
        self._views += 1
        if self._doubt is not None:
            self._settle_doubt(self._doubt)
        self._listener.on_view(hand, push, raw)

    def _settle_doubt(self, doubt: SentAction) -> None:
        self._doubt, same_hand = None, self.hand == doubt.hand
        applied = self._setup.game.took_effect(doubt.view, doubt.action, self.view) if same_hand else None
        self._listener.on_settled(doubt, applied)

    def on_completion(self, target: str, result: Raw | None, error: str | None) -> None:
        if target != "Act":
            if result is not None:
                self._listener.on_result(target, result)
            return
        if self.sent is None:
            return
        if error is None:
            try:
                refusal = None if result is None else _decode_refusal(result)
            except (msgspec.DecodeError, UnicodeDecodeError) as mismatch:
                self._listener.on_trouble(ContractMismatch(target, "$", str(mismatch)))
            else:
                sent, self.sent, self._call = self.sent, None, None
                self._listener.on_answer(sent, refusal)
                return
        self._fall_into_doubt()

    def _fall_into_doubt(self) -> None:
        if self.sent is not None and self._call is not None:
            self._call.add_done_callback(self._report_hub_error)
            self._doubt, self.sent, self._call = self.sent, None, None
            self._listener.on_doubt(self._doubt)

    def _report_hub_error(self, call: asyncio.Future[Raw]) -> None:
        if not call.cancelled() and isinstance(error := call.exception(), HubError):
            self._listener.on_trouble(error)

    def on_stray_completion(self, invocation_id: str) -> None:
        self._listener.on_stray_completion()

    def on_socket_lost(self, by_us: bool) -> None:
        self._listener.on_socket_lost(by_us)
        if self.state is SeatState.SEATED:
            self._become(SeatState.RESUMING)

    def on_resumed(self, seconds: float) -> None:
        self._listener.on_resumed(seconds)
        if self.state is SeatState.RESUMING:
            self._become(SeatState.SEATED)

    def on_ended(self, end: ConnectionEnd) -> None:
        self._heed(end.limit)
        self._listener.on_ended(end)
        if self._setup.as_page and end.reason is EndReason.SERVER_CLOSED and not end.allow_reconnect:
            self._stop_trying()
            self._become(SeatState.STRANDED)
        elif self.state in (SeatState.SEATED, SeatState.RESUMING):
            self.connect()
        self._fall_into_doubt()
