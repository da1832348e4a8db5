"""Walkers and scripts with accounts, in a real engine against the stand-in, on virtual time."""

import msgspec
import pytest
from msgspec.structs import replace

from harness.base.meter import Family
from harness.commands.scripts.reading import require_playable
from harness.commands.scripts.words import script_lines
from harness.engine.scripts.shrinking import renumbered
from harness.engine.scripts.stories import script_of
from harness.engine.walker.family_routines import FAMILY_ROUTINES
from harness.engine.walker.family_walk import ACROSS_A_DEPLOY, Agenda
from harness.engine.walker.writer import WalkWriter
from harness.formats.messages import Batch, DeployBegins, Failed
from harness.formats.script import ANSWERED, Call, Script
from harness.outputs.story.choosing import lead_up
from harness.outputs.story.lines import lines_of
from harness.scenario import ACCOUNT_CHECKS, Deploy, Scenario, Timers
from harness.standin.defects import planted
from tests.support.histories import judged_again
from tests.support.virtual_engine import virtual_engine
from tests.support.virtual_scripts import virtual_scripts

FAMILIES = Scenario(name="virtual", tables=0, families=1, needs_accounts=True, deploys=[Deploy("kill", 0.5)])
OPENING = "child-apart-after-opening"


def opening(who, **fields):
    return Call(who=who, name="create_room", room=0, arguments=["tien-len"], fields=fields)


