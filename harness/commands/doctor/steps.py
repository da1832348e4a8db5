"""Takes steps in order, each within its deadline, and skips those whose ground has failed."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum

from botclients.errors import GameMistake
from botclients.rules.guard import hearing_mistakes
from harness.base.limits import limit_behind
from harness.commands.doctor.faults import EXPECTED_ERRORS, Fault, Limited, OutOfReach, explain
from harness.formats.identities import LaterFormat


class Status(StrEnum):
    OK = "ok"
    FAULT = "fault"
    UNREACHABLE = "unreachable"
    LIMITED = "limited"
    MACHINE_LIMIT = "our limit"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Found:
    """What a step that passed has to say."""

    text: str
    advice: str = ""


@dataclass(frozen=True)
class Outcome:
    step: str
    status: Status
    found: str
    advice: str = ""


@dataclass(frozen=True)
class Step:
    name: str
    take: Callable[[], Awaitable[Found]]
    deadline_s: float
    advice: str  # for a fault that brings none of its own
    needs: str | None = None


class Walk:
    def __init__(self, show: Callable[[Outcome], None]) -> None:
        self.outcomes: dict[str, Outcome] = {}
        self._show = show

    async def take(self, step: Step) -> None:
        if step.needs is None or self.passed(step.needs):
            mistakes: list[GameMistake] = []
            with hearing_mistakes(mistakes.append):
                outcome = await _outcome(step)
            if mistakes:  # Whatever the step found, it may only have followed from that.
                raise mistakes[0]
            self.note(outcome)
        else:
            self.note(Outcome(step.name, Status.SKIPPED, f"it needs the {step.needs} step"))

    def passed(self, name: str) -> bool:
        return name in self.outcomes and self.outcomes[name].status is Status.OK

    def note(self, outcome: Outcome) -> None:
        self.outcomes[outcome.step] = outcome
        self._show(outcome)


async def _outcome(step: Step) -> Outcome:
    try:
        async with asyncio.timeout(step.deadline_s):
            found = await step.take()
        return Outcome(step.name, Status.OK, found.text, found.advice)
    except TimeoutError as error:
        fault = Fault(str(error) or f"it was not done within {step.deadline_s:g} s")
    except LaterFormat:  # The cache is ours, so this is no fault of the server's.
        raise
    except EXPECTED_ERRORS as error:
        if (limit := limit_behind(error)) is not None:
            return Outcome(step.name, Status.MACHINE_LIMIT, str(limit))
        fault = explain(error)
    status = {OutOfReach: Status.UNREACHABLE, Limited: Status.LIMITED}.get(type(fault), Status.FAULT)
    return Outcome(step.name, status, str(fault), fault.advice or step.advice)
