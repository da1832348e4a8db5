"""What a summary's figures hold against a pass: what broke, and what was asked for and not done."""

import math
import re
from collections.abc import Iterator, Mapping

from harness.base.words import counted
from harness.formats.summary import BehaviourCount, Ground, Obstacle, Reason, Shortfall, Summary
from harness.verdict.round_trips import OUR_ROUND_TRIPS

# A behaviour that is planned this often is never drawn in one run of 22,000.
SURELY_DRAWN = 10
# Audits are drawn at random. Too few is under half of those asked for, and short by more than this many
# standard deviations and hands together. The hands allow for those that the end of a run leaves unaudited.
AUDIT_DEVIATIONS = 4
AUDIT_SPARE_HANDS = 2
# The room model loses track of an honest room now and then. A fault that hides behind that does so oftener.
UNFOLLOWED_SPARE = 2
UNFOLLOWED_SHARE = 0.02
# Tables that we held up for more of their time than this were a lighter load than the run asked for.
HELD_UP_SHARE = 0.1

_CAUSES = {
    Shortfall.SERVER: "the missing tables were waiting for the server to open their rooms",
    Shortfall.GENERATOR: "the generator was saturated",
    Shortfall.PACING: "the missing tables were held by a rate limit, or by our own pacing of calls",
    Shortfall.RAMP: "the ramp was too long for the run",
    Shortfall.LOST: "tables were lost",
    Shortfall.TOO_SHORT: "the run was too short for the tables to open",
    Shortfall.CEILING: (
        "the server is too slow for this rate, or the ceiling too low; "
        "a threshold on turned_away.share makes that a pass or a fail"
    ),
    Shortfall.TARGET: "Locust's target never rose to the scenario's highest stage",
}


def reasons_in(summary: Summary) -> list[Reason]:
    parts = (
        _checks,
        _thresholds,
        _coverage,
        _generator,
        _deploys,
        _lost_tables,
        _load,
        _pace,
        _behaviours,
        _other_users,
    )
    return [reason for part in parts for reason in part(summary)]


def violation_words(summary: Summary, check: str) -> str:
    times = summary.violations[check]
    first = next((f": {it.message}" for it in summary.evidence if it.check == check), "")
    return f"check {check} broke {'once' if times == 1 else f'{times} times'}{first}"


def never_done_words(name: str, count: BehaviourCount) -> str:
    commonest = max(count.skipped, key=lambda skip: skip.times, default=None)
    why = f": {commonest.reason}" if commonest else ""
    return f"behaviour {name} was never done ({count.planned:.1f} planned, {count.drawn} drawn){why}"


def behaviour_doubt(summary: Summary, name: str) -> str | None:
    count = summary.behaviour_counts.get(name, BehaviourCount())
    for skip in count.skipped:
        if skip.obstacle is Obstacle.SERVER:
            return f"behaviour {name} cannot be done against this server: {skip.reason}"
    impossible = any(skip.obstacle is Obstacle.TABLE for skip in count.skipped)
    asked_for = name in summary.settings.get("only", ())
    if not count.done and (impossible or asked_for or count.planned >= SURELY_DRAWN):
        return never_done_words(name, count)
    return None


def _checks(summary: Summary) -> Iterator[Reason]:
    for name in summary.failed_checks:
        yield Reason(Ground.CHECK, violation_words(summary, name), fails=True)


def _thresholds(summary: Summary) -> Iterator[Reason]:
    for it in summary.thresholds:
        if it.only_warns:
            continue
        if it.outcome == "fail":
            yield Reason(Ground.THRESHOLD, f"threshold {it.threshold} broke: {it.detail}", fails=True)
        elif it.outcome == "inconclusive":
            yield Reason(Ground.THRESHOLD, f"threshold {it.threshold} cannot be judged: {it.detail}")


def _coverage(summary: Summary) -> Iterator[Reason]:
    hands, share = summary.hands, summary.settings.get("audit", 0)
    if not hands.finished or not summary.actions.accepted:
        lack = (
            "no hand was played to its end"
            if not hands.finished
            else "every hand ended with no action of ours"
        )
        yield Reason(Ground.COVERAGE, f"too little was measured: {lack}")
        return
    if never_ran := [name for name in summary.promised if not summary.checked.get(name)]:
        yield Reason(Ground.COVERAGE, f"checks that the scenario promises never ran: {', '.join(never_ran)}")
    unfollowed = summary.excused.get("not-followed", 0)
    if unfollowed > UNFOLLOWED_SPARE + UNFOLLOWED_SHARE * summary.tables.opened:
        yield Reason(Ground.COVERAGE, f"the room model lost track of {unfollowed} tables or walks")
    expected = hands.finished * share
    chance = AUDIT_DEVIATIONS * math.sqrt(expected * (1 - share)) + AUDIT_SPARE_HANDS
    if hands.audited < min(expected / 2, expected - chance):
        yield Reason(
            Ground.COVERAGE,
            f"only {hands.audited} of {hands.finished} hands were audited, "
            f"and the run asks for {share * 100:g}%",
        )


