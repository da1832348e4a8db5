"""The bots' stay in a person's room, from sitting down until there is nobody to play with."""

import asyncio
from functools import partial

from botclients.bots import StrategyFailed, TableEnded
from botclients.bots.errors import BotsRemoved
from botclients.rooms import RoomsError
from botclients.rules.guard import GameMistake
from harness.base.errors import CannotStart
from harness.base.meter import Family
from harness.base.words import counted
from harness.commands.join.commentary import Commentary
from harness.commands.join.screen import Screen
from harness.config.settings import Settings
from harness.engine.judged import JudgedTable
from harness.formats.folder import RunFolder
from harness.formats.summary import Ground, Reason
from harness.master.server import Server
from harness.master.single_table import Sitting, single_table

HUMAN_PACE = (1.0, 2.5)
REFRESH_S = 0.1
_NEVER_SAT = Reason(Ground.COVERAGE, "the bots were stopped while they were signing in")


class Visit:
    def __init__(self, server: Server, settings: Settings, code: str, bots: int, screen: Screen) -> None:
        self.sitting: Sitting | None = None
        self._server, self._settings, self._code, self._bots = server, settings, code, bots
        self._screen = screen
        self._ending: Reason | None = None
        self._leaving = False

    async def play(self) -> None:
        """Raises CannotStart if the bots get no seats."""
        settings, screen = self._settings, self._screen
        async with single_table(
            self._server,
            settings,
            partial(RunFolder.claim, settings.out, "join"),
            screen.say,
            bots=self._bots,
            people=True,
            scripted=False,
            think=settings.think or HUMAN_PACE,
            timeout=None,  # A person may take any time, and the judge has the server's deadlines.
        ) as sitting:
            self.sitting, table = sitting, sitting.table
            commentary = Commentary(sitting, screen.say)
            showing = table.spawn(self._show(table, commentary))
            try:
                await self._sit_down(sitting)
                commentary.catch_up()
                table.spawn(_play_on(table))
                with screen.live():
                    await table.until(lambda: not table.people)
                screen.say("The last person has left, so the bots leave too.")
            except (StrategyFailed, GameMistake) as mistake:
                self._ending = Reason(Ground.SCENARIO, str(mistake))
            except (TableEnded, RoomsError) as error:
                if not isinstance(error, BotsRemoved):
                    self._ending = Reason(Ground.TABLES_LOST, f"the bots could not go on: {error}")
            finally:
                self._leaving = True
                if table.recovering and table.bots and self._ending is None:
                    self._ending = Reason(
                        Ground.TABLES_LOST, "the bots were not back from an outage at the end"
                    )
                showing.cancel()
                commentary.catch_up()

    def stop(self, playing: asyncio.Task[None]) -> None:
        """Bots that are already leaving are left to finish."""
        if not self._leaving:
            playing.cancel()

    async def _sit_down(self, sitting: Sitting) -> None:
        table = sitting.table
        try:
            await table.join(sitting.identities, self._code)
        except RoomsError as error:
            if table.room_id:
                raise
            raise CannotStart(f"room {self._code} cannot be looked up: {error}") from error
        seated = counted(self._bots, "bot")
        self._screen.say(f"{seated} sat down in room {table.code}. Ctrl-C makes them leave.")

    async def _show(self, table: JudgedTable, commentary: Commentary) -> None:
        while True:
            await asyncio.sleep(REFRESH_S)
            commentary.catch_up()
            self._screen.draw(table)

    def conclude(self) -> list[Reason]:
        """Prints the closing lines, and returns what stands against the server or leaves it in doubt."""
        if self.sitting is None:
            self._screen.say(f"INCONCLUSIVE: {_NEVER_SAT.text}", "bold yellow")
            return [_NEVER_SAT]
        findings, say = self.sitting.findings, self._screen.say
        reasons, meter = findings.reasons(), findings.meter
        if self._ending is not None and (not reasons or self._ending.ground is Ground.SCENARIO):
            reasons.append(self._ending)
        hands, checked = meter.value(Family.HANDS, "audited"), meter.labels(Family.CHECKED)
        broken = meter.total(Family.VIOLATIONS)
        ran = f"{counted(len(checked), 'check')} ran {counted(sum(checked.values()), 'time')}"
        say(f"{counted(hands, 'hand')} audited; {ran}, {counted(broken, 'violation')}")
        if excused := meter.labels(Family.EXCUSED):
            say("Excused: " + ", ".join(f"{name} x{times}" for name, times in excused.items()))
        for reason in reasons:
            verdict, style = ("FAIL", "bold red") if reason.fails else ("INCONCLUSIVE", "bold yellow")
            say(f"{verdict}: {reason.text}", style)
        if findings.folder is not None:
            say(f"Evidence: {findings.folder.path}")
        return reasons


async def _play_on(table: JudgedTable) -> None:
    while True:
        await table.play_hand()
