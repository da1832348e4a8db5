"""Nobody is sent what they may not know."""

from typing import Any

from harness.judge.check import Check
from harness.judge.findings import Violation
from harness.judge.judge import Judge
from harness.judge.state import Client, Hand

HIDDEN_CARDS = Check(
    "hidden-cards", "No seat or watcher is sent another's cards or the seed", always_promised=True
)
# Searching a message is slow, so after the deal one view in this many is searched. It is a prime, so that the
# sample meets every seat and every stage of a hand.
SAMPLE = 29


def search_view(judge: Judge, hand: Hand, client: Client, view: Any, message: bytes) -> None:
    if view.moves == 0 and view.seat is not None:
        # Another seat's cards can only be recognised once that seat has been shown them.
        hold_until_dealt(hand, view.seat, message)
        if hand.ours <= {seat for seat, _ in hand.deal_messages} or hand.moves > 0:
            for seat, held in hand.deal_messages:
                search(judge, hand, client, held, seat)
            hand.deal_messages.clear()
    elif view.moves == 0 or not view.over:
        search(judge, hand, client, message, view.seat)


def hold_until_dealt(hand: Hand, seat: int | None, message: bytes) -> None:
    hand.deal_messages = [*(held for held in hand.deal_messages if held[0] != seat), (seat, message)]


def search(judge: Judge, hand: Hand, client: Client, message: bytes, seat: int | None) -> None:
    follower = judge.followers.get(hand.number)
    if follower is None or HIDDEN_CARDS.name in hand.broken:
        return
    judge.ran(HIDDEN_CARDS)
    if found := follower.leak(message, seat):
        where = (client.number, hand.number, hand.moves)
        judge.report_once(hand, Violation(HIDDEN_CARDS, found.message, found.expected, found.seen, *where))