def _generator(summary: Summary) -> Iterator[Reason]:
    if errors := summary.generator.local_errors:
        counts = ", ".join(f"{name} {counted(times, 'time')}" for name, times in errors.items())
        yield Reason(Ground.GENERATOR, f"the generator ran into a limit of its own machine: {counts}")


def accounted_for(summary: Summary, lost_to: Mapping[str, int]) -> int:
    """How many of these losses the run was told to expect."""
    # Reading a threshold imports this module, and needs no judge.
    from harness.judge.check import expected_losses

    return sum(lost_to.get(name, 0) for name in expected_losses(summary.allowed))


def _deploys(summary: Summary) -> Iterator[Reason]:
    for it in summary.deploys:
        what = f"the {it.name} deploy at {it.at_s:.0f} s"
        if summary.stopped_early and (it.called_off or (it.cut_short and not it.problem)):
            continue
        if not it.happened:
            yield Reason(Ground.DEPLOY, f"{what} did not happen: {it.problem}")
        elif it.problem:
            yield Reason(Ground.DEPLOY, f"{what} went wrong: {it.problem}")
        elif not it.hands_live:
            yield Reason(Ground.DEPLOY, f"{what} met no live hand")
        elif it.hands_resumed + accounted_for(summary, it.hands_lost_to) < it.hands_live:
            resumed = f"only {it.hands_resumed} of {it.hands_live} hands were seen to resume"
            yield Reason(Ground.DEPLOY, f"{resumed} after {what}")


def _lost_tables(summary: Summary) -> Iterator[Reason]:
    tables = summary.tables
    if tables.lost > accounted_for(summary, tables.lost_to):
        lost = "1 table was" if tables.lost == 1 else f"{tables.lost} tables were"
        yield Reason(Ground.TABLES_LOST, f"{lost} lost: {'; '.join(tables.losses[:2])}")


def _load(summary: Summary) -> Iterator[Reason]:
    load = summary.load
    # A run that goes on may still reach its load.
    if summary.complete and load is not None and load.shortfall is not None:
        text = f"the load was not delivered ({load.words}): {_CAUSES[load.shortfall]}"
        yield Reason(Ground.LOAD, text, fails=load.shortfall is Shortfall.SERVER)


def _pace(summary: Summary) -> Iterator[Reason]:
    """A server that was spared part of its load has not shown that it holds a threshold under all of it."""
    own = summary.generator
    held = {re.split(r"_calm|\W", it.threshold)[0] for it in summary.thresholds if it.outcome == "pass"}
    if held & OUR_ROUND_TRIPS and own.saturated and own.held_up_share > HELD_UP_SHARE:
        yield Reason(
            Ground.LOAD,
            "the round trips held under a lighter load than was asked for: the generator was saturated, "
            f"and held the tables up for {own.held_up_share:.0%} of their time",
        )


def _other_users(summary: Summary) -> Iterator[Reason]:
    others = summary.other_users
    if others.failed:
        most = max(others.failed, key=lambda it: it.times)
        text = f"{others.failures:,} of the other users' {counted(others.requests, 'request')} failed"
        yield Reason(Ground.LOCUSTFILE, f"{text}, such as {most.request}: {most.first_error}", fails=True)
    if others.limit is not None:
        yield Reason(Ground.GENERATOR, f"the other users could not make every request: {others.limit}")
    if others.errors:
        times = counted(others.errors, "time")
        yield Reason(Ground.SCENARIO, f"a user of the locustfile raised {times}: {others.first_error}")


def _behaviours(summary: Summary) -> Iterator[Reason]:
    for name in dict.fromkeys([*summary.behaviour_counts, *summary.settings.get("only", ())]):
        if (doubt := behaviour_doubt(summary, name)) is not None:
            yield Reason(Ground.BEHAVIOUR, doubt)
