"""The verdict on a run, from its summary. A broken check is `fail` whatever else happened."""

from collections.abc import Sequence

from msgspec.structs import replace

from harness.base.errors import ExitCode
from harness.formats.summary import Ground, Reason, Shortfall, Summary, Verdict
from harness.judge import CHECKS
from harness.verdict.reasons import reasons_in
from harness.verdict.warnings import warnings_in

_EXIT_CODES: dict[Verdict, ExitCode] = {
    "pass": ExitCode.PASS,
    "fail": ExitCode.FAIL,
    "inconclusive": ExitCode.INCONCLUSIVE,
}
# Only a run that goes on to its end can be held to these.
_OF_A_WHOLE_RUN = (Ground.THRESHOLD, Ground.LOAD, Ground.BEHAVIOUR, Ground.COVERAGE)


def not_met(summary: Summary) -> list[str]:
    """Returns the checks of which the run says nothing. They do not change its verdict.

    Outputs call this too, since a summary of release 0.1.0 does not store them.
    """
    return [
        name
        for name in dict.fromkeys([*CHECKS, *summary.users_checks])
        if not (summary.checked.get(name) or summary.violations.get(name) or name in summary.promised)
        and name not in summary.not_applicable
    ]


def judge(summary: Summary, doubts: Sequence[Reason] = ()) -> Summary:
    """`doubts` are the reasons against a pass that the figures do not show."""
    limited = any(it.ground is Ground.RATE_LIMIT for it in doubts)
    if limited and summary.load and summary.load.shortfall is Shortfall.SERVER:
        # A table that waits for a limit on the hub looks like one that waits for the server.
        summary = replace(summary, load=replace(summary.load, shortfall=Shortfall.PACING))
    reasons = sorted([*doubts, *reasons_in(summary)], key=lambda reason: not reason.fails)
    if summary.stopped_early:
        reasons = [it for it in reasons if it.ground not in _OF_A_WHOLE_RUN]
    grounds = {reason.ground for reason in reasons}
    verdict: Verdict = "fail" if any(it.fails for it in reasons) else "inconclusive" if reasons else "pass"
    # A crash can spoil any figure, but it cannot make a check break.
    crashed = Ground.CRASH in grounds and Ground.CHECK not in grounds
    return replace(
        summary,
        verdict=verdict,
        exit_code=int(ExitCode.CRASHED if crashed else _EXIT_CODES[verdict]),
        reasons=[reason.text for reason in reasons],
        typed_reasons=reasons,
        not_met=not_met(summary),
        warnings=[*summary.warnings, *warnings_in(summary)],
    )
