"""A call that is in flight when its socket is cut is still run, and answered on the resumed connection."""

from msgspec import Struct

from botclients.rooms import SeatState
from harness.judge import observations as seen
from harness.judge.check import Check
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import Failure, FailureKind

CALL_SURVIVES_DROP = Check(
    "call-survives-drop", "A call on a room does not fail because its socket was cut meanwhile", narrow=True
)

_CALLS_ON_A_ROOM = ("enter", "act", "next", "react", "exit")
_ENTERING = (SeatState.CONNECTING, SeatState.RECONNECTING, SeatState.STRANDED)


class Cut(Struct):
    """A call that was in flight when its socket went."""

    name: str
    call: int | None  # None for a seat's Act or its first Enter, which have no number
    sent_at: float | None  # not known of that Enter
    cut_at: float
    by_us: bool
    resumed: bool = False


class DropNotes(Struct):
    cuts: dict[int, Cut] = {}  # by connection


@on(seen.SocketLost)
def _socket_lost(judge: Judge, it: seen.SocketLost) -> None:
    client, cuts = judge.state.clients[it.connection], judge.notes(DropNotes).cuts
    if it.connection in cuts:
        return
    waiting = [
        Cut(call.name, number, call.sent_at, it.at, it.by_us)
        for number, call in judge.state.calls.items()
        if call.connection == it.connection
    ]
    if client.attempt is not None:
        waiting.append(Cut("act", None, client.attempt.sent_at, it.at, it.by_us))
    if not waiting and client.seat in _ENTERING:
        waiting.append(Cut("enter", None, None, it.at, it.by_us))
    # A connection has one call in flight. The later ones are not sent until it has resumed.
    cut = min(waiting, key=lambda cut: cut.sent_at or 0, default=None)
    if cut is not None and cut.name in _CALLS_ON_A_ROOM:
        cuts[it.connection] = cut


@on(seen.Resumed)
def _resumed(judge: Judge, it: seen.Resumed) -> None:
    if (cut := judge.notes(DropNotes).cuts.get(it.connection)) is not None:
        cut.resumed = True


def take_cut(judge: Judge, connection: int | None, call: int | None) -> Cut | None:
    """Ends the watch on a call. Returns its cut, if it had one and its outcome came after the resume."""
    if DropNotes.__name__ not in judge.state.notes:  # Most tables never lose a socket.
        return None
    cuts = judge.notes(DropNotes).cuts
    if connection not in cuts or cuts[connection].call != call:
        return None
    cut = cuts.pop(connection)
    return cut if cut.resumed else None


@on(seen.ActionAnswered)
def _action_answered(judge: Judge, it: seen.ActionAnswered) -> None:
    if take_cut(judge, it.connection, None):
        judge.ran(CALL_SURVIVES_DROP)


@on(seen.CallAnswered)
@on(seen.CallRefused)
@on(seen.CallDropped)
def _call_ended(judge: Judge, it: seen.OnCall) -> None:
    call = it.call
    if call.connection and take_cut(judge, call.connection, call.number) and type(it) is not seen.CallDropped:
        judge.ran(CALL_SURVIVES_DROP)


@on(seen.Entered)
def _entered(judge: Judge, it: seen.Entered) -> None:
    """It is not counted as a run, since the cut may have come between two tries of the Enter."""
    take_cut(judge, it.connection, None)


@on(seen.ConnectionEnded)
@on(seen.ClientRemoved)
def _forget(judge: Judge, it: seen.OnConnection) -> None:
    judge.notes(DropNotes).cuts.pop(it.connection, None)


def cut_behind(judge: Judge, failure: Failure, connection: int | None, call: int | None) -> Cut | None:
    """Takes every failure. Returns the cut, if this is the bare error of a call that was in flight then."""
    cut = take_cut(judge, connection, call) if failure.kind is FailureKind.ERROR else None
    return cut if failure.bare else None


def report(judge: Judge, cut: Cut, failure: Failure, connection: int | None) -> None:
    when = "while" if cut.sent_at is None else f"{1000 * (cut.cut_at - cut.sent_at):.1f} ms after"
    problem = (
        f"{'we had just cut the socket' if cut.by_us else 'the socket had just been cut'}, {when} "
        f"{cut.name.title()} was sent, and the call failed on the resumed connection: {failure.words}"
    )
    judge.ran(CALL_SURVIVES_DROP)
    judge.report(Violation(CALL_SURVIVES_DROP, problem, connection=connection))
    hand = judge.state.hand
    if cut.name == "act" and hand is not None and not hand.disrupted:
        # The action is lost, so it is no longer in doubt and must not explain a later move.
        hand.unplaced = [it for it in hand.unplaced if not (it.in_doubt and it.sent_at == cut.sent_at)]
