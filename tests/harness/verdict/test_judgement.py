import pytest

from harness.formats.summary import (
    Actions,
    BehaviourCount,
    DeployRecord,
    Generator,
    Ground,
    Hands,
    LoadDelivered,
    Obstacle,
    Reason,
    Reconnects,
    Shortfall,
    Skip,
    Summary,
    Tables,
    ThresholdResult,
    Violation,
)
from harness.judge import CHECKS
from harness.verdict.judgement import judge


def played(**fields):
    good = {
        "hands": Hands(5, 5),
        "actions": Actions(accepted=200),
        "checked": {"referee": 9},
        "complete": True,
    }
    return Summary(scenario="s", seed=0, target="t", **good | {"promised": ["referee"]} | fields)


def deployed(**fields):
    good = {"kind": "kill", "at_s": 1.2, "happened": True, "hands_live": 3, "hands_resumed": 3}
    return {"deploys": [DeployRecord(**good | fields)]}


def allowing(check):
    return {"violations": {check: 1}, "allowed": [check]}


def audited(hands, of, share):
    return {"hands": Hands(of, hands), "settings": {"audit": share}}


def blips(planned, done, *obstacles):
    skipped = [Skip(it, f"the {it}", times) for times, it in enumerate(obstacles, 1)]
    return {"behaviour_counts": {"blip": BehaviourCount(planned, done + len(skipped), done, skipped)}}


def short(cause, **fields):
    return {
        "load": LoadDelivered(**{"asked": 500, "wanted": 500, "most_open": 5, "shortfall": cause} | fields)
    }


def lost(tables, **lost_to):
    lost_to = {name.replace("_", "-"): times for name, times in lost_to.items()}
    return {"tables": Tables(lost=tables, losses=["a", "b", "c"], lost_to=lost_to)}


PASSES = {
    "plain": {},
    "one hand and one action": {"hands": Hands(1), "actions": Actions(accepted=1)},
    "a deploy": deployed(),
    "a threshold that held": {"thresholds": [ThresholdResult("x", "pass", "d")]},
    "the load": short(None),
    "a shortfall while the run goes on": short(Shortfall.SERVER) | {"complete": False},
    "tables lost to a narrow allowed check": lost(2, hand_closes=2) | allowing("hand-closes"),
    "a hand lost to a narrow allowed check": deployed(hands_resumed=2, hands_lost_to={"hand-closes": 1})
    | allowing("hand-closes"),
    "half of the audits": audited(50, of=100, share=1),
    "the spare hands unaudited": audited(0, of=2, share=1),
    "few audits by chance": audited(4, of=36, share=0.5),
    "no audit asked for": audited(0, of=1000, share=0),
    "a behaviour that some tables cannot do": blips(50, 1, Obstacle.TABLE, Obstacle.MOMENT),
    "a rare behaviour that never came": blips(9.99, 0, Obstacle.MOMENT),
}


@pytest.mark.parametrize("fields", PASSES.values(), ids=PASSES)
def test_a_pass(fields):
    judged = judge(played(**fields))
    assert (judged.verdict, judged.exit_code, judged.reasons, judged.typed_reasons) == ("pass", 0, [], [])


def test_checks_that_were_neither_evaluated_nor_promised_are_not_met_and_leave_the_verdict_alone():
    judged = judge(played(checked={"referee": 9, "replay": 1, "lobby": 0}))
    assert (judged.verdict, set(judged.not_met)) == ("pass", CHECKS.keys() - {"referee", "replay"})
    assert "lobby" not in judge(played(promised=["lobby"])).not_met


