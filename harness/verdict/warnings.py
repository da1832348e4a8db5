"""What a reader of a summary should know, though it does not stand against a pass."""

from collections import defaultdict
from collections.abc import Iterator

from harness.base.words import counted
from harness.formats.server import ServerFigures
from harness.formats.summary import DeployRecord, Summary
from harness.verdict.reasons import behaviour_doubt, never_done_words, violation_words

# Docker kills a server that has not stopped after 10 s. A stop that is timed by its sockets can seem shorter.
KILL_TIMEOUT_S = 10
NEARLY_KILLED_S = 9.0


def _trouble_stopping(deploy: DeployRecord) -> str | None:
    if deploy.ended_in_kill:
        return f"ended in a kill: {deploy.exit}"
    unknown = deploy.ended_in_kill is None
    timeout = f"a kill's usual timeout is {KILL_TIMEOUT_S} s"
    if deploy.stop_s is not None and deploy.stop_s >= NEARLY_KILLED_S:
        return f"took {deploy.stop_s:.1f} s, and {timeout}" + unknown * ": it may have ended in one"
    # A server can close its sockets at once and then hang, which looks the same as a slow start.
    if unknown and deploy.downtime_s is not None and deploy.downtime_s >= NEARLY_KILLED_S:
        return (
            f"and the start after it took {deploy.downtime_s:.1f} s, and {timeout}: it may have ended in one"
        )
    return None


def _thresholds(summary: Summary) -> Iterator[str]:
    unjudged = defaultdict(list)
    for it in summary.thresholds:
        if it.only_warns and it.outcome == "fail":
            yield f"threshold {it.threshold} broke: {it.detail}"
        elif it.only_warns and summary.complete:
            unjudged[it.detail].append(it.threshold)
    for why, names in unjudged.items():
        yield f"{'thresholds' if names[1:] else 'threshold'} {', '.join(names)} cannot be judged: {why}"


def _server(server: ServerFigures) -> Iterator[str]:
    if down_s := server.database_down_s:
        yield f"the server reported its database down for {down_s:,.0f} s (server.database.down)"
    if server.db_connections and (leaked := server.db_connections.leaked):
        more = counted(round(leaked), "more database connection")
        yield f"the server used {more} after the run than before it (server.db_connections.leaked)"


def warnings_in(summary: Summary) -> Iterator[str]:
    yield from _thresholds(summary)
    if summary.server is not None:
        yield from _server(summary.server)
    for name in summary.violations:
        if name in summary.allowed:
            yield violation_words(summary, name)
    for deploy in summary.deploys:
        if deploy.kind == "graceful" and (trouble := _trouble_stopping(deploy)):
            yield f"the {deploy.name} stop at {deploy.at_s:.0f} s {trouble}"
    tables, hands = summary.tables, summary.settings.get("hands")
    if summary.load is not None and (arrivals := summary.load.arrivals) is not None:
        if (away := arrivals.arrived - arrivals.admitted) and summary.load.shortfall is None:
            yield f"the ceiling turned {away:,} of {counted(arrivals.arrived, 'arrival')} away"
    elif hands is not None and hands < tables.wanted:
        few = "1 hand is" if hands == 1 else f"{hands} hands are"
        yield f"{few} too few for {tables.wanted} tables, so at most {hands} could play"
    whole = summary.complete and not summary.stopped_early
    for name, count in summary.behaviour_counts.items():
        if whole and count.planned and not count.done and not behaviour_doubt(summary, name):
            yield never_done_words(name, count)
    if only := summary.settings.get("only"):
        yield f"--only narrowed the scenario to {', '.join(only)}, and dropped its promises"
    if stranded := summary.reconnects.stranded:
        yield f"{counted(stranded, 'seat')} ran out of retries, where a real phone gives up"
    if forgotten := summary.excused.get("watcher-forgotten"):
        yield f"the platform's page would have turned {counted(forgotten, 'watcher')} away after a restart"
    if repeated := summary.excused.get("kept-connection"):
        yield (
            f"{counted(repeated, 'call')} got no answer on a kept connection, and went again on a new one: "
            "unless a proxy closes such connections, the server is dropping them"
        )
    if tables.rooms_left_open and summary.target_kind != "embedded stand-in":
        yield f"{counted(tables.rooms_left_open, 'room')} could not be left; the next run leaves them"
    if summary.generator.saturated and summary.generator.timed_by_kernel:
        yield "the generator was saturated, so REST calls and connects include its own queueing"
    elif summary.generator.saturated:
        yield "the generator was saturated, so the round trips include its own queueing"
