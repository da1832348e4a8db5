"""The rows of the tables that the report and Locust's page share."""

from dataclasses import dataclass

from harness.checks.catalog import Check
from harness.formats.summary import Summary

_PROMISES = {check.value: check.promise for check in Check}
_TONES = ("bad", "warning", "good", "note")
_CAUSE_TONES = {"unexplained": "bad", "raced": "warning"}


@dataclass(frozen=True)
class CheckRow:
    name: str
    outcome: str
    tone: str
    ran: int
    broke: int
    promise: str


@dataclass(frozen=True)
class RefusalRow:
    cause: str
    tone: str
    code: str
    times: int
    words: str


def check_rows(summary: Summary) -> list[CheckRow]:
    """Every check, the worst first."""
    rows = [
        CheckRow(
            name,
            *_outcome(summary, name),
            summary.checked.get(name, 0),
            summary.violations.get(name, 0),
            _PROMISES.get(name, ""),
        )
        for name in dict.fromkeys([*_PROMISES, *summary.violations, *summary.checked, *summary.promised])
    ]
    return sorted(rows, key=lambda row: _TONES.index(row.tone))


def _outcome(summary: Summary, name: str) -> tuple[str, str]:
    if summary.violations.get(name):
        return ("broke, allowed", "warning") if name in summary.allowed else ("broke", "bad")
    if summary.checked.get(name):
        return "held" if summary.complete else "held so far", "good"
    never = "never ran" if summary.complete else "not run yet"
    return (f"promised, {never}", "warning") if name in summary.promised else (never, "note")


def refusal_rows(summary: Summary) -> list[RefusalRow]:
    """The unexplained first, and then the most frequent."""
    words = {(it.cause, it.code): it.words for it in summary.refusal_examples}
    rows = [
        RefusalRow(cause, _CAUSE_TONES.get(cause, "note"), code, times, words.get((cause, code), ""))
        for cause, codes in summary.actions.refused.items()
        for code, times in codes.items()
    ]
    return sorted(rows, key=lambda row: (_TONES.index(row.tone), -row.times))
