"""One room of bots, from its creation until the last one has left."""

import asyncio
import math
from collections.abc import Callable
from enum import StrEnum

from botclients.rooms import Identity, ReactionPush, RoomsError, SeatState, SentAction, ViewPush
from harness.base.meter import Family
from harness.checks.catalog import Check
from harness.checks.deadlines import DELIVERY_S
from harness.checks.record import Breach, Position, TableRecord
from harness.engine.blame import blame_error
from harness.engine.caller import Caller
from harness.engine.ledger import TableFindings
from harness.engine.player import Player
from harness.engine.presence import Presence
from harness.engine.shared import Shared, TableLost
from harness.faults.conduct import Conduct
from harness.scenario import TableKind

MOST_REACTIONS_KEPT = 64
# With the 32 kB that may be unacknowledged already, and the pushes between hands, this stays under 100 kB.
MOVES_UNACKNOWLEDGED = 35


class Phase(StrEnum):
    OPENING = "opening"
    DEALING = "dealing"
    PLAYING = "playing"
    BETWEEN = "between"  # the audit, and what happens between hands
    LEAVING = "leaving"


class Table:
    """The table's state, and the means to wait on it. `lifecycle.play` drives it."""

    def __init__(self, shared: Shared, number: int, generation: int, kind: TableKind) -> None:
        self.shared = shared
        self.number = number
        self.kind = kind
        self.rng = shared.rng("table", number, generation)
        self.play_rng = shared.rng("play", number, generation)
        self.findings = TableFindings(shared.ledger)
        self.record = TableRecord(shared.game, shared.plan.timers, self.findings, shared.plan.live_checks)
        self.findings.record = self.record
        self.record.deal_not_before = self.record.moved_at = shared.clock()
        self.caller = Caller(shared, self.findings)
        self.conduct = Conduct(self, shared.rng("conduct", number, generation))
        self.room_id = ""
        self.presences: list[Presence] = []
        self.players: list[Player] = []
        self.think = shared.plan.scenario.think
        self.eased_think = self.eased_until = 0.0
        self.phase = Phase.OPENING
        self.paused = False  # nobody acts
        self.leaving = False
        self.retiring = False  # leave at the next move
        self.wants_answers = False  # a wait depends on the answer to an action
        self.stalled_on_purpose = False
        self.probing = False
        self.probed_at: Position | None = None
        self.holds_a_hand = True  # of the run's budget, not yet played
        self.hands_closed = 0
        self.last_closed = 0  # a hand's number
        self.played_at = -math.inf  # when a move was last seen to be made
        self.identities: list[Identity] = []  # borrowed from the pool; the first opened the room
        self.joining = 0  # quick-play bots on their way in
        self.may_have_stray_rooms = False
        # By move number: when its action was sent, and who is still to get its view.
        self.fanouts: dict[int, tuple[SentAction, set[Presence]]] = {}
        self.reactions: list[tuple[Presence, ReactionPush]] = []
        self._calm_since = -math.inf
        self._waiters: list[tuple[Callable[[], object], asyncio.Future[None]]] = []
        shared.table_states[self.phase] += 1

    def enter_phase(self, phase: Phase | None) -> None:
        """None is the end of the table."""
        self.shared.table_states[self.phase] -= 1
        if phase is not None:
            self.phase = phase
            self.shared.table_states[phase] += 1

    @property
    def host(self) -> Player:
        room = self.record.room
        hosts = [player for player in self.players if room and player.who.profile_id == room.host_profile_id]
        return (hosts or self.players)[0]

    @property
    def all_seated(self) -> bool:
        return all(it.seated or it.seat.state is SeatState.AWAY for it in self.presences)

    @property
    def hand_is_live(self) -> bool:
        hand = self.record.latest
        return hand is not None and not hand.closed and not self.leaving

    @property
    def in_interval(self) -> bool:
        return self.phase is Phase.BETWEEN

    def seats(self, who: Identity) -> bool:
        room = self.record.room
        return room is not None and any(info.profile_id == who.profile_id for info in room.seat_list)

    async def borrow_identity(self) -> Identity:
        began = self.shared.clock()
        try:
            who = await self.shared.identities.take()
        except RoomsError as error:
            blame_error(self.shared, self.findings, error, began)
            raise TableLost(f"a bot could not sign in: {error}") from error
        self.adopt(who)
        if who.profile_id in self.shared.abandoned:
            await self.caller.ask(lambda: self.shared.leave_abandoned_rooms(who))
        return who

    def adopt(self, who: Identity) -> None:
        """Comes before the join: the countdown may deal the bot in before the join is answered."""
        self.identities.append(who)
        self.record.profiles.add(who.profile_id)

    def return_identity(self, who: Identity) -> None:
        self.identities.remove(who)
        if self.caller.identities_died:
            self.shared.abandoned.pop(who.profile_id, None)
            self.shared.identities.discard(who)
        else:
            self.shared.identities.give_back(who)

    def calm_since(self, now: float) -> float:
        if self.stalled_on_purpose:
            return math.inf
        calm = self.shared.disturbances.calm_since(now)
        return calm if calm > self._calm_since else self._calm_since

    def end_stall(self) -> None:
        self.stalled_on_purpose = False
        self._calm_since = self.shared.clock()

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        """Waits for a condition on the table, and answers whether it came in time.

        With no time given, the table's own deadlines bound the wait: they lose a table that is stuck or cut
        off, which raises TableLost here.
        """
        if self.caller.lost is None and not condition():
            waiter = (condition, asyncio.get_running_loop().create_future())
            self._waiters.append(waiter)
            try:
                await asyncio.wait([waiter[1]], timeout=seconds)
            finally:
                self._waiters.remove(waiter)
            if self.caller.lost is None:
                return waiter[1].done()
        if self.caller.lost is not None:
            raise TableLost(self.caller.lost)
        return True

    def changed(self) -> None:
        for condition, future in self._waiters:
            if not future.done() and (self.caller.lost is not None or condition()):
                future.set_result(None)

    def lose(self, reason: str) -> None:
        if self.caller.lost is None and not self.leaving:
            self.caller.lost = reason
            self.changed()

    def fail(self, breach: Breach) -> None:
        if self.caller.lost is None:
            self.findings.broke(breach)
            self.lose(breach.message)

    def carry_on(self) -> None:
        """Lets every player act who can."""
        for player in self.players:
            player.consider()

    def ease_off(self, seconds: float) -> None:
        """Slows play while the server holds a connection that acknowledges nothing.

        A real server blocks the whole table once such a connection is 100 kB behind. People never play fast
        enough for that, and bots that do would raise a false alarm.
        """
        # The server lets go on a timer of its own, and at full speed a moment too long is enough.
        seconds += self.record.timers.poll + DELIVERY_S
        self.eased_until = max(self.eased_until, self.shared.clock() + seconds)
        self.eased_think = max(self.eased_think, seconds / MOVES_UNACKNOWLEDGED)

    def thinking_time(self) -> float:
        low, high = self.think
        seconds = self.rng.uniform(low, high) if high else 0.0
        if self.eased_think and self.shared.clock() > self.eased_until:
            self.eased_think = 0.0
        return max(seconds, self.eased_think)

    def hurry(self) -> None:
        self.think = (0.0, 0.0)
        self.played_at = self.shared.clock()
        for player in self.players:
            player.stop_waiting()
        self.carry_on()

    def on_move(self, push: ViewPush, now: float) -> None:
        if push.events:
            self.played_at = now
        for rule in self.shared.game.rules_met(push.view, push.events):
            self.shared.meter.count(Family.RULES, rule)
        if push.view.over:
            self.findings.ran(Check.TABLE_MOVES)
        self.changed()

    def on_reaction(self, heard_by: Presence, push: ReactionPush) -> None:
        if len(self.reactions) < MOST_REACTIONS_KEPT:
            self.reactions.append((heard_by, push))
            self.changed()

    def expect_fanout(self, sent: SentAction) -> None:
        if not self.shared.winding_down and not self.paused:
            audience: set[Presence] = {it for it in self.players if it.at.prompt_since is not None}
            self.fanouts.setdefault(sent.view.moves + 1, (sent, audience))

    def note_delivery(self, moves: int, to: Presence, now: float) -> None:
        if (fanout := self.fanouts.get(moves)) is None:
            return
        sent, audience = fanout
        audience.discard(to)
        if not audience:
            del self.fanouts[moves]
            if sent.hand == to.seat.hand:
                self.shared.meter.time("fanout", now - sent.sent_at)
