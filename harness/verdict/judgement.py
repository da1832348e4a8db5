"""The verdict on a run, from its summary. A broken check is `fail` whatever else happened."""

from collections.abc import Sequence

from msgspec.structs import replace

from harness.base.errors import ExitCode
from harness.formats.summary import Summary, Verdict

_EXIT_CODES: dict[Verdict, ExitCode] = {
    "pass": ExitCode.PASS,
    "fail": ExitCode.FAIL,
    "inconclusive": ExitCode.INCONCLUSIVE,
}


def judge(summary: Summary, misgivings: Sequence[str] = (), crashed: bool = False) -> Summary:
    """`misgivings` are reasons against a pass that the figures do not show."""
    broken = [name for name in summary.violations if name not in summary.allowed]
    failures = [_violation(summary, name) for name in broken]
    failures += [
        f"threshold {it.threshold} broke: {it.detail}" for it in summary.thresholds if it.outcome == "fail"
    ]
    doubts = [*misgivings, *_doubts(summary)]
    verdict: Verdict = "fail" if failures else "inconclusive" if doubts or crashed else "pass"
    return replace(
        summary,
        verdict=verdict,
        exit_code=int(ExitCode.CRASHED if crashed and not broken else _EXIT_CODES[verdict]),
        reasons=failures + doubts,
        warnings=[*summary.warnings, *_warnings(summary)],
    )


def _violation(summary: Summary, check: str) -> str:
    times = summary.violations[check]
    first = next((f": {it.message}" for it in summary.evidence if it.check == check), "")
    return f"check {check} broke {'once' if times == 1 else f'{times} times'}{first}"


def _doubts(summary: Summary) -> list[str]:
    doubts = []
    if not summary.hands.finished or not summary.actions.accepted:
        doubts.append("too little was measured: no hand was played to its end")
    elif never_ran := [name for name in summary.promised if not summary.checked.get(name)]:
        doubts.append(f"checks that the scenario promises never ran: {', '.join(never_ran)}")
    doubts += [
        f"threshold {it.threshold} cannot be judged: {it.detail}"
        for it in summary.thresholds
        if it.outcome == "inconclusive"
    ]
    if errors := summary.generator.local_errors:
        counts = ", ".join(f"{name} {times} times" for name, times in errors.items())
        doubts.append(f"the generator ran into a limit of its own machine: {counts}")
    for deploy in summary.deploys:
        what = f"the {deploy.kind} deploy at {deploy.at_s:.0f} s"
        if not deploy.happened:
            doubts.append(f"{what} did not happen: {deploy.problem}")
        elif deploy.problem:
            doubts.append(f"{what} went wrong: {deploy.problem}")
        elif not deploy.hands_live:
            doubts.append(f"{what} met no live hand")
        elif deploy.hands_resumed < deploy.hands_live and not summary.violations:
            doubts.append(
                f"only {deploy.hands_resumed} of {deploy.hands_live} hands were seen to resume after {what}"
            )
    if summary.tables.lost and not summary.violations:
        doubts.append(f"{summary.tables.lost} tables were lost: {'; '.join(summary.tables.losses[:2])}")
    return doubts


def _warnings(summary: Summary) -> list[str]:
    warnings = [_violation(summary, name) for name in summary.violations if name in summary.allowed]
    warnings += [
        f"the graceful stop at {deploy.at_s:.0f} s ended in a kill: {deploy.exit}"
        for deploy in summary.deploys
        if deploy.kind == "graceful" and deploy.ended_in_kill
    ]
    if summary.reconnects.stranded:
        warnings.append(
            f"{summary.reconnects.stranded} seats ran out of retries, where a real phone gives up"
        )
    if summary.tables.rooms_left_open and summary.target_kind != "embedded stand-in":
        warnings.append(f"{summary.tables.rooms_left_open} rooms could not be left; the next run leaves them")
    if summary.generator.saturated:
        warnings.append("the generator was saturated, so the round trips include its own queueing")
    return warnings
