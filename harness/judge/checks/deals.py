"""Hands each audited deal on to the judge of the whole run, in `judge/run/`, which evaluates this check."""

from msgspec import Struct

from botclients.rooms.models import Replay
from harness.base.meter import LONGEST_LABEL
from harness.formats.deals import Deal
from harness.judge.check import Check
from harness.judge.checks import secrecy
from harness.judge.judge import Judge
from harness.judge.state import Hand

FAIR_DEALS = Check(
    "fair-deals",
    "No seed can be foretold, and no seat is dealt better cards",
    applies_to=lambda game: game.hidden is not None,
)


class DealNotes(Struct):
    hand: int = 0  # the last that was handed on
    ends: list[int] = []  # the room seats of its winner and its loser


def hand_on(judge: Judge, hand: Hand, replay: Replay) -> None:
    """A replay can be read twice, and its seed must not look like a repeat."""
    room = judge.state.room
    if hand.handed_on or room is None or judge.game.hidden is None:
        return
    hand.handed_on = True
    notes, ranking = judge.notes(DealNotes), replay.result.ranking
    winner, loser = (
        [hand.room_seats.index(it) if it in hand.room_seats else None for it in notes.ends]
        if notes.ends and notes.hand == hand.number - 1
        else (None, None)
    )
    notes.hand, notes.ends = hand.number, [hand.room_seats[ranking[it]] for it in (0, -1)]
    deal = Deal(
        room=room.id[:LONGEST_LABEL],
        code=room.code[:LONGEST_LABEL],
        hand=hand.number,
        dealt_at=hand.dealt_at,
        seed=replay.seed,
        seats=len(hand.profiles),
        host=hand.profiles.index(hand.host) if hand.host in hand.profiles else None,
        bots=[seat for seat, profile in enumerate(hand.profiles) if profile is None],
        winner=winner,
        loser=loser,
        glimpses=secrecy.glimpses_of(judge, hand),
    )
    judge.counts.deals.append(deal)
