"""What `repro` and `explore` share: their server, its deploys, and an engine in this process."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console

from botclients.rules.guard import GameMistake, hearing_mistakes
from harness.base.errors import CannotStart
from harness.base.signals import ending_signals
from harness.config.settings import Settings
from harness.deploys.kinds import Kind
from harness.deploys.perform import perform
from harness.engine.scripts.attempts import Attempt, Attempts, DeployFailed
from harness.engine.startup import prepared
from harness.formats.folder import EVIDENCE, RunFolder
from harness.formats.messages import Notice, Plan, Report
from harness.formats.script import Deploy
from harness.master.aim import StrikeDelays, release_times
from harness.master.archive import Archive
from harness.master.deployer import DEPLOY_TIMEOUT_S, STILL_SHARE
from harness.master.run import plan_for
from harness.master.server import Server, open_server
from harness.outputs.terminal import say
from harness.scenario import API, Scenario

SCRIPT = "script.json"


class ThreadDeployer:
    """Makes each deploy in a thread, so that the bots go on meanwhile."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._delays = StrikeDelays()

    async def deploy(self, step: Deploy, before_strike: Callable[[], Awaitable[None]]) -> float | None:
        server, service, loop = self._server, step.service or API, asyncio.get_running_loop()

        async def announce() -> None:
            await before_strike()

        outcome = await asyncio.to_thread(
            perform,
            server.drivers[service],
            Kind(step.kind),
            url=server.url,
            ca_file=server.ca_file,
            hold_s=step.hold_s,
            timeout_s=DEPLOY_TIMEOUT_S,
            service=service,
            before_strike=lambda: asyncio.run_coroutine_threadsafe(announce(), loop).result(),
        )
        if outcome.problem is not None and outcome.unnoticed_s is None:
            raise DeployFailed(f"a deploy went wrong: {outcome.problem}")
        return None if outcome.unnoticed_s is None else STILL_SHARE * outcome.unnoticed_s

    def release_times(self, step: Deploy, actions: int) -> list[float]:
        return release_times([actions], self._delays.expected_s(step.kind))[0]

    def note_delay(self, step: Deploy, delay_s: float) -> None:
        self._delays.note(step.kind, step.aimed, delay_s)


@dataclass
class Session:
    console: Console
    server: Server
    plan: Plan
    archive: Archive

    def keep(self, attempt: Attempt) -> None:
        """Stores its evidence and history. A disk that is full must not hide what was found."""
        try:
            for evidence in attempt.evidence:
                self.archive.add_evidence(evidence)
            for part in attempt.observers.histories:
                self.archive.add_history(part)
        except OSError as error:
            say(self.console, f"Warning: the evidence cannot be written: {error.strerror}", "yellow")

    def play(self, work: Callable[[Attempts], Awaitable[None]]) -> str | None:
        """Returns why the work was cut short, if it was."""
        cut_short = asyncio.run(self._play(work))
        # An embedded stand-in that has stopped for a cause of ours must not be blamed for it.
        if (failure := self.server.failure()) is not None:
            raise CannotStart(failure.text)
        return cut_short

    async def _play(self, work: Callable[[Attempts], Awaitable[None]]) -> str | None:
        crashes: list[BaseException] = []

        def report(it: Report) -> None:
            if isinstance(it, Notice):
                say(self.console, it.text)

        def crash(error: BaseException) -> None:
            crashes.append(error)
            working.cancel()

        def interrupt(number: int) -> None:
            """A closing terminal sends SIGHUP twice, and the second must not stop the clearing up."""
            if number != signal.SIGHUP or not working.cancelling():
                working.cancel()

        async def with_engine() -> str | None:
            async with (
                prepared(self.plan, report, crash) as services,
                Attempts(services, ThreadDeployer(self.server)).ticking() as attempts,
            ):
                await work(attempts)
            return None if attempts.failure is None else str(attempts.failure)

        def on_loop_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
            """A game's mistake has been heard already, and gets one line instead of a traceback."""
            if not isinstance(context.get("exception"), GameMistake):
                loop.default_exception_handler(context)

        asyncio.get_running_loop().set_exception_handler(on_loop_error)
        working = asyncio.create_task(with_engine())
        for number in ending_signals():
            asyncio.get_running_loop().add_signal_handler(number, interrupt, number)
        with hearing_mistakes(crash):
            await asyncio.wait([working])
        if crashes:
            raise crashes[0]
        return "it was interrupted" if working.cancelled() else working.result()


def claim(out: Path | None, command: str) -> RunFolder:
    if out is not None and any((out / name).exists() for name in (SCRIPT, EVIDENCE)):
        raise CannotStart(f"{out} already holds results, which are not overwritten: choose another --out")
    return RunFolder.claim(out, command)


@contextmanager
def open_session(
    console: Console, scenario: Scenario, settings: Settings, folder: RunFolder
) -> Iterator[Session]:
    """The scenario says only which game, profiles and deploys are needed."""
    notify = partial(say, console)
    with ExitStack() as held:
        # This takes away the mark of a run that is under way, and the folder too if it has stayed empty.
        held.callback(folder.release)
        server = open_server(scenario, settings, folder, held, notify)
        yield Session(console, server, plan_for(scenario, settings, server), Archive(folder, False, notify))
