"""A bot in a seat: it thinks and acts, and tells the judge what became of each action."""

import asyncio
from collections.abc import Generator
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Raw

from botclients.game import Action, Deliberation, deliberate
from botclients.rooms import Identity, SeatState, SentAction, ViewPush
from botclients.signalr import Bounds, ConnectionEnd, EndReason
from botclients.user_code import describe_mistake, is_users
from harness.base.meter import Family
from harness.engine.aim import HeldAction
from harness.engine.client import Client
from harness.engine.pace import Thought
from harness.engine.round_trips import STALL_S
from harness.formats.messages import Halt, Holding
from harness.formats.summary import Ground, Reason
from harness.judge.findings import LONGEST_TEXT
from harness.judge.observations import ActionAnswered, ActionSent, ActionUnanswered, PlayFailed, Role

if TYPE_CHECKING:
    from harness.engine.table import Table

# A server that refuses a legal action, or throws on it, is asked again, but not in a tight loop.
AFTER_REFUSAL_S = 0.2
# The hub ends a connection on a message of over 16 KiB, which also holds the call's own fields.
LARGEST_ACTION_BYTES = 16_000
_SETTLED = {True: "applied", False: "not_applied", None: "unknown"}


class Player(Client):
    __slots__ = (
        "_considered",
        "_held",
        "_may_act",
        "_rng",
        "_strategy",
        "_strategy_name",
        "_thinking",
        "first_hand",
        "view",
    )

    def __init__(self, table: "Table", who: Identity, strategy: str) -> None:
        self.view: Any = None  # the latest, unless the judge rejected it
        self.first_hand = (table.hand.number if table.hand else 0) + 1
        self._strategy_name, self._strategy = strategy, table.game.strategy(strategy)
        # A user's strategy that wraps a shipped one has been given its attributes, and may draw even so.
        draws = is_users(strategy) or getattr(self._strategy, "draws", True)
        self._rng = table.play_rng if draws else table.services.jitter_rng
        self._may_act = False  # on its latest view
        self._held = False
        self._considered: Any = None  # the latest view, once it has been acted on or passed over
        self._thinking: Thought | asyncio.Task[None] | None = None
        super().__init__(table, who, Role.PLAYER)
        table.players.append(self)

    async def close(self) -> None:
        self.stop_thinking()
        if self in self.table.players:
            self.table.players.remove(self)
        await super().close()

    def hold(self) -> None:
        self._held = True

    def release(self) -> None:
        self._held = False
        self.consider()

    def stop_thinking(self) -> None:
        if self._thinking is not None:
            self._thinking.cancel()
            self._thinking = None

    def hurry(self) -> None:
        if not isinstance(self._thinking, asyncio.Task):
            self.stop_thinking()
        self.consider()

    def _has_a_choice(self) -> bool:
        seat, view = self.seat, self.view
        if not self._may_act or view is self._considered or view is not seat.view or view is None:
            return False
        return seat.can_act and seat.hand in self.table.hands and not self.table.leaving

    def consider(self, heard: Bounds | None = None) -> None:
        """Starts to think, if there is something to decide, as from when the news was `heard`."""
        if self._thinking is None and not self._held and self._has_a_choice():
            if seconds := self.table.thinking_time():
                self._thinking = self.services.pace.think(seconds, heard, self._wake)
            else:
                if heard is not None:
                    self.services.pace.held_up_s += self._now() - heard[1]
                self._take_turn()

    def _wake(self) -> None:
        self._thinking = None
        if not self._held and self._has_a_choice():
            self._take_turn()

    def _take_turn(self) -> None:
        if self.view.turn != self.view.seat or not self.table.behaviours.takes_turn(self):
            self._choose()

    def act_now(self) -> None:
        if self._thinking is None and self._has_a_choice():
            self._choose()

    def _choose(self) -> None:
        view = self._considered = self.view
        try:
            choice = self._strategy(view, self._rng)
        except (Exception, SystemExit) as error:
            self._fail(view, error)
            return
        # Nearly every choice is an action, and that is the quicker test.
        if isinstance(choice, dict) or not isinstance(choice, Generator):
            self._take_choice(view, choice)
        else:
            self._thinking = self.services.tasks.spawn(self._deliberate(view, choice))

    async def _deliberate(self, view: Any, thinking: Deliberation) -> None:
        try:
            async with self.services.deliberating:
                action = await deliberate(thinking)
        except (Exception, SystemExit) as error:
            self._thinking = None
            self._fail(view, error)
        else:
            self._thinking = None
            self._take_choice(view, action)
        self.consider()

    def _take_choice(self, view: Any, action: Action | None) -> None:
        if ":" in self._strategy_name:
            try:
                action = self._as_sent(view, action)
            except (TypeError, ValueError, OverflowError, RecursionError) as error:
                self._fail(view, error)
                return
        if action is None:
            return
        aiming = self.services.deploys.aiming
        if aiming.gathering and self.table.game.ends_hand(view, action):
            held = HeldAction(partial(self._is_current, view), partial(self._send_if_current, view, action))
            if aiming.hold(held):
                self.services.report(Holding())
                return
        self._send_if_current(view, action)

    def _as_sent(self, view: Any, action: object) -> Action | None:
        """A user's choice as plain JSON, so that the judge sees what the server does."""
        if action is None and view.turn == view.seat and self.table.room and not self.table.room.turn_seconds:
            raise ValueError("it returned None on its own turn, and the table has no turn timer")
        if action is not None and not isinstance(action, dict):
            raise TypeError(f"it returned {action!r:.80}, which is not an action")
        if len(encoded := msgspec.json.encode(action)) > LARGEST_ACTION_BYTES:
            raise ValueError(f"its action is {len(encoded):,} bytes long, which no hub message holds")
        plain: Action | None = msgspec.json.decode(encoded)
        return plain

    def _fail(self, view: Any, error: BaseException, by_strategy: bool = True) -> None:
        """The view may be what is wrong, which only the judge can say."""
        if view is self.view and not self._closed:
            self._observe(PlayFailed(self._now(), self.number))
            if self.table.observer.has_rejected(self.number):
                self.view = None
                return
        elif not self.services.plan.live_checks:
            return  # nobody has judged that older view, and a mistake of the strategy's will come again
        if not by_strategy or ":" not in self._strategy_name:
            raise error
        mistake = f"the strategy {self._strategy_name} failed: {describe_mistake(error, self._strategy)}"
        self.services.report(Halt(Reason(Ground.SCENARIO, mistake[:LONGEST_TEXT])))

    def _is_current(self, view: Any) -> bool:
        return self.view is view is self.seat.view and self.seat.can_act and not self.table.leaving

    def _send_if_current(self, view: Any, action: Action) -> None:
        if self._is_current(view):
            self.send(action)
        elif self._considered is view:
            self._considered = None

    def send(self, action: Action, provoked: bool = False) -> None:
        sent, table = self.seat.act(action), self.table
        self._observe(ActionSent(sent.sent_at, self.number, sent.hand, action, provoked))
        table.timing.note_action(sent.sent_at)
        if self.prompt_since is not None and not provoked:
            table.expect_fanout(sent)

    def on_view(self, hand: int, push: ViewPush, raw: Raw) -> None:
        view = self.view = push.view if self._take_view(hand, push, raw) else None
        self._considered = None
        try:
            self._may_act = view is not None and self.services.game.may_act(view)
        except Exception as error:
            self._may_act = False
            self._fail(view, error, by_strategy=False)
        if self._may_act:
            self.consider(self.seat.arrival)

    def on_state(self, state: SeatState, before: SeatState) -> None:
        super().on_state(state, before)
        if state is SeatState.SEATED:
            self.consider()

    def on_answer(self, sent: SentAction, refusal: str | None) -> None:
        table, now = self.table, self._now()
        self._time_action(sent, now)
        self._observe(ActionAnswered(now, self.number, refusal))
        if refusal is None:
            self.services.meter.count(Family.ACTIONS, "accepted")
        else:
            table.fanouts.pop(sent.view.moves + 1, None)
            if not self._closed and table.observer.has_rejected(self.number):
                self.view = None
            else:
                self._choose_again()
        if self._held or self.seat.view.over:
            table.changed()
        if self._may_act:
            self.consider(self.seat.arrival)

    def _choose_again(self) -> None:
        if self.view is not None and self._considered is self.view and self._thinking is None:
            self._considered = None
            self._thinking = self.services.pace.think(AFTER_REFUSAL_S, None, self._wake)

    def _time_action(self, sent: SentAction, now: float) -> None:
        # A round trip that spans a drop of our own making measures the drop.
        if self.prompt_since is not None and self.prompt_since <= sent.sent_at:
            operation = "act" if sent.sent_at < self.services.progress.hurried_since else "act_wind_down"
            waited = self.services.round_trips.time_call(operation, sent.call, sent.sent_at, now)
            if waited >= STALL_S:
                self.table.note_stall(operation, waited)
                self.table.timing.note_wait(sent.sent_at, now)

    def on_ended(self, end: ConnectionEnd) -> None:
        if self.seat.sent is not None and end.reason in (EndReason.CALL_TIMEOUT, EndReason.SILENT):
            self._time_action(self.seat.sent, self._now())
        super().on_ended(end)

    def on_doubt(self, sent: SentAction) -> None:
        self.services.meter.count(Family.ACTIONS, "in_doubt")
        self._observe(ActionUnanswered(self._now(), self.number))
        self.table.fanouts.clear()
        if (recovery := self.services.deploys.recovery) is not None:
            recovery.in_doubt += 1
            if self.table.behaviours.running is None:
                recovery.note_unanswered(sent.sent_at)
        if self.seated:
            # The call threw. Views come before a completion, so an unchanged view shows that it did not run.
            self._choose_again()
            self.consider()
        self.table.changed()

    def on_settled(self, sent: SentAction, applied: bool | None) -> None:
        self.services.meter.count(Family.DOUBTS, _SETTLED[applied])
        if (recovery := self.services.deploys.recovery) is not None:
            recovery.settled[_SETTLED[applied]] += 1
