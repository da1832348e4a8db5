"""Hands each audited deal on to the judge of the whole run, in `judge/run/`, which evaluates this check."""

from harness.base.meter import LONGEST_LABEL
from harness.formats.deals import Deal
from harness.judge.check import Check
from harness.judge.checks import secrecy
from harness.judge.judge import Judge
from harness.judge.state import Hand

FAIR_DEALS = Check("fair-deals", "No seed can be foretold, and no seat is dealt better cards")


def hand_on(judge: Judge, hand: Hand, seed: int) -> None:
    """A replay can be read twice, and its seed must not look like a repeat."""
    room = judge.state.room
    if hand.handed_on or room is None:
        return
    hand.handed_on = True
    deal = Deal(
        room=room.id[:LONGEST_LABEL],
        code=room.code[:LONGEST_LABEL],
        hand=hand.number,
        dealt_at=hand.dealt_at,
        seed=seed,
        seats=len(hand.profiles),
        host=hand.profiles.index(hand.host) if hand.host in hand.profiles else None,
        bots=[seat for seat, profile in enumerate(hand.profiles) if profile is None],
        glimpses=secrecy.glimpses_of(judge, hand),
    )
    judge.counts.deals.append(deal)
