"""Makes the calls of one table or bot, rides out what may pass, and tells the judge of every try."""

import asyncio
import errno
import itertools
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

from botclients.browser.limits import Limit
from botclients.rooms import (
    CallRecord,
    ContractMismatch,
    Identity,
    Refused,
    RoomsApi,
    RoomsError,
    RoomsHub,
    ServerFault,
    Unreachable,
)
from botclients.rooms.codes import GAME_NOT_ROOMS, NOT_FOUND
from botclients.signalr import CallLost, ConnectFailed, ConnectionEnd, EndReason, HubConnection, HubError
from botclients.signalr.records import DECODE_ERRORS
from harness.base.meter import LONGEST_LABEL
from harness.behaviours.context import Unanswered
from harness.engine.observer import Observer
from harness.engine.round_trips import TableTiming
from harness.engine.services import Services, TableLost
from harness.judge.findings import GiveUp
from harness.judge.observations import (
    WALKER_ROLES,
    Call,
    CallAnswered,
    CallDropped,
    CallFailed,
    CallRefused,
    CallSent,
    Carrier,
    ConnectionEnded,
    Failure,
    FailureKind,
    Received,
    Role,
)

T = TypeVar("T")

RETRY_S = 0.5
LONGEST_RATE_LIMIT_PAUSE_S = 10.0
NULL = Raw(b"null")


def failure_of(error: Exception) -> Failure:
    """For any error of the clients but a refusal."""
    connecting, status, number = isinstance(error, ConnectFailed), getattr(error, "status", None), None
    if isinstance(error, Unreachable | ConnectFailed) and status is None:
        kind, number = FailureKind.TIMEOUT if error.timed_out else FailureKind.UNREACHABLE, error.errno
    elif isinstance(error, ContractMismatch) or (status is not None and status < 300):
        kind = FailureKind.MALFORMED
    else:
        kind = FailureKind.ERROR
    trace_id = error.trace_id if isinstance(error, ServerFault) else None
    bare = isinstance(error, HubError) and error.bare
    limit = isinstance(error, RoomsError | ConnectFailed) and error.limit is not None
    kept = isinstance(error, Unreachable) and error.on_kept_connection
    name = errno.errorcode.get(number or 0)
    return Failure(kind, str(error), status, name, trace_id, connecting, bare, limit, kept)


def ending_of(end: ConnectionEnd, at: float, connection: int) -> ConnectionEnded:
    final = end.reason is EndReason.SERVER_CLOSED and not end.allow_reconnect
    name, limit = errno.errorcode.get(end.errno or 0), end.limit is not None
    return ConnectionEnded(at, connection, end.reason, end.detail, end.status, name, final, limit)


def received(at: float, who: Identity, connection: int, carrier: Carrier, name: str, raw: Raw) -> Received:
    return Received(at, who.profile_id, connection, carrier, name[:LONGEST_LABEL], raw)


def _pause_for(limit: Limit, tries: int) -> float:
    return max(limit.retry_after, min(2.0 ** min(tries, 8), LONGEST_RATE_LIMIT_PAUSE_S))


