"""A line for each thing that has happened at the table since it was last asked."""

from collections.abc import Callable

from botclients.bots import Bot, DealtHand
from botclients.rooms import Room
from harness.master.single_table import Sitting


class Commentary:
    def __init__(self, sitting: Sitting, say: Callable[[str, str], None]) -> None:
        self._table, self._findings, self._say = sitting.table, sitting.findings, say
        self._bots: list[Bot] = []
        self._hand: DealtHand | None = None
        self._names: list[str] = []  # of that hand's players
        self._result_told = False
        self._evidence_told = 0
        self._away_since: float | None = None

    def catch_up(self) -> None:
        self._tell_outage()
        self._tell_result()
        table = self._table
        if table.hand is not self._hand and table.hand and table.room:
            self._hand, self._result_told = table.hand, False
            self._names = [_name_of(profile, table.room) for profile in table.hand.profiles]
            self._say(f"Hand {table.hand.number} is dealt.", "")
            self._tell_result()
        for bot in [it for it in self._bots if it.gone]:
            self._say(f"{bot.who.name} has been removed from the room.", "")
        self._bots = list(table.bots)
        self._tell_violations()

    def _tell_outage(self) -> None:
        table = self._table
        if table.recovering and self._away_since is None:
            self._away_since = table.now()
            self._say("The server is out of reach. The bots wait for it.", "yellow")
        elif not table.recovering and self._away_since is not None:
            self._say(f"The bots are back after {table.now() - self._away_since:.1f} s.", "")
            self._away_since = None

    def _tell_result(self) -> None:
        if (hand := self._hand) is not None and hand.result is not None and not self._result_told:
            self._result_told = True
            points = ", ".join(
                f"{name} {it:+}" for name, it in zip(self._names, hand.result.points, strict=False)
            )
            self._say(f"Hand {hand.number} is over: {points}", "")

    def _tell_violations(self) -> None:
        self._findings.collect()
        for found in list(self._findings.evidence.values())[self._evidence_told :]:
            self._evidence_told += 1
            warns = self._findings.only_warns(found.check)
            line = f"{'Warning' if warns else 'Violation'}: {found.check}: {found.message}"
            self._say(line, "yellow" if warns else "red")


def _name_of(profile: str | None, room: Room) -> str:
    if profile is None:
        return "a server bot"
    return next((it.name for it in room.seat_list if it.profile_id == profile and it.name), "a player")
