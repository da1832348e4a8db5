"""Decides whose fault a failure is: a planned fault's, the generator's or the server's."""

import errno

from botclients.rooms import ContractMismatch, ServerFault, Unreachable
from botclients.signalr import ConnectFailed, ConnectionEnd, EndReason, HubError
from harness.base.meter import Family
from harness.checks.catalog import Check
from harness.checks.record import Breach, Findings, Viewpoint
from harness.engine.shared import Shared

_LOCAL_LIMITS = frozenset(
    {errno.EMFILE, errno.ENFILE, errno.EADDRNOTAVAIL, errno.EADDRINUSE, errno.ENOBUFS, errno.ENOMEM}
)
_CHECK_FOR_END = {
    EndReason.SILENT: Check.ANSWERS_IN_TIME,
    EndReason.CALL_TIMEOUT: Check.ANSWERS_IN_TIME,
    EndReason.PROTOCOL: Check.CONTRACT,
}


def _check_for(error: Exception) -> Check:
    if isinstance(error, Unreachable | ConnectFailed) and error.timed_out:
        return Check.ANSWERS_IN_TIME
    if isinstance(error, ServerFault | HubError):
        return Check.SERVER_ERRORS
    if isinstance(error, ConnectFailed) and error.status is not None:
        return Check.CONTRACT if error.status < 300 else Check.SERVER_ERRORS
    return Check.CONTRACT if isinstance(error, ContractMismatch) else Check.SERVER_STAYS_UP


def blame_error(
    shared: Shared, findings: Findings, error: Exception, began: float, at: Viewpoint | None = None
) -> bool:
    """Reports a failed call or connection attempt. Answers whether the server is to blame."""
    if isinstance(error, Unreachable | ConnectFailed) and error.errno in _LOCAL_LIMITS:
        shared.meter.count(Family.LOCAL_ERRORS, errno.errorcode[error.errno])
        shared.hit_local_limit_at = shared.clock()
        return False
    check = _check_for(error)
    # No deploy excuses a malformed message.
    if check is not Check.CONTRACT and shared.disturbances.excuses(began):
        return False
    if check is Check.ANSWERS_IN_TIME and shared.disturbances.we_stalled(shared.clock()):
        return False
    trace_id = error.trace_id if isinstance(error, ServerFault) else None
    findings.broke(Breach(check, str(error), viewpoint=at, trace_id=trace_id))
    return True


def blame_disconnect(
    shared: Shared,
    findings: Findings,
    end: ConnectionEnd | None,
    heard_at: float,
    at: Viewpoint | None = None,
) -> None:
    """Reports a socket (`end` is None) or a connection that we did not drop ourselves."""
    garbled = end is not None and end.reason is EndReason.PROTOCOL
    if not garbled and shared.disturbances.excuses(heard_at):
        shared.meter.count(Family.DISCONNECTS, "deploy")
    elif not garbled and shared.disturbances.we_stalled(shared.clock()):
        shared.meter.count(Family.DISCONNECTS, "generator")
    else:
        shared.meter.count(Family.DISCONNECTS, "server")
        check = _CHECK_FOR_END.get(end.reason, Check.CONNECTION_KEPT) if end else Check.CONNECTION_KEPT
        problem = f"the connection ended: {end.detail}" if end else "the socket was cut"
        findings.broke(Breach(check, problem, viewpoint=at))
