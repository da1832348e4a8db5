import shlex

import pytest

from harness.base.errors import CannotStart
from harness.config.narrowing import narrowed
from harness.config.overlay import apply_settings
from harness.config.scenario_rules import checked
from harness.config.settings import read_settings
from harness.scenario import Deploy, Scenario, TableKind, Timers

TIMED = Scenario(name="timed", duration=50, absences=2, ramp=10)
SHORT = Timers(grace=6, client_timeout=6, stateful_hold=3)


def applied(**flags):
    return apply_settings(TIMED, read_settings(flags), Timers())


def test_a_scenarios_length_follows_the_targets_timers():
    assert applied().duration == 50 + 2 * 75


@pytest.mark.parametrize(
    ("follows", "timers", "flags", "think"),
    [
        pytest.param(True, Timers(), {}, (1, 2), id="the platform's timers"),
        pytest.param(True, SHORT, {}, (0.2, 0.4), id="shorter timers"),
        pytest.param(True, Timers(grace=300), {}, (1, 2), id="longer timers"),
        pytest.param(True, SHORT, {"think": "3s"}, (3, 3), id="the flag is taken as typed"),
        pytest.param(False, SHORT, {}, (1, 2), id="not asked for"),
    ],
)
def test_thinking_time_may_shrink_with_the_targets_timers(follows, timers, flags, think):
    scenario = Scenario(name="paced", think=(1, 2), think_follows_timers=follows)
    assert apply_settings(scenario, read_settings(flags), timers).think == think


def test_either_end_replaces_both_of_the_scenarios():
    assert (applied(hands="9").hands, applied(hands="9").duration) == (9, None)
    assert (applied(duration="8").duration, applied(duration="8").ramp) == (8, 2)


def test_a_strategy_is_read_in_any_letter_case():
    assert applied(strategy="Hard").kinds[0].strategies == ("hard",)


def test_the_repeating_command_holds_the_seed_and_keeps_text_whole():
    deploy = "command:echo 'a b'; true"
    settings = read_settings({"target": "localhost:1", "deploy": [deploy], "out": "x", "allow-remote": True})
    words = shlex.split(settings.command("deploy"))
    assert words[words.index("--deploy") + 1] == deploy
    assert words[-2:] == ["--seed", str(settings.seed)]
    assert "--out" not in words


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"target": ""}, "--target"),
        ({"target": "localhost:1", "defect": "redeal"}, "cannot be combined"),
        ({"deploy": ["manual"]}, "needs --target"),
        ({"timer": ["grase=3s"]}, "did you mean grace"),
        ({"think": "500"}, "write 500ms"),
        ({"duration": "0"}, "no time"),
        ({"ca-file": __file__}, "no PEM certificate"),
    ],
)
def test_a_bad_flag_is_named(flags, message):
    with pytest.raises(CannotStart, match=message):
        read_settings(flags)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"duration": "90s"}, "duration"),
        ({"kinds": [TableKind(seats=5)]}, "seats"),
        ({"kinds": [TableKind(rests="chnaged")]}, "changed"),
        ({"kinds": [TableKind(rests="between", server_bots="easy")]}, "rests"),
        ({"kinds": [TableKind(clients=1)]}, "server_bots"),
        ({"kinds": [TableKind(options={"chopchains": False})]}, "did you mean chopChain"),
        ({"kinds": [TableKind(options={"points": "many"})]}, "points"),
        ({"kinds": [TableKind(behaviours={"blipp": 1})]}, "did you mean blip"),
        ({"deploys": [Deploy("kill", at=0.5)]}, "need a duration"),
        ({"hands": 5, "deploys": [Deploy("kill", at=30)]}, "share of the run"),
        ({"kinds": [TableKind(strategies=["hrad"])]}, "did you mean hard"),
        ({"promises": ["takeovr"]}, "did you mean takeover"),
    ],
)
def test_a_bad_scenario_is_named(fields, message):
    with pytest.raises(CannotStart, match=f"scenario mine: .*{message}"):
        checked(Scenario(name="mine", **fields))


def test_only_failed_histories_are_stored_unless_all_are_asked_for():
    typed = ({}, {"history": "failed"}, {"history": "all"})
    assert [read_settings(it).every_history for it in typed] == [False, False, True]
    with pytest.raises(CannotStart, match="--history"):
        read_settings({"history": "some"})


MIXED = Scenario(
    name="mixed",
    kinds=[
        TableKind(behaviours={"leave": 1}),
        TableKind(seats=3, behaviours={"blip": 2, "leave": 1, "stall": 0}),
        TableKind(seats=2, behaviours={"locked-screen": 1}),
    ],
    promises=["takeover"],
    deploys=[Deploy("kill", 0.5)],
)


@pytest.mark.parametrize(
    "typed", [["blip,locked-screen"], ["Blip, locked_screen"], ["blip", "locked-screen,blip"]]
)
def test_only_keeps_the_named_behaviours_and_does_them_more_often(typed):
    scenario = apply_settings(MIXED, read_settings({"only": typed}), Timers())
    assert [(it.seats, it.behaviours) for it in scenario.kinds] == [
        (3, {"blip": 8}),
        (2, {"locked-screen": 4}),
    ]
    assert (scenario.promises, scenario.deploys) == ((), MIXED.deploys)


def test_only_drops_the_thresholds_of_a_kind_that_it_drops():
    kinds = [TableKind(name="calm"), TableKind(name="Shaky", behaviours={"blip": 1})]
    limits = ["act{kind=calm}.p99<1s", "act{kind=shaky}.p99<2s", "act.p99<3s"]
    assert narrowed(Scenario(name="two", kinds=kinds, thresholds=limits), ["blip"]).thresholds == limits[1:]


@pytest.mark.parametrize(
    ("scenario", "typed", "words"),
    [
        (MIXED, "absence", "behaviour of mixed"),
        (MIXED, "stall", "stall"),
        (MIXED, "", "--only"),
        (TIMED, "blip", "has no behaviours"),
    ],
)
def test_only_refuses_what_the_scenario_does_not_do(scenario, typed, words):
    with pytest.raises(CannotStart, match=words):
        apply_settings(scenario, read_settings({"only": [typed]}), Timers())
