"""Whose doing it is when a connection or a call fails, and whether every seat comes back."""

import math

from botclients.rooms import SeatState
from botclients.signalr import EndReason
from harness.base.meter import Family
from harness.formats.summary import Ground
from harness.judge import excuses
from harness.judge.check import Check, Kind
from harness.judge.checks import drops, sessions
from harness.judge.excuses import (
    ALREADY_REPORTED,
    KEPT_CONNECTION,
    LONG_GENERATOR_PAUSE,
    MACHINE_LIMIT,
    OUTAGES,
    UNKNOWN_LIMIT,
)
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import (
    ClientRemoved,
    ConnectionEnded,
    ConnectionFailed,
    Failure,
    FailureKind,
    Link,
    Phase,
    Resumed,
    Role,
    SeatChanged,
    SocketLost,
    Tick,
)
from harness.judge.state import Client

RECOVERY = Check("recovery", "Every seat is back at its table by the recovery deadline", Kind.DEADLINE)
SERVER_STAYS_UP = Check(
    "server-stays-up", "The server neither restarts nor goes away outside a planned deploy", Kind.STRAIN
)
CONNECTION_KEPT = Check(
    "connection-kept", "The server ends no connection outside a planned deploy", Kind.STRAIN
)
SERVER_ERRORS = Check(
    "server-errors", "No 5xx, redirect or hub exception outside a planned deploy", Kind.STRAIN
)
ANSWERS_IN_TIME = Check("answers-in-time", "No call times out outside a planned deploy", Kind.DEADLINE)
CONTRACT = Check("contract", "Every message is well formed, with the fields and types that clients rely on")

RECOVERY_DELAYS = (*OUTAGES, LONG_GENERATOR_PAUSE)
# A limit that the contract does not have has already cost the run its pass, so it is not waited out for long.
UNKNOWN_LIMIT_PATIENCE_S = 15.0
_MACHINE_LIMITS = frozenset({"EMFILE", "ENFILE", "EADDRNOTAVAIL", "EADDRINUSE", "ENOBUFS", "ENOMEM"})
_CHECK_FOR_FAILURE = {
    FailureKind.TIMEOUT: ANSWERS_IN_TIME,
    FailureKind.UNREACHABLE: SERVER_STAYS_UP,
    FailureKind.ERROR: SERVER_ERRORS,
    FailureKind.MALFORMED: CONTRACT,
}
_CHECK_FOR_END = {
    EndReason.SILENT: ANSWERS_IN_TIME,
    EndReason.CALL_TIMEOUT: ANSWERS_IN_TIME,
    EndReason.PROTOCOL: CONTRACT,
}
_SILENT_LINKS = (Link.SILENT, Link.NO_ACKS)


def judge_failure(
    judge: Judge, failure: Failure, began: float, connection: int | None, again: bool, call: int | None = None
) -> bool:
    """Returns whether it was reported. `again` says that this outage has been reported already."""
    state, check = judge.state, _CHECK_FOR_FAILURE[failure.kind]
    cut = drops.cut_behind(judge, failure, connection, call)
    if _is_machine_limit(judge, failure.errno):
        return False
    # No deploy excuses a malformed message.
    if check is not CONTRACT and judge.excuses(began, *OUTAGES):
        return False
    if check is ANSWERS_IN_TIME and judge.excuses(state.now, LONG_GENERATOR_PAUSE):
        return False
    if failure.on_kept_connection:
        judge.grant(KEPT_CONNECTION)
        return False
    if again or state.lost:
        judge.grant(ALREADY_REPORTED)
        return False
    if cut is not None:
        drops.report(judge, cut, failure, connection)
    else:
        judge.report(Violation(check, failure.words, connection=connection, trace_id=failure.trace_id))
    return True


def _is_machine_limit(judge: Judge, errno: str | None) -> bool:
    if errno is None or errno not in _MACHINE_LIMITS:
        return False
    judge.state.machine_limited_at = judge.state.now
    judge.counts.meter.count(Family.LOCAL_ERRORS, errno)
    judge.grant(MACHINE_LIMIT)
    return True


def is_limit(judge: Judge, status: int | None, limit: bool, began: float) -> bool:
    """During a deploy a proxy's 503 is its word for the outage, whatever else it says."""
    return status == 429 or (limit and judge.deadline_start(-math.inf, OUTAGES) < began)


def meet_unknown_limit(judge: Judge, what: str, status: int | None, since: float) -> None:
    state = judge.state
    state.rate_limited_at = state.now
    judge.grant(UNKNOWN_LIMIT)
    problem = f"{what} met a rate limit (HTTP {status}) that the platform's contract does not have"
    judge.counts.doubt(Ground.RATE_LIMIT, problem)
    if state.now - since > UNKNOWN_LIMIT_PATIENCE_S:
        judge.give_up(problem)


@on(ConnectionFailed)
def _connection_failed(judge: Judge, it: ConnectionFailed) -> None:
    client, failure = judge.state.clients[it.connection], it.failure
    if is_limit(judge, failure.status, failure.limit, client.tried_at):
        meet_unknown_limit(judge, "connecting to the hub", failure.status, client.lost_at)
        return
    if failure.status == 401 and client.role is Role.NO_DEVICE:
        judge.counts.refusal(Family.PROVOKED, "http_401", "a connection without a device was refused")
        return
    began = client.heard_at if client.seat is SeatState.SEATED else client.tried_at
    if client.doubt_sent_at is not None and failure.kind is FailureKind.ERROR and not failure.connecting:
        # A table whose every action throws hears nothing, so its last news may lie in an outage long past.
        began = client.doubt_sent_at
    client.doubt_sent_at = None
    signed_out = failure.status == 401
    if signed_out and sessions.has_session(judge, client) and not judge.state.lost:
        if not judge.excuses(began, *OUTAGES):
            sessions.report_refused(judge, client, failure.words)
        return
    again = client.outage_reported and failure.connecting and not signed_out
    if judge_failure(judge, failure, began, client.number, again):
        client.outage_reported = failure.connecting
        if signed_out:
            judge.give_up("the server no longer knows the bots' devices", SERVER_ERRORS)
        elif failure.kind is FailureKind.MALFORMED and not failure.connecting:
            judge.give_up(failure.words, CONTRACT)


