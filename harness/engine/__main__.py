"""`python -m harness.engine`: commands on standard input, reports on standard output, until either ends."""

import asyncio
import gc
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any

import psutil

from botclients.rules.guard import GameMistake, hearing_mistakes
from harness.base.errors import CannotStart
from harness.base.limits import limit_behind
from harness.engine.engine import Engine
from harness.engine.startup import prepared
from harness.formats.findings import without_findings
from harness.formats.messages import (
    Batch,
    Command,
    Failed,
    Finish,
    Halt,
    Plan,
    Report,
    decode_command,
    encode,
)
from harness.formats.summary import Ground, Reason
from harness.judge.findings import LONGEST_TEXT

LONGEST_COMMAND_BYTES = 16 * 2**20
# If this much is unread, the worker is gone in all but name.
MOST_UNSENT_BYTES = 64 * 2**20
# Young collections stay small, so that their pauses are short. Full ones are left to `Slots`, since only
# an ended table is old garbage with cycles.
GC_THRESHOLDS = (1000, 5, 2**30)
# Sockets and cancelled tasks take a few turns of the loop to go.
CLOSING_S = 0.05


class EngineProcess:
    def __init__(
        self,
        commands: asyncio.StreamReader,
        reports: asyncio.WriteTransport,
        time_source: Callable[[], float] = time.monotonic,
    ) -> None:
        self._time_source = time_source
        self._commands = commands
        self._reports = reports
        self._engine: Engine | None = None
        self._early: list[Command] = []
        self._work: asyncio.Task[None] | None = None
        self._game_failed = False

    def report(self, message: Report) -> None:
        if self._game_failed and isinstance(message, Batch):
            message = without_findings(message)
        if self._reports.get_write_buffer_size() > MOST_UNSENT_BYTES:
            self._obey(Finish(at_once=True))
        elif not self._reports.is_closing():
            self._reports.write(encode(message))

    def _hear_of(self, mistake: GameMistake) -> None:
        """It leaves a judge or a bot halfway through a step, so nothing that follows is worth reporting."""
        if not self._game_failed:
            self._game_failed = True
            self.report(Halt(Reason(Ground.SCENARIO, str(mistake)[:LONGEST_TEXT])))

    def crash(self, error: BaseException) -> None:
        if not self._game_failed:
            self.report(self._account_of(error))
        self._obey(Finish(at_once=True))

    def _account_of(self, error: BaseException) -> Report:
        if (limit := limit_behind(error)) is None:
            return Failed(f"{type(error).__name__}: {error}", "".join(traceback.format_exception(error)))
        if self._engine is None:
            return Failed(str(limit), machine_limit=True)
        return Halt(Reason(Ground.GENERATOR, f"the run was cut short: {limit}"))

    def _on_loop_error(self, _: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        error = context.get("exception")
        # A socket's own errors reach its owner. They also come here from its transport, and from a future
        # that the HTTP client had stopped waiting for.
        unread_future = "future" in context and not isinstance(context["future"], asyncio.Task)
        of_a_socket = isinstance(error, OSError) and ("transport" in context or unread_future)
        if error is not None and not of_a_socket:
            self.crash(error)

    async def run(self) -> None:
        if not (first := await self._commands.readline()):
            return
        plan = decode_command(first)
        assert isinstance(plan, Plan)
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(self._on_loop_error)
        loop.add_signal_handler(signal.SIGTERM, self._obey, Finish(at_once=True))
        self._work = asyncio.create_task(self._play(plan))
        listener = asyncio.create_task(self._listen())
        with hearing_mistakes(self._hear_of):
            await asyncio.wait([self._work])
        listener.cancel()
        loop.set_exception_handler(lambda *_: None)  # what is torn down from here on is no fault

    async def _play(self, plan: Plan) -> None:
        process = psutil.Process()
        descriptors, tasks = process.num_fds(), len(asyncio.all_tasks())
        try:
            async with prepared(plan, self.report, self.crash, self._time_source) as services:
                gc.freeze()
                self._engine = Engine(services)
                for command in self._early:
                    self._engine.obey(command)
                await self._engine.run()
            await asyncio.sleep(CLOSING_S)
            self._engine.send_last_batch((descriptors, process.num_fds()), (tasks, len(asyncio.all_tasks())))
        except CannotStart as error:
            self.report(Failed(str(error), machine_limit=limit_behind(error) is not None))
        except Exception as error:
            self.crash(error)

    async def _listen(self) -> None:
        while line := await self._commands.readline():
            self._obey(decode_command(line))
        self._obey(Finish(at_once=True))

    def _obey(self, command: Command) -> None:
        if self._engine is not None:
            self._engine.obey(command)
        elif not isinstance(command, Finish):
            self._early.append(command)
        elif self._work is not None:
            self._work.cancel()


async def serve() -> None:
    loop = asyncio.get_running_loop()
    commands = asyncio.StreamReader(LONGEST_COMMAND_BYTES)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(commands), sys.stdin)
    # A user's strategy may print, and that must not end up among the reports.
    pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    reports, protocol = await loop.connect_write_pipe(_Flushed, pipe)
    await EngineProcess(commands, reports).run()
    reports.close()
    await asyncio.wait([protocol.closed], timeout=10)


class _Flushed(asyncio.Protocol):
    def __init__(self) -> None:
        self.closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set_result(None)


def main() -> None:
    sys.path += sys.argv[1:]  # where a user's strategy may be
    gc.set_threshold(*GC_THRESHOLDS)
    try:
        from uvloop import new_event_loop
    except ImportError:
        from asyncio import new_event_loop  # type: ignore[assignment]
    new_event_loop().run_until_complete(serve())
    # Cancelling thousands of tasks one by one would only delay the exit.
    os._exit(0)


if __name__ == "__main__":
    main()
