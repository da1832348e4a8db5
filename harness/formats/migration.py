"""Fills in what a summary from release 0.1.0 lacks. This is the only code that reads a reason's sentence."""

import re

from harness.formats.summary import Ground, Reason, Summary

# The first pattern that matches from the start of a sentence gives its ground, and whether it failed the run.
_SENTENCES = (
    (r"check ", Ground.CHECK, True),
    (r"threshold \S+ broke", Ground.THRESHOLD, True),
    (r"threshold ", Ground.THRESHOLD, False),
    (r"(the run was cut short: )?the harness crashed", Ground.CRASH, False),
    (r"too little was measured|checks that the scenario promises", Ground.COVERAGE, False),
    (r"the \w+ deploy at|only \d+ of \d+ hands|the run ended before these", Ground.DEPLOY, False),
    (r"\d+ tables were lost", Ground.TABLES_LOST, False),
    (r"the server disagrees with our referee", Ground.RULES_VERSION, False),
    (
        r"the generator ran|the results could not|the last batch|(the engine of )?worker",
        Ground.GENERATOR,
        False,
    ),
)


def migrated(summary: Summary) -> Summary:
    if not summary.typed_reasons:
        summary.typed_reasons = [_typed(sentence) for sentence in summary.reasons]
    summary.deploys = [it if it.outage_s is not None else it.with_outage() for it in summary.deploys]
    return summary


def _typed(sentence: str) -> Reason:
    for pattern, ground, fails in _SENTENCES:
        if re.match(pattern, sentence):
            return Reason(ground, sentence, fails)
    return Reason(Ground.CUT_SHORT, sentence)
