"""Which load to try next, and what the steps so far add up to. Nothing here does I/O."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.base.errors import ExitCode
from harness.base.words import counted
from harness.commands.capacity.cause import first_to_give_out
from harness.formats.capacity import Answer, Step, StepOutcome

_MOST_TRIES = 3
# Without its last step a search ends with twice the gap, or a little more through rounding.
_WIDER = 2.5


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
        decided = deciding_steps(steps)
        if steps[-1].tables not in (step.tables for step in decided):
            return steps[-1].tables
        held, ceiling = _most_held(decided), _ceiling(decided)
        if ceiling is None:
            return min(2 * held, self.most) if held < self.most else None
        gap = ceiling.tables - held
        return held + gap // 2 if gap > max(1, self.within * held) else None

    def answer(self, steps: Sequence[Step]) -> Answer:
        """Also of a search that is not over."""
        decided = deciding_steps(steps)
        held, ceiling = _most_held(decided), _ceiling(decided)
        first = next((step for step in decided if step.outcome is StepOutcome.BROKE), None)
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
        elif first is None or (ceiling is not first and not self._only_noise(held, ceiling, first)):
            why = f"the generator gave out first, at {_tables(ceiling.tables)}: {'; '.join(ceiling.reasons)}"
        else:
            why = f"{_tables(first.tables)} did not"
            if ceiling is not first:
                why += f", and noise on the generator's machine spoilt each try of {ceiling.tables:,}"
            at_least, code = False, ExitCode.PASS if held else ExitCode.FAIL
        holding = f"{'At least ' if at_least else ''}{_tables(held)} held" if held else "No step held"
        headline = f"{holding}; {why}" if held or at_least else "Not even one table held"
        if outvoted := [it for it in steps if it.outcome is StepOutcome.BROKE and it.tables <= held]:
            loads = ", ".join(f"{it.tables:,}" for it in outvoted)
            headline += f". One try in three broke at {loads}, and was taken for chance"
        answer = Answer(held or None, at_least, headline, code)
        answer.players = next((step.players for step in decided if step.tables == held), None)
        if first is not None:
            answer.broke_at, answer.broke_first = first.tables, first.reasons
            answer.gave_out, answer.why = first_to_give_out(decided)
        return answer

    def _only_noise(self, held: int, spoilt: Step, broke: Step) -> bool:
        """The generator kept up with a larger load, and the answer is nearly as exact without this one."""
        return spoilt.noisy and held > 0 and broke.tables - held <= _WIDER * max(1, self.within * held)


def deciding_steps(steps: Sequence[Step]) -> list[Step]:
    """One step for each load, ascending. A load that is still to be tried again has none."""
    loads = sorted({step.tables for step in steps})
    found = (_deciding([step for step in steps if step.tables == tables]) for tables in loads)
    return [step for step in found if step is not None]


def _deciding(tries: Sequence[Step]) -> Step | None:
    """A noisy outcome counts once it is repeated, and so does holding a load that has broken."""
    last = tries[-1]
    broke = next((it for it in tries if it.outcome is StepOutcome.BROKE), None)
    needs_repeating = last.noisy or (last.outcome is StepOutcome.HELD and broke is not None)
    if not needs_repeating or sum(it.outcome is last.outcome for it in tries) > 1:
        return last
    return (broke or last) if len(tries) >= _MOST_TRIES else None


def _most_held(steps: Sequence[Step]) -> int:
    return max((step.tables for step in steps if step.outcome is StepOutcome.HELD), default=0)


def _ceiling(steps: Sequence[Step]) -> Step | None:
    too_many = (step for step in steps if step.outcome in (StepOutcome.BROKE, StepOutcome.GENERATOR))
    return min(too_many, key=lambda step: step.tables, default=None)


def _tables(count: int) -> str:
    return counted(count, "table")