class Caller:
    """A call is tried until it is answered or refused, or the judge gives the table up."""

    __slots__ = ("_api", "_body", "_observer", "_services", "_timing", "limited_until", "lost")

    def __init__(self, services: Services, observer: Observer, timing: TableTiming) -> None:
        self.lost: GiveUp | None = None
        self.limited_until = -math.inf  # the end of the latest wait for a rate limit
        self._services = services
        self._observer = observer
        self._timing = timing
        self._body = b""
        self._api = self._make_api(caller_repeats=True)

    def _make_api(self, caller_repeats: bool) -> RoomsApi:
        api, timeout = self._services.platform.api, self._services.plan.call_timeout_s
        return RoomsApi(
            api.session, api.base_url, timeout=timeout, observer=self._note, caller_repeats=caller_repeats
        )

    def _note(self, record: CallRecord) -> None:
        # The call returns before any other task runs, so its caller finds its own body here.
        self._body = record.body
        self._services.round_trips.took(record.name, record.seconds)
        if isinstance(record.error, Refused) and record.identity is not None:
            with suppress(*DECODE_ERRORS):
                body, now = msgspec.json.decode(record.body, type=Raw), self._services.clock.now()
                profile = record.identity.profile_id
                self._observer.observe(Received(now, profile, None, Carrier.REFUSAL, record.name, body))

    async def ask(
        self,
        method: Callable[..., Awaitable[T]],
        who: Identity,
        *arguments: object,
        role: Role | None = None,
        before_repeat: Callable[[], Awaitable[object]] | None = None,
        **fields: Any,
    ) -> T:
        """Calls a method of `RoomsApi`. Raises Refused, or TableLost."""
        told = msgspec.to_builtins([*arguments, fields] if fields else list(arguments))

        def send(api: RoomsApi) -> Awaitable[T]:
            return method(api, who, *arguments, **fields)

        return await self._try(method.__name__, who.profile_id, told, role, send, before_repeat)

    async def try_as(
        self,
        role: Role,
        method: Callable[..., Awaitable[object]],
        who: Identity,
        *arguments: object,
        **fields: Any,
    ) -> None:
        with suppress(Refused):
            await self.ask(method, who, *arguments, role=role, **fields)

    async def sign_in(self, take: Callable[[], Awaitable[T]]) -> T:
        """Gets a profile, which may take several calls and waits of our own. Only its failures are told."""
        return await self._try("sign_in", "", [], None, lambda _: take(), None)

    async def _try(
        self,
        name: str,
        profile: str,
        arguments: list[Any],
        role: Role | None,
        send: Callable[[RoomsApi], Awaitable[T]],
        before_repeat: Callable[[], Awaitable[object]] | None,
    ) -> T:
        now, observe, number = self._services.clock.now, self._observer.observe, self._observer.next_number()
        first_sent_at = waiting_since = sent_at = now()
        api, repeated = self._api, False
        for tries in itertools.count():
            if self.lost is not None:
                break
            call = Call(number, name, profile, arguments, sent_at, first_sent_at, None, role, repeated)
            try:
                if profile:
                    observe(CallSent(sent_at, call))
                try:
                    if repeated and before_repeat is not None:
                        await before_repeat()
                    answer = await send(api)
                except Refused as it:
                    pause = self._pause_after(call, it, tries)
                    refused = msgspec.structs.replace(call, name=it.call)
                    observe(
                        CallRefused(now(), refused, it.code, str(it), it.status, it.trace_id, bool(pause))
                    )
                    if not pause and self.lost is None:
                        raise
                    if it.limit is None:
                        await asyncio.sleep(pause)
                    else:
                        waiting_since = await self.wait_out_limit(pause)
                except RoomsError as error:
                    repeated = True
                    observe(CallFailed(now(), call, failure := failure_of(error), will_retry=True))
                    if failure.on_kept_connection:
                        # As a browser does, it goes again at once. This time no kept connection can fail it.
                        api = self._make_api(caller_repeats=False)
                    elif error.limit is not None:
                        waiting_since = await self.wait_out_limit(_pause_for(error.limit, tries))
                    else:
                        await asyncio.sleep(RETRY_S)
                else:
                    if profile:
                        body, self._body = NULL if answer is None else Raw(self._body), b""
                        observe(CallAnswered(answered_at := now(), call, body))
                        self._timing.note_wait(waiting_since, answered_at)
                    elif tries:
                        observe(CallDropped(now(), call))
                    return answer
            except asyncio.CancelledError:
                observe(CallDropped(now(), call))
                raise
            sent_at = now()
        assert self.lost is not None
        raise TableLost(self.lost.reason)

    async def wait_out_limit(self, seconds: float) -> float:
        """Returns when it ended: it is neither a stall nor a slow opening. May raise TableLost."""
        now = self._services.clock.now
        until = self.limited_until = now() + seconds
        while self.lost is None and (left := until - now()) > 0:
            if self._services.progress.ending and left > LONGEST_RATE_LIMIT_PAUSE_S:
                raise TableLost(f"the run ended {left:.0f} s before a rate limit would lift")
            await asyncio.sleep(min(left, RETRY_S))
        return until

    def _pause_after(self, call: Call, refusal: Refused, tries: int) -> float:
        """How long to wait before trying again, or 0 if the refusal is the answer."""
        if refusal.limit is not None:
            return _pause_for(refusal.limit, tries)
        if refusal.code == GAME_NOT_ROOMS and self._services.game.id in call.arguments:
            return 2 * RETRY_S
        # A replay needs no loaded room, and to an outsider a private room is never found.
        needs_room = call.name != "replay" and (call.role, call.name) != (Role.OUTSIDER, "get_room")
        needs_room &= call.role not in WALKER_ROLES
        loading = self._services.observers.rooms_may_be_loading(call.sent_at)
        return RETRY_S if refusal.code == NOT_FOUND and needs_room and loading else 0.0

    async def hub(
        self,
        client: int,
        connection: HubConnection | None,
        who: Identity,
        method: Callable[..., Awaitable[T]],
        arguments: tuple[object, ...],
        role: Role | None = None,
        timed: bool = True,
    ) -> T:
        """Calls a method of `RoomsHub` once, or raises Unanswered."""
        if connection is None or connection.ended:
            raise Unanswered
        now, observe, name = self._services.clock.now, self._observer.observe, method.__name__
        sent_at = now()
        call = Call(
            self._observer.next_number(),
            name,
            who.profile_id,
            list(arguments),
            sent_at,
            sent_at,
            client,
            role,
        )
        observe(CallSent(sent_at, call))
        hub = RoomsHub(connection)
        try:
            answer = await method(hub, *arguments)
        except (HubError, ContractMismatch) as error:
            if role in WALKER_ROLES and isinstance(error, HubError) and error.code is not None:
                # This is how the hub refuses a profile.
                observe(CallRefused(now(), call, error.code, f"{name} was refused: {error.code}"))
            else:
                observe(CallFailed(now(), call, failure_of(error)))
            raise Unanswered from error
        except CallLost as lost:
            observe(CallDropped(now(), call))
            if timed and lost.end.reason is EndReason.CALL_TIMEOUT:
                self._services.round_trips.time(name, sent_at, now())
            raise Unanswered from lost
        except asyncio.CancelledError:
            observe(CallDropped(now(), call))
            raise
        answered_at = now()
        if timed:
            self._services.round_trips.time_call(name, hub.last_call, sent_at, answered_at)
        if isinstance(answer, str):
            observe(CallRefused(answered_at, call, answer, f"{name} was refused: {answer}"))
        else:
            observe(CallAnswered(answered_at, call, Raw(msgspec.json.encode(answer))))
        return answer