def switch(whom, on):
    return Call(who=whom // 10 * 10, name="change_profile", whom=whom, fields={"play_with_others": on})


def doubts(engine):
    return " ".join(it.text for it in engine.gathered("doubts"))


def test_a_good_server_passes_every_routine_and_a_deploy(monkeypatch):
    agenda = Agenda()
    monkeypatch.setattr("harness.engine.lobby.Agenda", lambda: agenda)
    with virtual_engine(FAMILIES, "--short-timers", every_history=True) as engine:
        engine.play(1)  # a routine is under way
        engine.deploy("kill")
        engine.play_until(lambda: not any(agenda.unstaged(deployed=True)), 30)
        engine.play(1)
        engine.finish_cleanly()
        assert [it for it in ACCOUNT_CHECKS if not engine.count(Family.CHECKED, it)] == []
        assert not engine.count(Family.EXCUSED, "not-followed")
        assert engine.meter.labels(Family.PROVOKED).keys() >= {
            *("game_too_young", "room_account_only", "account_required", "parent_permission", "room_locked"),
            *("not_in_account", "profile_not_found", "invites_closed", "not_seated", "parent_gate_required"),
        }
        again = judged_again(b"".join(part.data for part in engine.gathered("histories")))
        assert (again.broken, again.ran("invitations")) == ([], engine.count(Family.CHECKED, "invitations"))


def test_a_run_that_ends_before_its_routines_says_which_it_did_not_stage():
    with virtual_engine(FAMILIES, "--short-timers") as engine:
        engine.play_until(lambda: any(it.endswith("/invite") for it in engine.server.requests), 5)
        engine.finish()
        assert list(FAMILY_ROUTINES)[-1] in doubts(engine)
        assert ACROSS_A_DEPLOY in doubts(engine)
        assert (engine.violations, engine.server.rooms) == ({}, [])


@pytest.mark.slow
def test_an_account_that_has_spent_its_invitations_leaves_a_doubt_that_says_so():
    with virtual_engine(
        replace(FAMILIES, deploys=[]), "--short-timers", env={"Rooms__InvitationsPerHour": "1"}
    ) as engine:
        engine.play(8)
        engine.finish()
        assert engine.violations == {}
        assert "stage invitations to another account (an invitation was refused" in doubts(engine)
        assert ";" not in doubts(engine)


@pytest.mark.slow
def test_under_the_platforms_limits_a_walker_makes_two_accounts_and_stays_within_their_invitations():
    # The stand-in sends its mail by the machine's clock, which virtual time outruns.
    at_once = {"Email__PollInterval": "00:00:00"}
    with virtual_engine(FAMILIES, "--short-timers", "--platform-limits", env=at_once) as engine:
        engine.play_until(lambda: any(it.endswith("/invite") for it in engine.server.requests), 200)
        engine.play(20)
        engine.deploy("kill")
        engine.play(20)
        engine.finish_cleanly()
        assert engine.server.requests.count("/api/auth/register/confirm") == 2
        assert "invite_limit" not in engine.meter.labels(Family.PROVOKED)


def test_without_a_mailpit_nobody_signs_up_for_an_account():
    with virtual_engine(replace(FAMILIES, needs_accounts=False), mailpit=None) as engine:
        engine.play(1)
        engine.finish_cleanly()
        assert not [it for it in engine.server.requests if "/auth/" in it or "/rooms" in it]


def test_the_story_of_an_admitted_child_names_its_cause_and_is_acted_out():
    with virtual_engine(FAMILIES, "--short-timers", parts=planted("child-admitted")) as engine:
        engine.play_until(lambda: engine.gathered("evidence"), 20)
        evidence = engine.gathered("evidence")[0]
    told = "\n".join(it.text for it in lead_up(evidence, lines_of(evidence)))
    assert evidence.check == OPENING
    for words in ('entry="own"', "child of 6-8, switch off) calls join", 'calls change_room(entry="named")'):
        assert words in told, told
    script = msgspec.json.decode(msgspec.json.encode(script_of(evidence)), type=Script)
    require_playable(script)
    for defects, outcome in ((["child-admitted"], (1, 0)), ([], (0, 1))):
        with virtual_scripts(*defects, accounts=True) as scripts:
            repeating = scripts.repeat(script, tables=1)
            assert (repeating.broke, repeating.held, scripts.server.rooms) == (*outcome, [])


@pytest.mark.slow
def test_explore_finds_an_admitted_child_and_shrinks_it():
    with virtual_scripts("child-admitted", accounts=True) as scripts:
        script = scripts.explore(120, kinds=()).script
    assert (script.check, len(script.steps) <= 6) == (OPENING, True), list(script_lines(script))


def test_a_script_switches_and_invites_on_an_account_that_is_used_again():
    steps = [
        opening(20, botsFill=False),
        Call(who=13, name="join", room=0, answer=ANSWERED),
        Call(who=13, name="invite", room=0, whom=11, answer=ANSWERED),
        switch(13, on=False),
        Call(who=13, name="join", room=0, answer="parent_permission"),
    ]
    with virtual_scripts(accounts=True) as scripts:
        script = Script(check="access", game="tien-len", timers=scripts.server.timers, steps=steps)
        repeating = scripts.repeat(script, tables=1, enough=2)
        assert (repeating.held, repeating.not_staged) == (2, {})
        assert scripts.server.requests.count("/api/auth/register/confirm") == 2
    assert list(script_lines(script))[3:5] == [
        "  3. Account 1's child of 9-12 invites account 1's other adult to the room",
        "  4. Account 1's parent turns the switch off for account 1's child of 9-12",
    ]


def test_a_story_begins_with_the_switches_of_its_people_that_are_not_as_they_were_at_first():
    writer = WalkWriter(lambda: 0.0, Timers())
    writer.numbers["id"] = 0
    joins = [Call(who=who, name="join", room=0) for who in (12, 13)]
    for step in (
        switch(12, True),
        switch(13, False),
        switch(23, False),
        switch(12, False),
        opening(20),
        *joins,
    ):
        writer.end(writer.add(step), ANSWERED)
    assert [(it.name, it.whom) for it in writer.steps("id", 1.0) if isinstance(it, Call)] == [
        ("change_profile", 13),
        ("create_room", None),
        ("join", None),
        ("join", None),
    ]


def test_renumbering_keeps_everybody_the_relative_that_they_are():
    steps = [opening(22), Call(who=5, name="join", room=0), Call(who=22, name="invite", room=0, whom=11)]
    assert [(it.who, it.whom) for it in renumbered(steps)] == [(12, None), (0, None), (12, 21)]


def test_a_walker_that_is_cancelled_in_an_outage_makes_no_call_after_its_engine_has_closed():
    with virtual_engine(replace(FAMILIES, needs_accounts=False), "--short-timers") as engine:
        engine.play_until(lambda: any(it.endswith("/invite") for it in engine.server.requests), 5)
        engine.tell(DeployBegins(1, "freeze", 60))
        engine.server.loop.stopped = True
        engine.finish()
        engine.play(10)
        assert engine.all(Failed) == []
        assert engine.all(Batch)[-1].tasks[1] <= engine.all(Batch)[-1].tasks[0]
