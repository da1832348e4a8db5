"""One profile at a table. It plays by itself, unless it is `manual`."""

import asyncio
from collections.abc import Awaitable, Callable, Generator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
from msgspec import Raw

from botclients.bots.errors import ActionInDoubt, StrategyFailed, TableEnded
from botclients.game import Action, deliberate
from botclients.rooms import (
    ClosedPush,
    ContractMismatch,
    Identity,
    ReactionPush,
    Room,
    RoomsHub,
    Seat,
    SeatListener,
    SeatState,
    SentAction,
    ViewPush,
)
from botclients.signalr import ConnectionEnd
from botclients.text import QUOTE_LIMIT, printable
from botclients.user_code import MISTAKES, describe_mistake

if TYPE_CHECKING:
    from botclients.bots.table import Table

T = TypeVar("T")
# A server that refuses a legal action, or throws on it, is asked again, but not in a tight loop.
AFTER_REFUSAL_S = 0.2


class Bot(SeatListener):
    """A `Table` makes these. `strategy`, `think` and `manual` begin as the table's, and can be set."""

    def __init__(self, table: "Table", who: Identity) -> None:
        self.table = table
        self.who = who
        self.strategy = table.strategy
        self.think = table.think
        self.view: Any = None  # the latest
        self.entries = 0  # how often it has entered the room, each time on a new connection
        self.gone = False  # it has left, or has been removed
        self.seat = Seat(table.setup, who, table.room_id, self, table.rng, table.look_for_lost_seats)
        self._manual = table.manual
        self._answer: tuple[SentAction, str | None] | None = None
        self._passed_over: Any = None  # the last view that was played from, or declined
        self._playing = table.spawn(self._play_by_itself())

    def __repr__(self) -> str:
        return f"<Bot {self.who.name!r}, {self.seat.state}>"

    @property
    def manual(self) -> bool:
        return self._manual

    @manual.setter
    def manual(self, manual: bool) -> None:
        self._manual = manual
        self.table.changed()

    @property
    def seated(self) -> bool:
        return self.seat.state is SeatState.SEATED

    @property
    def on_turn(self) -> bool:
        """Whether it can act now, on a view that is as new as any other bot's."""
        hand, view = self.table.hand, self.view
        if hand is None or not self._can_act() or (self.seat.hand, view.moves) != (hand.number, hand.moves):
            return False
        return bool(view.turn == view.seat and not view.over)

    async def act(self, action: Action) -> str | None:
        """Sends an action, legal or not. Returns None if it was accepted, and else the refusal code."""
        await self._until(self._can_act, "a view to act on")
        sent = self._send(msgspec.json.decode(msgspec.json.encode(action)))
        await self._until(lambda: self.seat.sent is not sent, "the answer to Act")
        if self._answer is None or self._answer[0] is not sent:
            raise ActionInDoubt(f"{self.who.name} got no answer to {action!r:.200}")
        return self._answer[1]

    async def choose(self) -> Action | None:
        """What its strategy would do on the latest view. None declines to act out of turn."""
        view, strategy = self.view, self.strategy
        try:
            choice = strategy(view, self.table.rng)
            action = await deliberate(choice) if isinstance(choice, Generator) else choice
            plain: Action | None = msgspec.json.decode(msgspec.json.encode(action))
            if plain is not None and (code := self.table.game.refusal(view, plain)):
                raise ValueError(f"it chose {action!r:.200}, which the rules refuse with {code}")
        except MISTAKES as error:
            raise StrategyFailed(f"the strategy failed: {describe_mistake(error, strategy)}") from error
        return plain

    async def press_next(self) -> str | None:
        """Says that it is ready for the next hand. Returns None, or the refusal code."""
        return await self.call(RoomsHub.next)

    async def react(self, name: str) -> None:
        await self.call(RoomsHub.react, name)

    async def leave(self) -> None:
        """Gives up its seat. During a hand a server bot plays it to the end."""
        await self.table.dismiss(self)

    def stop(self) -> None:
        """It plays no further action."""
        self._playing.cancel()

    def detach(self) -> None:
        """The table hears no more of it. The caller closes its seat."""
        self.gone = True
        self.stop()

    async def _until(self, condition: Callable[[], object], what: str) -> None:
        await self.table.until(lambda: self.gone or condition(), what)
        if self.gone:
            raise TableEnded(f"{self.who.name} is no longer at the table")

    async def call(self, method: Callable[..., Awaitable[T]], *arguments: object) -> T:
        """Calls a method of `RoomsHub` once, with the room's id as its first argument."""
        await self._until(lambda: self.seated, "the return of a bot")
        return await self._call_hub(method, self.table.room_id, *arguments)

    async def _call_hub(self, method: Callable[..., Awaitable[T]], *arguments: object) -> T:
        assert self.seat.connection is not None
        return await method(RoomsHub(self.seat.connection), *arguments)

    def _send(self, action: Action) -> SentAction:
        return self.seat.act(action)

    def _can_act(self) -> bool:
        return self.seat.can_act and self.view is self.seat.view

    def _has_a_choice(self) -> bool:
        fresh = not self._manual and self._can_act() and self.view is not self._passed_over
        return fresh and self.view.seat is not None and self.table.game.may_act(self.view)

    async def _play_by_itself(self) -> None:
        while True:
            await self.table.until(self._has_a_choice, seconds=None)
            view = self.view
            await self.pause()
            if self.view is not view or not self._has_a_choice():
                continue
            action = await self.choose()
            if self.view is view and self._has_a_choice():
                self._passed_over = view
                if action is not None:
                    await self._play(view, action)

    async def pause(self) -> None:
        """Takes its thinking time."""
        await asyncio.sleep(self.table.rng.uniform(*self.think))

    async def _play(self, view: Any, action: Action) -> None:
        with suppress(ActionInDoubt, TimeoutError):
            if (code := await self.act(action)) is None:
                return
            if self.view is view:
                words = f"a legal action was refused with {printable(code, QUOTE_LIMIT)}: {action}"
                self.table.meet_trouble(TableEnded(words))
        # Views come before an answer, so an unchanged view shows that the action was not played.
        if self.view is view:
            await asyncio.sleep(AFTER_REFUSAL_S)
            self._passed_over = None

    def on_state(self, state: SeatState, before: SeatState) -> None:
        if state is SeatState.SEATED and before is not SeatState.RESUMING:
            self.entries += 1
        elif state is SeatState.CLOSED and not self.gone:
            self.table.fail(TableEnded(f"{self.who.name} could not get into the room"))
        self.table.changed()

    def on_room(self, room: Room, raw: Raw) -> None:
        if not self.gone:
            self.table.take_room(room, self)

    def on_view(self, hand: int, push: ViewPush, raw: Raw) -> None:
        self.view = push.view
        if not self.gone:
            self.table.take_view(hand, push)

    def on_notice(self, push: ReactionPush | ClosedPush) -> None:
        if isinstance(push, ClosedPush) and not self.gone:
            self.table.fail(TableEnded(f"the server closed the room: {printable(push.reason, QUOTE_LIMIT)}"))

    def on_answer(self, sent: SentAction, refusal: str | None) -> None:
        self._answer = (sent, refusal)
        self.table.changed()

    def on_doubt(self, sent: SentAction) -> None:
        self.table.changed()

    def on_not_let_in(self) -> None:
        self.table.meet_trouble(TableEnded("Enter answered null to a player who is in the room"))

    def on_ended(self, end: ConnectionEnd) -> None:
        if not self.gone:
            self.table.meet_trouble(TableEnded(f"the connection ended: {end.detail}"))

    def on_trouble(self, error: Exception) -> None:
        if isinstance(error, ContractMismatch):
            self.table.fail(error)
        else:
            self.table.meet_trouble(error)