NO_HAND = "too little was measured: no hand was played to its end"
NO_ACTION = "too little was measured: every hand ended with no action of ours"
UNRESUMED = "only 2 of 3 hands were seen to resume after the kill deploy at 1 s"
SHORT = "the load was not delivered (at most 5 of 500 tables): "
DOUBTS = {
    "no hand": ({"hands": Hands(), "checked": {}}, Ground.COVERAGE, NO_HAND),
    "no action": ({"actions": Actions()}, Ground.COVERAGE, NO_ACTION),
    "promises": (
        {"promised": ["lobby", "referee", "profiles"]},
        Ground.COVERAGE,
        "checks that the scenario promises never ran: lobby, profiles",
    ),
    "under half of the audits": (
        audited(49, of=100, share=1),
        Ground.COVERAGE,
        "only 49 of 100 hands were audited, and the run asks for 100%",
    ),
    "more than the spare hands": (
        audited(0, of=3, share=1),
        Ground.COVERAGE,
        "only 0 of 3 hands were audited, and the run asks for 100%",
    ),
    "audits beyond chance": (
        audited(3, of=36, share=0.5),
        Ground.COVERAGE,
        "only 3 of 36 hands were audited, and the run asks for 50%",
    ),
    "rooms that the model lost track of": (
        {"excused": {"not-followed": 3}},
        Ground.COVERAGE,
        "the room model lost track of 3 tables or walks",
    ),
    "a threshold": (
        {"thresholds": [ThresholdResult("x", "inconclusive", "d")]},
        Ground.THRESHOLD,
        "threshold x cannot be judged: d",
    ),
    "local limits": (
        {"generator": Generator(local_errors={"EMFILE": 2, "ENOBUFS": 3})},
        Ground.GENERATOR,
        "the generator ran into a limit of its own machine: EMFILE 2 times, ENOBUFS 3 times",
    ),
    "no deploy": (
        deployed(happened=False, problem="p"),
        Ground.DEPLOY,
        "the kill deploy at 1 s did not happen: p",
    ),
    "a bad deploy": (deployed(problem="p"), Ground.DEPLOY, "the kill deploy at 1 s went wrong: p"),
    "an idle deploy": (deployed(hands_live=0), Ground.DEPLOY, "the kill deploy at 1 s met no live hand"),
    "an unresumed hand": (deployed(hands_resumed=2), Ground.DEPLOY, UNRESUMED),
    "a hand lost to a wide allowed check": (
        deployed(hands_resumed=2, hands_lost_to={"recovery": 1}) | allowing("recovery"),
        Ground.DEPLOY,
        UNRESUMED,
    ),
    "an unresumed hand beside an allowed check": (
        deployed(hands_resumed=2) | allowing("hand-closes"),
        Ground.DEPLOY,
        UNRESUMED,
    ),
    "a lost table": (lost(1), Ground.TABLES_LOST, "1 table was lost: a; b"),
    "tables lost to a wide allowed check": (
        lost(2, server_stays_up=2) | allowing("server-stays-up"),
        Ground.TABLES_LOST,
        "2 tables were lost: a; b",
    ),
    "tables lost to a narrow check that is not allowed": (
        lost(2, hand_closes=2),
        Ground.TABLES_LOST,
        "2 tables were lost: a; b",
    ),
    "one table more than is accounted for": (
        lost(3, hand_closes=2) | allowing("hand-closes"),
        Ground.TABLES_LOST,
        "3 tables were lost: a; b",
    ),
    "a ramp": (
        short(Shortfall.RAMP, mean_open=2.5),
        Ground.LOAD,
        "the load was not delivered (at most 5 of 500 tables, 2.5 on average): "
        "the ramp was too long for the run",
    ),
    "pacing": (
        short(Shortfall.PACING),
        Ground.LOAD,
        SHORT + "the missing tables were held by a rate limit, or by our own pacing of calls",
    ),
    "saturation": (short(Shortfall.GENERATOR), Ground.LOAD, SHORT + "the generator was saturated"),
    "losses": (short(Shortfall.LOST), Ground.LOAD, SHORT + "tables were lost"),
    "too short": (
        short(Shortfall.TOO_SHORT, by_hands=True, mean_open=1),
        Ground.LOAD,
        SHORT + "the run was too short for the tables to open",
    ),
    "a low target": (
        short(Shortfall.TARGET),
        Ground.LOAD,
        SHORT + "Locust's target never rose to the scenario's highest stage",
    ),
    "a behaviour that the server stops": (
        blips(1, 5, Obstacle.MOMENT, Obstacle.SERVER),
        Ground.BEHAVIOUR,
        "behaviour blip cannot be done against this server: the server",
    ),
    "a behaviour that no table can do": (
        blips(0.5, 0, Obstacle.MOMENT, Obstacle.TABLE),
        Ground.BEHAVIOUR,
        "behaviour blip was never done (0.5 planned, 2 drawn): the table",
    ),
    "a common behaviour that never came": (
        blips(10, 0),
        Ground.BEHAVIOUR,
        "behaviour blip was never done (10.0 planned, 0 drawn)",
    ),
}


