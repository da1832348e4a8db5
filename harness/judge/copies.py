"""Judges the views of a move after its first, which differ from that one only in their seat and hand.

The decoder has found that by comparing their bytes, and shows it by giving them the same list of events.
Only a live run takes this short cut: a stored history is judged view by view.
"""

from collections import defaultdict

from msgspec import Struct

from botclients.game import Event, Follower
from botclients.rooms import ViewPush
from harness.judge.check import Check, Together
from harness.judge.observations import ViewPushed
from harness.judge.state import Position, TableState


class JudgedMove(Struct, gc=False):
    """A move of whose first view no check had anything to say. It stands until anything else is observed."""

    state: TableState
    checked: defaultdict[Check | Together, int]
    checks: Together  # those that a copy is held to
    follower: Follower
    events: list[Event]
    before: Position
    position: Position

    def accepts_copy(self, it: ViewPushed, push: ViewPush) -> bool:
        """Judges what is the connection's own. If it is not as usual, the view is left to the checks."""
        client, view = self.state.clients[it.connection], push.view
        if (
            client.position != self.before
            or it.hand != self.position[0]
            or push.seq != client.seq + 1
            or view.seat != client.view.seat
            or self.follower.observe(view, self.events) is not None
        ):
            return False
        self.checked[self.checks] += 1
        self.state.now = client.heard_at = it.at
        client.position, client.view, client.seq = self.position, view, push.seq
        client.views += 1
        if client.attempt is not None:
            client.attempt.take_view(it.hand, view)
        return True
