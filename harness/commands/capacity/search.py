"""Which load to try next, and what the steps so far add up to. Nothing here does I/O."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.base.errors import ExitCode
from harness.base.words import counted
from harness.formats.capacity import Answer, Step, StepOutcome


@dataclass(frozen=True)
class Search:
    start: int
    most: int
    within: float  # it ends when what held and what did not are this share apart

    def next_tables(self, steps: Sequence[Step]) -> int | None:
        """Doubles until a step does not hold, then halves the gap. None when there is no more to learn."""
        if not steps:
            return min(self.start, self.most)
        if steps[-1].outcome in (StepOutcome.WRONG, StepOutcome.UNKNOWN):
            return None
        held, ceiling = _most_held(steps), _ceiling(steps)
        if ceiling is None:
            return min(2 * held, self.most) if held < self.most else None
        gap = ceiling.tables - held
        return held + gap // 2 if gap > max(1, self.within * held) else None

    def answer(self, steps: Sequence[Step]) -> Answer:
        """Also of a search that is not over."""
        held, ceiling = _most_held(steps), _ceiling(steps)
        last = steps[-1] if steps else None
        if last and last.outcome is StepOutcome.WRONG:
            headline = f"The server was wrong at {_tables(last.tables)}, which is no matter of capacity"
            return Answer(None, False, headline, ExitCode.FAIL, last.tables, last.reasons)
        at_least, code = True, ExitCode.INCONCLUSIVE
        if last and last.outcome is StepOutcome.UNKNOWN:
            why = f"the search stopped at {_tables(last.tables)}: {'; '.join(last.reasons)}"
        elif self.next_tables(steps) is not None:
            why = "the search did not reach its end"
        elif ceiling is None:
            why, code = "--most allows no more", ExitCode.PASS
        elif ceiling.outcome is StepOutcome.GENERATOR:
            why = f"the generator gave out first, at {_tables(ceiling.tables)}: {'; '.join(ceiling.reasons)}"
        else:
            why = f"{_tables(ceiling.tables)} did not"
            at_least, code = False, ExitCode.PASS if held else ExitCode.FAIL
        holding = f"{'At least ' if at_least else ''}{_tables(held)} held" if held else "No step held"
        headline = f"{holding}; {why}" if held or at_least else "Not even one table held"
        broken = [step for step in steps if step.outcome is StepOutcome.BROKE]
        first = min(broken, key=lambda step: step.tables, default=None)
        answer = Answer(held or None, at_least, headline, code)
        if first is not None:
            answer.broke_at, answer.broke_first = first.tables, first.reasons
        return answer


def _most_held(steps: Sequence[Step]) -> int:
    return max((step.tables for step in steps if step.outcome is StepOutcome.HELD), default=0)


def _ceiling(steps: Sequence[Step]) -> Step | None:
    too_many = (step for step in steps if step.outcome in (StepOutcome.BROKE, StepOutcome.GENERATOR))
    return min(too_many, key=lambda step: step.tables, default=None)


def _tables(count: int) -> str:
    return counted(count, "table")
