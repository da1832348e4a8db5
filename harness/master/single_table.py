"""One judged table in this process, with no Locust: what `join` and the pytest fixtures play at."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from msgspec.structs import replace

from botclients.bots.table import LEAVING_S, usual_strategy
from botclients.rooms import Identity, RoomsError
from botclients.rules.guard import GameMistake, hearing_mistakes
from harness.base.errors import CannotStart
from harness.base.meter import Family
from harness.base.parsing import LONGEST_S
from harness.base.words import counted
from harness.config.games import playable_game
from harness.config.scenario_rules import check_name, strategy_name
from harness.config.settings import Settings
from harness.engine.judged import JudgedTable
from harness.engine.services import Services
from harness.engine.startup import prepared
from harness.formats.evidence import Evidence
from harness.formats.folder import RunFolder
from harness.formats.messages import Notice, Report
from harness.formats.summary import Ground, Reason
from harness.judge import CHECKS
from harness.master.archive import Archive
from harness.master.run import plan_for
from harness.master.server import Server, check_intent, open_server
from harness.scenario import Scenario, TableKind


class Findings:
    """What the table's judge has found so far. The folder is asked for only when there is evidence."""

    def __init__(
        self,
        services: Services,
        settings: Settings,
        folder: Callable[[], RunFolder],
        notify: Callable[[str], None],
    ) -> None:
        self.evidence: dict[str, Evidence] = {}  # by id, in the order of finding
        self.folder: RunFolder | None = None
        self.meter = services.meter
        self._observers, self._allowed, self._notify = services.observers, settings.allow, notify

        @cache
        def archive() -> Archive:
            self.folder = folder()
            return Archive(self.folder, settings.every_history, notify)

        self._archive = archive
        self._final: list[Reason] | None = None

    def stop(self) -> None:
        """Nothing that is found from now on counts."""
        self.collect()
        self._final = self.reasons()

    def collect(self) -> None:
        if self._final is not None:
            return
        observers = self._observers
        evidence, histories = observers.evidence, observers.histories
        observers.evidence, observers.histories = [], []
        observers.counts.flush_checked()
        observers.counts.deals.clear()  # One table has too few for the tests across hands.
        self.evidence |= {it.id: it for it in evidence}
        try:
            for each in evidence:
                self._archive().add_evidence(each)
            for part in histories:
                self._archive().add_history(part)
        except (OSError, CannotStart) as error:
            self._notify(f"The evidence cannot be stored: {error}")

    def only_warns(self, check: str) -> bool:
        return CHECKS[check].warns or check in self._allowed

    def reasons(self) -> list[Reason]:
        """All that stands against the server, and then the doubts."""
        if self._final is not None:
            return list(self._final)
        first = {it.check: it.message for it in reversed(self.evidence.values())}
        times = self.meter.labels(Family.VIOLATIONS)
        broken = [
            Reason(Ground.CHECK, f"{check} broke {counted(times[check], 'time')}: {first[check]}", fails=True)
            for check in self.meter.checks_broken_for_sure()
            if not self.only_warns(check)
        ]
        limits = [
            Reason(Ground.GENERATOR, f"the bots ran into a limit of this machine: {name}")
            for name in self.meter.labels(Family.LOCAL_ERRORS)
        ]
        return broken + self._observers.counts.doubts + limits


@dataclass(frozen=True)
class Sitting:
    table: JudgedTable
    identities: list[Identity]
    findings: Findings


def find_server(
    settings: Settings, folder: RunFolder, held: ExitStack, notify: Callable[[str], None]
) -> Server:
    """The target, if the guard allows it, or else a stand-in whose log goes into `folder`."""
    scenario = _scenario(settings, 1)
    for name in settings.allow:
        try:
            check_name(name, scenario)
        except CannotStart as error:
            raise CannotStart(f"--allow: {error}") from error
    check_intent(scenario, settings)
    return open_server(scenario, settings, folder, held, notify)


def _scenario(settings: Settings, bots: int) -> Scenario:
    game = playable_game(settings.game)
    strategy = strategy_name(settings.strategy, game) if settings.strategy else usual_strategy(game)
    return Scenario(
        name="table",
        tables=1,
        kinds=[TableKind(seats=bots, strategies=[strategy])],
        game=settings.game or game.id,
    )


@asynccontextmanager
async def single_table(
    server: Server,
    settings: Settings,
    folder: Callable[[], RunFolder],
    notify: Callable[[str], None],
    *,
    bots: int,
    people: bool,
    scripted: bool,
    **play: Any,
) -> AsyncIterator[Sitting]:
    """Signs bots in, and gives a table that has no room yet. `play` has arguments of `botclients.bots.Table`.

    A `scripted` table is a test's: it announces any restart, and may leave a bot waiting for any time.
    """
    scenario = _scenario(settings, bots)
    play = {"strategy": scenario.kinds[0].strategies[0], "seed": settings.seed, **play}

    def report(it: Report) -> None:
        if isinstance(it, Notice):
            notify(it.text)

    def crash(error: BaseException) -> None:
        raise error

    time = asyncio.get_running_loop().time
    async with prepared(plan_for(scenario, settings, server), report, crash, time) as services:
        services.observers.setup = replace(
            services.observers.setup,
            people=people,
            room_model=not people,
            unannounced_restarts=not scripted,
            longest_think_s=LONGEST_S if scripted else play["think"][1],
        )
        pool, findings = services.platform.identities, Findings(services, settings, folder, notify)
        identities = [await pool.take() for _ in range(bots)]
        table = JudgedTable(services, findings.collect, **play)

        def hear_of(mistake: GameMistake) -> None:
            findings.stop()
            table.fail(mistake)

        try:
            with hearing_mistakes(hear_of):
                yield Sitting(table, identities, findings)
        finally:
            await table.close()
            # A table that the judge has given up makes no further call, so its bots leave unjudged.
            for who in table.members:
                pool.give_back_unsure(who, table.room_id)
            with suppress(RoomsError, TimeoutError):
                async with asyncio.timeout(LEAVING_S):
                    await pool.tidy()
            if pool.rooms_left_open:
                notify("The bots could not leave their room. They will when they next sign in there.")