@pytest.mark.parametrize(("fields", "ground", "text"), DOUBTS.values(), ids=DOUBTS)
def test_a_doubt(fields, ground, text):
    judged = judge(played(**fields))
    assert (judged.verdict, judged.exit_code) == ("inconclusive", 3)
    assert (judged.typed_reasons, judged.reasons) == ([Reason(ground, text)], [text])


EVIDENCE = [
    Violation("lobby", "other", "f"),
    Violation("referee", "first", "f"),
    Violation("referee", "next", "f"),
]
FAILURES = {
    "a check": ({"violations": {"referee": 1}}, Ground.CHECK, "check referee broke once"),
    "a check with evidence": (
        {"violations": {"referee": 2}, "evidence": EVIDENCE},
        Ground.CHECK,
        "check referee broke 2 times: first",
    ),
    "a threshold": (
        {"thresholds": [ThresholdResult("x", "fail", "d")]},
        Ground.THRESHOLD,
        "threshold x broke: d",
    ),
    "the load": (
        short(Shortfall.SERVER),
        Ground.LOAD,
        SHORT + "the missing tables were waiting for the server to open their rooms",
    ),
}


@pytest.mark.parametrize(("fields", "ground", "text"), FAILURES.values(), ids=FAILURES)
def test_a_failure_comes_before_any_doubt(fields, ground, text):
    doubt = Reason(Ground.CUT_SHORT, "cut")
    judged = judge(played(**fields), [doubt])
    assert (judged.verdict, judged.exit_code) == ("fail", 1)
    assert (judged.typed_reasons, judged.reasons) == (
        [Reason(ground, text, fails=True), doubt],
        [text, "cut"],
    )


@pytest.mark.parametrize(
    ("fields", "verdict", "code"),
    [({}, "inconclusive", 4), (FAILURES["a threshold"][0], "fail", 4), (FAILURES["a check"][0], "fail", 1)],
)
def test_only_a_broken_check_outranks_a_crash(fields, verdict, code):
    judged = judge(played(**fields), [Reason(Ground.CRASH, "crashed")])
    assert (judged.verdict, judged.exit_code) == (verdict, code)


