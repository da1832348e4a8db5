"""Joins the engines' deals to the judge of the whole run."""

from datetime import UTC, datetime

from msgspec.structs import replace

from harness.formats.deals import FILE
from harness.formats.evidence import Evidence
from harness.formats.messages import Batch, HistoryPart, Plan
from harness.judge.run import RunJudge


class DealWatch:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._judge = RunJudge(plan.scenario.game)

    def judge(self, engine: int, batch: Batch, elapsed_s: float) -> None:
        """Adds what is found to the batch, so that it is counted and stored as an engine's findings are."""
        self._judge.take([replace(deal, engine=engine) for deal in batch.deals], elapsed_s)
        for deal, violation in self._judge.judge(batch.meter, everything=batch.last):
            stored = self._judge.take_unstored()
            if stored is not None:
                batch.histories.append(HistoryPart(FILE, stored, has_evidence=True))
            evidence = Evidence(
                id=f"{violation.check.name}-run-1",
                check=violation.check.name,
                message=violation.message,
                time=datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
                room=deal.room,
                hand=deal.hand,
                server_version=self._plan.server_version,
                game=self._plan.scenario.game,
                seen=violation.seen,
                history=None if stored is None else FILE,
            )
            batch.evidence.append(evidence)
