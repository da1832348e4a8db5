"""Where a person restarts the server as they like, any outage is excused as a deploy until the seats return.

By then it shows whether there was a restart: a new process knows no old connection, and counts `seq` from 0.
"""

from msgspec import Struct

from harness.judge.checks.connections import CONNECTION_KEPT
from harness.judge.excuses import LONG_GENERATOR_PAUSE
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import DeployBegan, Finished, SeatsReturned, Tick
from harness.judge.state import Client
from harness.judge.tolerances import STOPPING_S

# A server that is stopping accepts new connections for 5 s more.
ACCEPTING_S = 6.0


class Line(Struct, array_like=True):
    """Where a connection stood."""

    id: str | None
    hand: int
    seq_at_deal: int | None  # None if it cannot tell one process from another


class OutageNotes(Struct):
    began_at: float | None = None
    lines: dict[int, Line] = {}
    no_restart: tuple[float, str] | None = None  # when the first such outage began, and what showed it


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
    if (sign := _sign_of_one_process(judge, notes)) is None:
        notes.no_restart = None
    elif notes.no_restart is None and not judge.excuses(began_at, LONG_GENERATOR_PAUSE):
        notes.no_restart = (began_at, sign)


def _sign_of_one_process(judge: Judge, notes: OutageNotes) -> str | None:
    for number in sorted(notes.lines.keys() & judge.state.clients.keys()):
        before, now = notes.lines[number], _line(judge.state.clients[number])
        if now.id == before.id:
            return "a connection outlived it"
        if before.seq_at_deal and (now.hand, now.seq_at_deal) == (before.hand, before.seq_at_deal):
            return "seq went on counting"
    return None


@on(Tick)
@on(Finished)
def _no_restart_followed(judge: Judge, it: Tick | Finished) -> None:
    if not judge.setup.unannounced_restarts or (notes := judge.notes(OutageNotes)).no_restart is None:
        return
    # At the end the bots have just left over REST, so the server still accepts connections.
    (since, sign), allowed = notes.no_restart, ACCEPTING_S if isinstance(it, Finished) else STOPPING_S
    if notes.began_at is None and it.at - since > allowed:
        notes.no_restart = None
        problem = f"a socket or a call was cut {it.at - since:.0f} s ago, and it was no restart: {sign}"
        judge.report(Violation(CONNECTION_KEPT, problem))
