"""Every call is answered, and soon."""

from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from harness.judge.check import Check, Kind, Together
from harness.judge.checks import connections
from harness.judge.checks.connections import ANSWERS_IN_TIME, CONTRACT, RECOVERY_DELAYS, SERVER_ERRORS
from harness.judge.excuses import DEPENDENCY, GENERATOR_PAUSE, SEATS_RETURNING, WITHHELD_ACKS
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import (
    ActionAnswered,
    CallAnswered,
    CallFailed,
    CallRefused,
    ClientRemoved,
    Connected,
    Connecting,
    ConnectionFailed,
    FailureKind,
    LoopPaused,
    OnConnection,
    SeatChanged,
    Tick,
)
from harness.judge.state import LONG_AGO, Client, TableState

T = TypeVar("T")

FREEZE_S = 5
NO_FREEZE = Check(
    "no-freeze", f"No call waits over {FREEZE_S} s for its answer outside a planned deploy", Kind.DEADLINE
)
MOST_FAILURES = 3
KEPT_PAUSES = 64
_OF_AN_ANSWER = Together(CONTRACT, SERVER_ERRORS, ANSWERS_IN_TIME, NO_FREEZE)
_DELAYS = (SEATS_RETURNING, DEPENDENCY, WITHHELD_ACKS)

_decoder: Any = cache(msgspec.json.Decoder)


class FreezeNotes(Struct):
    reported_at: float = LONG_AGO
    connecting_since: dict[int, float] = {}  # by connection
    pauses: list[tuple[float, float]] = []  # of our own loop: when each began and ended


def body_of(answer: CallAnswered, shape: type[T]) -> T:
    """The client has already read the body in this shape, or the call would have failed."""
    body: T = _decoder(shape).decode(answer.body)
    return body


@on(ActionAnswered)
@on(CallAnswered)
@on(CallRefused)
def _answered(judge: Judge, _: object) -> None:
    judge.checked[_OF_AN_ANSWER] += 1


@on(CallFailed)
def _failed(judge: Judge, it: CallFailed) -> None:
    call, failure = it.call, it.failure
    if connections.is_limit(judge, failure.status, failure.limit, call.sent_at):
        connections.meet_unknown_limit(judge, call.name, failure.status, call.first_sent_at)
        return
    tries = judge.state.calls.get(call.number)
    again = tries is not None and tries.failures > 0 and failure.kind is FailureKind.UNREACHABLE
    reported = connections.judge_failure(judge, failure, call.sent_at, call.connection, again, call.number)
    if tries is None:
        return
    tries.failures += reported
    if failure.kind is FailureKind.MALFORMED or tries.failures >= MOST_FAILURES:
        judge.give_up(failure.words)
    elif judge.overdue("retries", call.first_sent_at, judge.setup.recovery_s, RECOVERY_DELAYS):
        connections.give_up_recovery(
            judge, f"the server never came back: {failure.words}", call.first_sent_at
        )


@on(Connecting)
def _connecting(judge: Judge, it: Connecting) -> None:
    judge.notes(FreezeNotes).connecting_since[it.connection] = it.at


@on(Connected)
@on(ConnectionFailed)
@on(SeatChanged)
@on(ClientRemoved)
def _no_longer_connecting(judge: Judge, it: OnConnection) -> None:
    judge.notes(FreezeNotes).connecting_since.pop(it.connection, None)


@on(LoopPaused)
def _paused(judge: Judge, it: LoopPaused) -> None:
    # A pause is told again if it goes on, so one that ends after this one began is part of it.
    notes, began = judge.notes(FreezeNotes), it.at - it.seconds
    notes.pauses = [*(pause for pause in notes.pauses[-KEPT_PAUSES:] if pause[1] <= began), (began, it.at)]


@on(Tick)
def _judge_freeze(judge: Judge, _: Tick) -> None:
    state, notes = judge.state, judge.notes(FreezeNotes)
    waits = [*_waits(state), *((since, "connect") for since in notes.connecting_since.values())]
    if state.lost or not waits:
        return
    since, name = min(waits)
    # One freeze holds up several calls of a table, and is reported once.
    if since <= notes.reported_at or not judge.overdue("freeze", since, FREEZE_S, _DELAYS):
        return
    # A pause of ours takes only its own length off the wait, or short ones could hide any freeze.
    start = judge.deadline_start(since, _DELAYS)
    paused = sum(ended - max(began, start) for began, ended in notes.pauses if ended > start)
    if state.now - start - paused <= FREEZE_S:
        judge.grant_once("freeze in a pause", since, GENERATOR_PAUSE)
        return
    judge.ran(NO_FREEZE)
    notes.reported_at, waited = state.now, state.now - since
    problem = f"the server has left a call to {name} unanswered for {waited:.0f} s"
    judge.report(Violation(NO_FREEZE, problem, FREEZE_S, round(waited, 2)))


def _waits(state: TableState) -> list[tuple[float, str]]:
    """Since when each open call has been waiting for the server alone, and its name."""
    clients = state.clients
    sent: list[tuple[float | None, str, Client | None]] = [
        (call.sent_at, call.name, clients.get(call.connection or 0)) for call in state.calls.values()
    ]
    sent += [(it.attempt.sent_at, "act", it) for it in clients.values() if it.attempt is not None]
    waits = []
    for at, name, client in sent:
        reachable_since = LONG_AGO if client is None or client.seat is None else client.prompt_since
        if at is not None and reachable_since is not None:
            waits.append((max(at, reachable_since), name))
    return waits
