"""Where a person restarts the server as they like, any outage is excused as a deploy until the seats return.

By then it shows whether there was a restart: a new process knows no old connection, and counts `seq` from 0.
"""

from msgspec import Struct

from harness.judge.checks.connections import CONNECTION_KEPT
from harness.judge.excuses import LONG_GENERATOR_PAUSE
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import DeployBegan, SeatsReturned
from harness.judge.state import Client


class Line(Struct, array_like=True):
    """Where a connection stood."""

    id: str | None
    hand: int
    seq_at_deal: int | None  # None if it cannot tell one process from another


class OutageNotes(Struct):
    began_at: float | None = None
    lines: dict[int, Line] = {}


def _line(client: Client) -> Line:
    at_deal = client.seq - client.view.moves if client.view is not None else 0
    # The first deal makes `seq` 1. After a restart it is never above the moves of the hand.
    return Line(client.connection_id, client.view_hand, at_deal if at_deal > 0 else None)


@on(DeployBegan)
def _outage_began(judge: Judge, it: DeployBegan) -> None:
    if judge.setup.unannounced_restarts and (notes := judge.notes(OutageNotes)).began_at is None:
        notes.began_at = it.at
        notes.lines = {number: _line(each) for number, each in judge.state.clients.items() if each.entries}


@on(SeatsReturned)
def _outage_ended(judge: Judge, _: SeatsReturned) -> None:
    if not judge.setup.unannounced_restarts or (notes := judge.notes(OutageNotes)).began_at is None:
        return
    began_at, notes.began_at = notes.began_at, None
    for number, before in notes.lines.items():
        if (client := judge.state.clients.get(number)) is None:
            continue
        now = _line(client)
        counted_on = before.seq_at_deal and (now.hand, now.seq_at_deal) == (before.hand, before.seq_at_deal)
        if now.id == before.id or counted_on:
            if not judge.excuses(began_at, LONG_GENERATOR_PAUSE):
                sign = "a connection outlived it" if now.id == before.id else "seq went on counting"
                problem = f"a socket was cut or a call got no answer, and it was no restart: {sign}"
                judge.report(Violation(CONNECTION_KEPT, problem, connection=number))
            return
