"""A server bot makes its move in time, whether it has a seat of its own or plays for somebody."""

from msgspec import Struct

from harness.judge.check import Check, Kind
from harness.judge.excuses import TIMER_DELAYS
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import Phase, Tick
from harness.judge.state import Hand
from harness.judge.tolerances import DELIVERY_S, HARD_BOT_S
from harness.scenario import Timers

SERVER_BOTS = Check("server-bots", "A server bot moves within its thinking time", Kind.DEADLINE)


class ServerBotNotes(Struct):
    reported_hand: int = 0


@on(Tick)
def _look(judge: Judge, _: Tick) -> None:
    state = judge.state
    waiting = state.now - state.moved_at > DELIVERY_S and not state.lost and state.phase is not Phase.LEAVING
    if waiting and state.hand is not None:
        judge_turn(judge, state.hand, moved=False)


def judge_turn(judge: Judge, hand: Hand, moved: bool) -> None:
    """Judges the current turn: on a tick, or as the move that ends it arrives."""
    state, room, timers = judge.state, judge.state.room, judge.setup.timers
    if not judge.setup.live_checks or room is None or hand.view is None or hand.over or hand.closed:
        return
    bots = dict(enumerate(room.seat_list[seat].bot for seat in hand.room_seats if seat < len(room.seat_list)))
    if bots.get(hand.view.turn) is None or hand.disputed_move is not None:
        return
    # A shorter setting gives no less time, since the machine that runs the bots may be busy.
    think = max(timers.bot_think_max, Timers().bot_think_max)
    allowed = think + HARD_BOT_S * ("hard" in bots.values()) + timers.poll + DELIVERY_S
    # The platform plans the turn again on every Enter, leave and takeover.
    since = max(state.moved_at, state.nudged_at)
    if not judge.overdue("server bot", since, allowed, TIMER_DELAYS):
        judge.checked[SERVER_BOTS] += moved
    elif (notes := judge.notes(ServerBotNotes)).reported_hand != hand.number:
        notes.reported_hand, took = hand.number, state.now - since
        judge.ran(SERVER_BOTS)
        problem = f"the server bot in seat {hand.view.turn} kept its turn for {took:.1f} s"
        judge.report(
            Violation(SERVER_BOTS, problem, allowed, round(took, 2), hand=hand.number, move=hand.moves)
        )
