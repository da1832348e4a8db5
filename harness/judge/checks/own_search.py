"""A game that has secrets and no `Hidden` searches each view for them itself, in `Follower.leak`."""

from msgspec import Struct

from harness.judge.checks import referee
from harness.judge.checks.secrecy import HIDDEN_CARDS
from harness.judge.judge import Judge
from harness.judge.observations import ViewPushed

MOST_DEAL_VIEWS = 20


class SentView(Struct, array_like=True):
    hand: int
    connection: int
    seat: int | None
    message: bytes


class OwnSearchNotes(Struct):
    at_the_deal: list[SentView] = []


def search(judge: Judge, it: ViewPushed) -> None:
    """A deal's views are searched again at the first move, when the follower knows every seat's cards."""
    hand, follower, view = judge.state.hands.get(it.hand), judge.followers.get(it.hand), judge.push.view
    if hand is None or follower is None or view.over or judge.state.clients[it.connection].rejections:
        return
    notes, sent = judge.notes(OwnSearchNotes), SentView(it.hand, it.connection, view.seat, bytes(it.raw))
    views = [*(earlier for earlier in notes.at_the_deal if earlier.hand == it.hand), sent]
    notes.at_the_deal = [] if view.moves else views[-MOST_DEAL_VIEWS:]
    judge.ran(HIDDEN_CARDS)
    for each in views if view.moves else [sent]:
        if found := follower.leak(each.message, each.seat):
            referee.report_finding(judge, hand, found, each.connection, view.moves if each is sent else 0)