@on(SocketLost)
def _socket_lost(judge: Judge, it: SocketLost) -> None:
    client = judge.state.clients[it.connection]
    client.resuming_our_cut, client.tried_at = it.by_us, it.at
    _judge_disconnect(judge, client, it.by_us, CONNECTION_KEPT, "the socket was cut")


@on(Resumed)
def _resumed(judge: Judge, it: Resumed) -> None:
    judge.state.clients[it.connection].resuming_our_cut = None
    judge.ran(CONNECTION_KEPT)


@on(ConnectionEnded)
def _connection_ended(judge: Judge, it: ConnectionEnded) -> None:
    client = judge.state.clients[it.connection]
    our_cut, client.resuming_our_cut = client.resuming_our_cut, None
    judge.ran(CONNECTION_KEPT)
    if it.reason is EndReason.CLOSED:
        return
    by_us = it.reason is EndReason.ABANDONED
    if our_cut is None:
        # A seat also abandons a connection on which it failed to enter, and that failure has been judged.
        if client.seat is SeatState.AWAY or not by_us:
            check = _CHECK_FOR_END.get(it.reason, CONNECTION_KEPT)
            asking = any(call.connection == client.number for call in judge.state.calls.values())
            if it.reason is EndReason.SILENT and client.role is Role.WALKER and not asking:
                check = CONNECTION_KEPT  # No answer was due, so it is the server's pings that are missing.
            _judge_disconnect(judge, client, by_us, check, f"the connection ended: {it.detail}")
    elif not by_us:
        judge.counts.meter.count(Family.RECONNECTS, "resume_failed")
        if is_limit(judge, it.status, it.limit, client.tried_at):
            meet_unknown_limit(judge, "resuming a connection", it.status, client.tried_at)
        elif _is_machine_limit(judge, it.errno):
            return
        elif our_cut and not judge.excuses(client.tried_at, *excuses.CALL_DELAYS):
            problem = f"a stateful resume straight after a blip failed: {it.detail}"
            judge.report(Violation(CONNECTION_KEPT, problem, connection=client.number))


def _judge_disconnect(judge: Judge, client: Client, by_us: bool, check: Check, problem: str) -> None:
    excusable = check is not CONTRACT
    if by_us:
        cause = "phone"
    elif excusable and client.link in _SILENT_LINKS:
        judge.grant(excuses.SILENT_PHONE)
        cause = "phone"
    elif excusable and judge.excuses(client.heard_at, *OUTAGES):
        cause = "deploy"
    elif excusable and judge.excuses(judge.state.now, LONG_GENERATOR_PAUSE):
        cause = "generator"
    else:
        judge.report(Violation(check, problem, connection=client.number))
        cause = "server"
    judge.counts.meter.count(Family.DISCONNECTS, cause)


@on(ConnectionEnded)
def _told_not_to_return(judge: Judge, it: ConnectionEnded) -> None:
    """Such a seat makes no further try, so there is no deadline to wait for. A locked phone does try."""
    state, client = judge.state, judge.state.clients[it.connection]
    wanted = client.seat is not None and not state.lost and state.phase is not Phase.LEAVING
    if it.final and wanted and client.link is not Link.SILENT:
        judge.counts.meter.count(Family.RECONNECTS, "failed")
        problem = "the server closed a seat's connection without allowReconnect, so the page does not return"
        give_up_recovery(judge, problem, it.at, client.number)


@on(SeatChanged)
def _seat_returned(judge: Judge, it: SeatChanged) -> None:
    client = judge.state.clients[it.connection]
    if it.state is SeatState.SEATED and client.entries > 1 and not client.resumed:
        judge.ran(RECOVERY)


@on(ClientRemoved)
def _forget_deadline(judge: Judge, it: ClientRemoved) -> None:
    judge.state.excused_deadlines.pop(f"seat {it.connection}", None)


@on(Tick)
def _judge_recovery(judge: Judge, _: Tick) -> None:
    state = judge.state
    for client in state.clients.values():
        if (
            client.seat in (SeatState.SEATED, SeatState.AWAY, None)
            or state.lost
            or state.phase is Phase.LEAVING
        ):
            continue
        if judge.overdue(f"seat {client.number}", client.lost_at, judge.setup.recovery_s, RECOVERY_DELAYS):
            judge.counts.meter.count(Family.RECONNECTS, "failed")
            waited = state.now - judge.deadline_start(client.lost_at, RECOVERY_DELAYS)
            what = "Enter still gives a seat null" if client.turned_away else f"a seat is still {client.seat}"
            give_up_recovery(judge, f"{what} after {waited:.0f} s", client.lost_at, client.number)


def give_up_recovery(judge: Judge, problem: str, since: float, connection: int | None = None) -> None:
    if judge.excuses(since, MACHINE_LIMIT, UNKNOWN_LIMIT):
        judge.give_up(f"{problem}, because a limit was met")
    else:
        judge.ran(RECOVERY)
        judge.report_and_give_up(Violation(RECOVERY, problem, connection=connection))
