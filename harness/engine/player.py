"""A bot in a seat: thinks, acts, and records what became of each action."""

import asyncio
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

from msgspec import Raw

from botclients.game import Action, Deliberation, Strategy, deliberate
from botclients.rooms import Identity, SeatState, SentAction, Stats, ViewPush
from botclients.signalr import ConnectionEnd, EndReason
from harness.base.meter import Family
from harness.checks.actions import note_answer, note_doubt, note_sent
from harness.checks.record import Attempt
from harness.engine.presence import Presence
from harness.formats.messages import Holding

if TYPE_CHECKING:
    from harness.engine.table import Table

# A server that refuses a legal action is asked again, but not in a tight loop.
AFTER_REFUSAL_S = 0.2
_SETTLED = {True: "applied", False: "not_applied", None: "unknown"}


class Player(Presence):
    __slots__ = ("_considered", "_thinking", "held", "reacted_at", "since_hand", "stats", "strategy")

    def __init__(self, table: "Table", who: Identity, strategy: Strategy) -> None:
        self.strategy = strategy
        self.held = False  # a behaviour has the phone
        self.stats: Stats | None = None  # what the profile's statistics must be, once known
        self.reacted_at = 0.0
        self.since_hand = table.record.position[0] + 1
        self._considered: Any = None  # the last view that was acted on, or passed over
        self._thinking: asyncio.TimerHandle | asyncio.Task[None] | None = None
        super().__init__(table, who)
        table.players.append(self)

    async def close(self) -> None:
        self.stop_thinking()
        if self in self.table.players:
            self.table.players.remove(self)
        await super().close()

    def stop_thinking(self) -> None:
        if self._thinking is not None:
            self._thinking.cancel()
            self._thinking = None

    def stop_waiting(self) -> None:
        if not isinstance(self._thinking, asyncio.Task):
            self.stop_thinking()

    def _free_to_act(self) -> bool:
        seat, table = self.seat, self.table
        return (
            seat.view is not self._considered
            and seat.can_act
            and self.shared.game.may_act(seat.view)
            and not (self.held or table.paused or table.leaving)
            and seat.hand in table.record.hands
        )

    def consider(self) -> None:
        """Starts to think, if there is something to decide."""
        if self._thinking is not None or not self._free_to_act():
            return
        if seconds := self.table.thinking_time():
            self._wait(seconds)
        else:
            self._take_turn()

    def _wait(self, seconds: float) -> None:
        self._thinking = asyncio.get_running_loop().call_later(seconds, self._wake)

    def _wake(self) -> None:
        self._thinking = None
        if self._free_to_act():
            self._take_turn()

    def _take_turn(self) -> None:
        view = self.seat.view
        if view.turn != view.seat or not self.table.conduct.takes_turn(self):
            self.act_now()

    def act_now(self) -> None:
        """Chooses an action on the latest view, and sends it as soon as it is chosen."""
        view = self._considered = self.seat.view
        choice = self.strategy(view, self.table.play_rng)
        if isinstance(choice, Generator):
            self._thinking = self.shared.spawn(self._deliberate(view, choice))
        elif choice is not None:
            self._send_or_hold(view, choice)

    async def _deliberate(self, view: Any, thinking: Deliberation) -> None:
        async with self.shared.deliberating:
            action = await deliberate(thinking)
        self._thinking = None
        if action is not None:
            self._send_or_hold(view, action)
        self.consider()

    def _send_or_hold(self, view: Any, action: Action) -> None:
        held = self.shared.held_actions
        if held is not None and self.shared.game.ends_hand(view, action):
            held.append(lambda: self._send_if_current(view, action))
            self.shared.report(Holding())
        else:
            self._send_if_current(view, action)

    def _send_if_current(self, view: Any, action: Action) -> None:
        if self.seat.view is view and self.seat.can_act and not self.table.leaving:
            self.send(action)
        elif self._considered is view:
            self._considered = None

    def send(self, action: Action) -> Attempt:
        table = self.table
        sent = self.seat.act(action)
        if self.at.prompt_since is not None:
            table.expect_fanout(sent)
        return note_sent(table.record, self.at, table.record.hands[sent.hand], action, sent.sent_at)

    def on_view(self, hand: int, push: ViewPush, raw: Raw) -> None:
        Presence.on_view(self, hand, push, raw)
        self.consider()

    def on_state(self, state: SeatState, before: SeatState) -> None:
        super().on_state(state, before)
        if state is SeatState.SEATED:
            self.consider()

    def on_answer(self, sent: SentAction, refusal: str | None) -> None:
        shared, table = self.shared, self.table
        now = shared.clock()
        self._time_action(sent, now)
        if refusal is None:
            shared.meter.count(Family.ACTIONS, "accepted")
        else:
            table.fanouts.pop(sent.view.moves + 1, None)
        if table.leaving:  # the views that would explain it are no longer recorded
            self.at.attempt = None
        else:
            loading = refusal is not None and shared.disturbances.rooms_may_be_loading(now)
            note_answer(table.record, self.at, refusal, now, loading)
        if refusal is not None and self._considered is self.seat.view and self._thinking is None:
            self._considered = None
            self._wait(AFTER_REFUSAL_S)
        if table.wants_answers or self.seat.view.over:
            table.changed()
        self.consider()

    def _time_action(self, sent: SentAction, now: float) -> None:
        # A round trip that spans a drop of our own making measures the drop.
        since = self.at.prompt_since
        ours = since is None or since > sent.sent_at
        if not ours:
            self.shared.meter.time("act_wind_down" if self.shared.winding_down else "act", now - sent.sent_at)
            self.table.caller.note_wait(sent.sent_at, now)

    def on_ended(self, end: ConnectionEnd) -> None:
        if self.seat.sent is not None and end.reason in (EndReason.CALL_TIMEOUT, EndReason.SILENT):
            self._time_action(self.seat.sent, self.shared.clock())
        super().on_ended(end)

    def on_doubt(self, sent: SentAction) -> None:
        self.shared.meter.count(Family.ACTIONS, "in_doubt")
        self.table.fanouts.clear()
        note_doubt(self.at)
        if self.shared.recovery is not None:
            self.shared.recovery.in_doubt += 1
        self.table.changed()

    def on_settled(self, sent: SentAction, applied: bool | None) -> None:
        self.shared.meter.count(Family.DOUBTS, _SETTLED[applied])
        if self.shared.recovery is not None:
            self.shared.recovery.settled[_SETTLED[applied]] += 1