WARNINGS = {
    "an allowed check": (allowing("takeover"), "check takeover broke once"),
    "a check that is not allowed": ({"violations": {"takeover": 1}}, None),
    "a stop that became a kill": (
        deployed(kind="graceful", ended_in_kill=True, exit="e"),
        "the graceful stop at 1 s ended in a kill: e",
    ),
    "a stop that only just came in time": (
        deployed(kind="graceful", ended_in_kill=False, stop_s=9.0),
        "the graceful stop at 1 s took 9.0 s, and a kill's usual timeout is 10 s",
    ),
    "a long stop whose end nobody saw": (
        deployed(kind="graceful", stop_s=9.8),
        "the graceful stop at 1 s took 9.8 s, and a kill's usual timeout is 10 s: it may have ended in one",
    ),
    "a long absence that may have been the stop": (
        deployed(kind="graceful", stop_s=0.1, downtime_s=11),
        "the graceful stop at 1 s and the start after it took 11.0 s, and a kill's usual timeout is 10 s: "
        "it may have ended in one",
    ),
    "a slow start after a quick stop": (
        deployed(kind="graceful", ended_in_kill=False, stop_s=0.1, downtime_s=11),
        None,
    ),
    "a shorter stop": (deployed(kind="graceful", stop_s=8.9, downtime_s=8.9), None),
    "a stop": (deployed(kind="graceful"), None),
    "a kill": (deployed(ended_in_kill=True), None),
    "fewer hands than tables": (
        {"tables": Tables(wanted=4), "settings": {"hands": 3}},
        "3 hands are too few for 4 tables, so at most 3 could play",
    ),
    "a hand for each table": ({"tables": Tables(wanted=4), "settings": {"hands": 4}}, None),
    "a rare behaviour": (
        blips(2, 0, Obstacle.MOMENT),
        "behaviour blip was never done (2.0 planned, 1 drawn): the moment",
    ),
    "a behaviour that may still come": (blips(2, 0) | {"complete": False}, None),
    "a behaviour that was done": (blips(2, 1), None),
    "a behaviour that was not planned": (blips(0, 0), None),
    "a behaviour that is a doubt": (blips(10, 0), None),
    "stranded seats": (
        {"reconnects": Reconnects(stranded=2)},
        "2 seats ran out of retries, where a real phone gives up",
    ),
    "forgotten watchers": (
        {"excused": {"watcher-forgotten": 3}},
        "the platform's page would have turned 3 watchers away after a restart",
    ),
    "closed connections": (
        {"excused": {"kept-connection": 2}},
        "2 calls got no answer on a kept connection, and went again on a new one: "
        "unless a proxy closes such connections, the server is dropping them",
    ),
    "open rooms": (
        {"tables": Tables(rooms_left_open=2)},
        "2 rooms could not be left; the next run leaves them",
    ),
    "open rooms that end with the run": (
        {"tables": Tables(rooms_left_open=2), "target_kind": "embedded stand-in"},
        None,
    ),
    "saturation": (
        {"generator": Generator(saturated=True)},
        "the generator was saturated, so the round trips include its own queueing",
    ),
}


@pytest.mark.parametrize(("fields", "text"), WARNINGS.values(), ids=WARNINGS)
def test_a_warning(fields, text):
    assert judge(played(warnings=["earlier"], **fields)).warnings == ["earlier", *filter(None, [text])]


@pytest.mark.parametrize(
    ("counts", "verdict"), [(blips(2, 1), "pass"), (blips(2, 0), "inconclusive"), ({}, "inconclusive")]
)
def test_a_narrowed_run_must_have_done_what_it_was_narrowed_to(counts, verdict):
    summary = judge(played(settings={"only": ["blip"]}, **counts), [])
    assert summary.verdict == verdict
    assert summary.warnings == ["--only narrowed the scenario to blip, and dropped its promises"]


def test_tables_that_waited_behind_a_limit_are_not_the_servers_shortfall():
    summary = played(load=LoadDelivered(asked=10, wanted=10, shortfall=Shortfall.SERVER))
    assert [judge(summary, it).exit_code for it in ([], [Reason(Ground.RATE_LIMIT, "limited")])] == [1, 3]


@pytest.mark.parametrize(
    ("threshold", "held_up_s", "verdict"),
    [
        ("act.p99<1s", 5, "pass"),
        ("act.p99<1s", 30, "inconclusive"),
        ("fanout_calm{kind=a}.p99<1s", 30, "inconclusive"),
        ("rest_calm.p95<1s", 30, "inconclusive"),
        ("actions.rate>5", 30, "pass"),
    ],
)
def test_a_round_trip_that_held_while_we_held_the_tables_up_is_no_pass(threshold, held_up_s, verdict):
    own = Generator(saturated=True, timed_by_kernel=True, held_up_share=held_up_s / 100)
    held = [ThresholdResult(threshold, "pass", "")]
    run = judge(played(generator=own, thresholds=held))
    assert run.verdict == verdict
    assert ["held the tables up for 30% of their time" in it for it in run.reasons] == [True] * (
        verdict != "pass"
    )
