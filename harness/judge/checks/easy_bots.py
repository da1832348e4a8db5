"""An easy server bot that could act out of turn, and does not, leaves the turn timer alone.

Whether it could depends on cards that only the hand's replay shows, so these turns are judged at its audit.
"""

from collections.abc import Iterator

from msgspec import Struct

from botclients.rooms.models import Replay
from harness.judge.check import CHECKS, Check, Kind, has_secrets
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import Finished, HandAudited
from harness.judge.state import Hand, Position

TIMER_PAST_EASY_BOT = Check(
    "timer-past-easy-bot",
    "An easy server bot that could chop out of turn does not hold up the turn timer",
    Kind.DEADLINE,
    warns=True,
    narrow=True,
    applies_to=has_secrets,
)


class Lateness(Struct):
    """What is reported of a late turn if no easy bot could have acted."""

    check: str
    problem: str
    cause: str
    allowed_s: float
    took_s: float


class SleptTurn(Struct):
    """A turn that our player left to the timer."""

    hand: int
    move: int
    seats: list[int]  # those of the easy bots that may have held the cards to act out of turn
    late: Lateness | None


class EasyBotNotes(Struct):
    turns: list[SleptTurn] = []


def suspects(judge: Judge) -> list[int]:
    """The game seats of the easy bots that could act out of turn now, if they held the right cards."""
    room, hand = judge.state.room, judge.state.hand
    if room is None or hand is None or hand.view is None:
        return []
    easy = {info.seat for info in room.seat_list if info.bot == "easy"}
    return [
        seat
        for seat, room_seat in enumerate(hand.room_seats)
        if room_seat in easy and judge.game.might_interrupt(hand.view, seat)
    ]


def put_off(judge: Judge, late: Lateness | None) -> bool:
    """Keeps the current turn for the audit, if an easy bot may have had a part in it."""
    if seats := suspects(judge):
        judge.notes(EasyBotNotes).turns.append(SleptTurn(*judge.state.position, seats, late))
    return bool(seats)


def _take(judge: Judge, hand: int | None) -> Iterator[SleptTurn]:
    turns = judge.notes(EasyBotNotes).turns
    for turn in [it for it in turns if hand in (None, it.hand)]:
        turns.remove(turn)
        yield turn


def judge_turns(judge: Judge, hand: Hand, replay: Replay) -> None:
    """Takes a replay that follows the rules, and is of this hand."""
    for turn in _take(judge, hand.number):
        dealt = judge.game.deal(len(replay.seats), replay.seed, replay.options, replay.carry)
        for move in replay.actions[: turn.move]:
            dealt.apply(move.seat, move.action)
        able = [seat for seat in turn.seats if judge.game.may_act(dealt.view(seat))]
        if turn.late is not None:
            cause = f"the easy server bot in seat {able[0]} could chop out of turn" if able else None
            report_late(judge, (turn.hand, turn.move), turn.late, cause)
        elif able and [move.seat for move in replay.actions[turn.move :][:1]] == [dealt.turn]:
            judge.ran(TIMER_PAST_EASY_BOT)


@on(HandAudited)
@on(Finished)
def _no_replay_came(judge: Judge, it: HandAudited | Finished) -> None:
    """A timer that is late for another reason is late at other turns too, and is reported there."""
    for turn in _take(judge, it.hand if isinstance(it, HandAudited) else None):
        if turn.late is not None:
            cause = "an easy server bot may have been able to chop out of turn; no replay showed its cards"
            report_late(judge, (turn.hand, turn.move), turn.late, cause)


def report_late(judge: Judge, turn: Position, late: Lateness, easy_bot: str | None = None) -> None:
    check, cause = (
        (TIMER_PAST_EASY_BOT, f", while {easy_bot}") if easy_bot else (CHECKS[late.check], late.cause)
    )
    judge.ran(check)
    judge.report(Violation(check, late.problem + cause, late.allowed_s, late.took_s, None, *turn))
