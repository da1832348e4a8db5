"""Makes REST calls for a table: rides out faults, and gives every refusal a cause."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from typing import TypeVar

from botclients.rooms import ContractMismatch, Refused, RoomsError, Unreachable
from harness.base.meter import Family
from harness.checks.catalog import Check
from harness.checks.record import Breach
from harness.engine.blame import blame_error
from harness.engine.ledger import TableFindings
from harness.engine.shared import Shared, TableLost

T = TypeVar("T")

RETRY_S = 0.5
RATE_LIMIT_RETRY_S = 10.0
SERVER_FAULT_TRIES = 3
# A wait this long is a stall, not a slow answer.
STALL_S = 0.5
# A new database has no games until the server has read its catalogue, which it tries every 20 s.
CATALOGUE_S = 25.0
NOT_FOUND = "http_404"
ANY = "*"
_DEAD_IDENTITY = frozenset({"http_401", "device_profile_not_found", "device_profile_moved"})


class Caller:
    def __init__(self, shared: Shared, findings: TableFindings) -> None:
        self.identities_died = False
        self.lost: str | None = None
        self._shared = shared
        self._findings = findings
        self._stalled_until = 0.0

    def note_wait(self, began: float, now: float) -> None:
        """Counts a wait for the server as stalled table-time, once however many seats shared it."""
        if now - began >= STALL_S:
            stalled = now - max(began, self._stalled_until)
            self._stalled_until = now
            self._shared.meter.count(Family.MILLISECONDS, "stalled", round(stalled * 1000))

    async def ask(self, call: Callable[[], Awaitable[T]], expect: Collection[str] = ()) -> T:
        """Raises Refused for a code in `expect`, and TableLost if the call cannot be made.

        The call may be made more than once, so it must be safe to repeat.
        """
        shared = self._shared
        first_began, faults = shared.clock(), 0
        while self.lost is None:
            began, pause = shared.clock(), RETRY_S
            try:
                answer = await call()
            except Refused as refusal:
                pause = self._pause_after(refusal, expect, shared.clock() - first_began)
            except RoomsError as error:
                # Once is enough to report a server that is away.
                if not (faults and isinstance(error, Unreachable)):
                    faults += blame_error(shared, self._findings, error, began)
                if isinstance(error, ContractMismatch) or faults >= SERVER_FAULT_TRIES:
                    raise TableLost(str(error)) from error
                if shared.disturbances.waited(first_began, shared.clock()) > shared.plan.recovery_s:
                    if faults or shared.disturbances.excuses(first_began):
                        self._findings.broke(Breach(Check.RECOVERY, f"the server never came back: {error}"))
                    raise TableLost(str(error)) from error
            else:
                self.note_wait(first_began, shared.clock())
                return answer
            await asyncio.sleep(pause)
        raise TableLost(self.lost)

    async def refusal_of(
        self, call: Callable[[], Awaitable[object]], not_found_is_due: bool = True
    ) -> Refused | None:
        """Makes a call that ought to be refused."""
        try:
            await self.ask(call, {ANY, NOT_FOUND} if not_found_is_due else {ANY})
        except Refused as refusal:
            return refusal
        return None

    def _pause_after(self, refusal: Refused, expect: Collection[str], waited: float) -> float:
        shared = self._shared
        if refusal.status == 429 and waited < 2 * 60:
            # Limits go by address, so other runs and people on this machine spend them too.
            self._findings.refused(Family.RACED, refusal.code, f"{refusal} (a rate limit)")
            return RATE_LIMIT_RETRY_S
        loading = shared.disturbances.rooms_may_be_loading(shared.clock())
        if refusal.code == NOT_FOUND and loading and NOT_FOUND not in expect:
            return RETRY_S
        if ANY in expect or refusal.code in expect:
            raise refusal
        if refusal.code == "game_not_rooms" and waited < CATALOGUE_S:
            return 2 * RETRY_S
        self.identities_died |= refusal.code in _DEAD_IDENTITY
        self.unexplained(refusal.code, str(refusal), refusal.trace_id)
        raise TableLost(str(refusal)) from refusal

    def unexplained(self, code: str, words: str, trace_id: str | None = None) -> None:
        self._findings.refused(Family.UNEXPLAINED, code, words)
        self._findings.ran(Check.REFUSAL_EXPLAINED)
        self._findings.broke(Breach(Check.REFUSAL_EXPLAINED, words, seen=code, trace_id=trace_id))
