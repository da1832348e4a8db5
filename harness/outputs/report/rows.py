"""The rows of the tables that the report, the terminal and Locust's page share."""

from collections.abc import Container, Iterable
from dataclasses import dataclass

from harness.base.words import counted
from harness.formats.summary import Latency, Summary
from harness.judge import CHECKS, EXCUSES
from harness.verdict.figures import KIND_OPERATIONS

_PROMISES = {name: check.promise for name, check in CHECKS.items()}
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


@dataclass(frozen=True)
class BehaviourRow:
    name: str
    planned: float
    drawn: int
    done: int
    skipped: int
    why: str


@dataclass(frozen=True)
class ExcuseRow:
    name: str
    times: int
    forgives: str
    when: str


def latency_rows(summary: Summary, names: Iterable[str], split: Container[str]) -> dict[str, Latency]:
    """Returns each operation that was measured, and its corrected figures where a stall made them differ.

    One in `split` is also given apart, if it was met both in calm and around a deploy.
    """
    rows = {}

    def add(label: str, measured: Latency, corrected: Latency | None) -> None:
        rows[label] = measured
        if corrected is not None and corrected.count > measured.count:
            rows[f"{label}{' and' if ',' in label else ','} corrected for stalls"] = corrected

    for name in names:
        calm, disturbed = summary.latency_calm_ms.get(name), summary.latency_around_fault_ms.get(name)
        if (whole := summary.latency_ms.get(name)) and whole.count:
            add(name, whole, summary.latency_corrected_ms.get(name))
        if calm and disturbed and name in split:
            add(f"{name}, calm", calm, summary.latency_calm_corrected_ms.get(name))
            rows[f"{name}, around a deploy"] = disturbed
        if apart := summary.latency_apart_ms.get(name):
            rows[f"{name}, upper bounds only"] = apart
    return rows


def timing_words(summary: Summary) -> str:
    """Says whether the generator's own delay is in the round trips."""
    own = summary.generator
    if not own.timed_by_kernel:
        return "Round trips include the generator's own delay, as the kernel did not tell when answers came"
    words = "Hub calls are timed by the kernel"
    if (delay := own.own_delay_ms) is not None:
        words += (
            f", without the generator's own delay (p50 {delay.p50:,.1f} ms, p99 {delay.p99:,.1f} ms, "
            f"max {delay.max:,.1f} ms)"
        )
    return words


def kind_latency_rows(summary: Summary) -> dict[str, Latency]:
    """Named as in a threshold."""
    return {
        f"{operation}{{kind={name}}}": kind.latency_ms[operation]
        for operation in KIND_OPERATIONS
        for name, kind in summary.kinds.items()
        if operation in kind.latency_ms and kind.latency_ms[operation].count
    }


def kind_words(summary: Summary) -> dict[str, str]:
    words = {}
    for name, kind in summary.kinds.items():
        counts = [
            counted(kind.tables.opened, "table"),
            counted(kind.hands, "hand"),
            counted(kind.actions, "action"),
        ]
        if kind.tables.lost:
            counts.append(f"{kind.tables.lost:,} lost")
        if kind.arrivals is not None:
            counts.append(f"{kind.arrivals.arrived - kind.arrivals.admitted:,} turned away")
        words[name] = ", ".join(counts)
    return words


def behaviour_rows(summary: Summary) -> list[BehaviourRow]:
    return [
        BehaviourRow(
            name,
            count.planned,
            count.drawn,
            count.done,
            sum(skip.times for skip in count.skipped),
            "; ".join(f"{skip.reason} x{skip.times:,}" for skip in count.skipped),
        )
        for name, count in summary.behaviour_counts.items()
    ]


def excuse_rows(summary: Summary) -> list[ExcuseRow]:
    """Returns the most used first. An excuse of another release has no sentences."""
    rows = [
        ExcuseRow(name, times, *((it.forgives, it.when) if (it := EXCUSES.get(name)) else ("", "")))
        for name, times in summary.excused.items()
    ]
    return sorted(rows, key=lambda row: -row.times)


def check_rows(summary: Summary) -> list[CheckRow]:
    """Every check, the worst first."""
    promises = _PROMISES | summary.users_checks
    rows = [
        CheckRow(
            name,
            *_outcome(summary, name),
            summary.checked.get(name, 0),
            summary.violations.get(name, 0),
            promises.get(name, ""),
        )
        for name in dict.fromkeys([*promises, *summary.violations, *summary.checked, *summary.promised])
        if name not in summary.not_applicable or name in summary.violations
    ]
    return sorted(rows, key=lambda row: _TONES.index(row.tone))


def _outcome(summary: Summary, name: str) -> tuple[str, str]:
    if name in summary.failed_checks:
        return "broke", "bad"
    if summary.violations.get(name):
        return "broke, allowed" if name in summary.allowed else "broke, in another version", "warning"
    if summary.checked.get(name):
        return "held" if summary.complete else "held so far", "good"
    if name not in summary.promised:
        return "not met" if summary.complete else "not met yet", "note"
    if summary.stopped_early:
        return "not reached", "note"
    return f"promised, {'never ran' if summary.complete else 'not run yet'}", "warning"


def refusal_rows(summary: Summary) -> list[RefusalRow]:
    """The unexplained first, and then the most frequent."""
    words = {(it.cause, it.code): it.words for it in summary.refusal_examples}
    rows = [
        RefusalRow(cause, _CAUSE_TONES.get(cause, "note"), code, times, words.get((cause, code), ""))
        for cause, codes in summary.actions.refused.items()
        for code, times in codes.items()
    ]
    return sorted(rows, key=lambda row: (_TONES.index(row.tone), -row.times))
