"""Scripts and random sequences against the stand-in, on virtual time."""

import asyncio
from contextlib import suppress
from types import SimpleNamespace
from unittest.mock import patch

import msgspec
import pytest
from aiohttp import web
from msgspec.structs import replace

from harness.commands.scripts.reading import require_playable
from harness.commands.scripts.words import script_lines
from harness.engine.scripts.repeating import Repeating
from harness.engine.scripts.sequences import possible_pairs
from harness.engine.scripts.stories import script_of
from harness.engine.story import StoryKeeper
from harness.formats.script import Await, Behave, Call, Deploy, HangUp, Pause, Play, Script
from harness.formats.story import Behaved
from harness.judge.observations import DeployBegan
from harness.scenario import TableKind
from harness.standin.defects import planted
from tests.support.virtual_engine import scenario, virtual_engine
from tests.support.virtual_scripts import virtual_scripts

TWO = TableKind(seats=2)
SEATED = [
    Call(
        who=0,
        name="create_room",
        room=0,
        arguments=["tien-len"],
        fields={"botsFill": False, "turnSeconds": 0},
    ),
    Call(who=1, name="join", room=0, answer="ok"),
]
DEALT = [*SEATED, Call(who=0, name="start", room=0)]
CHANGED = [*DEALT, Play(), Call(who=0, name="change_room", room=0, fields={"options": {"cong": False}})]


def repeated(check, steps, *defects, table=None, seconds=44, deploys_fail=False, **fields):
    with virtual_scripts(*defects) as scripts:
        scripts.deploys_fail = deploys_fail
        script = Script(check=check, game="tien-len", timers=scripts.server.timers, table=table, steps=steps)
        repeating = scripts.repeat(replace(script, **fields), tables=1, seconds=seconds)
        assert scripts.server.rooms == []
        return repeating


def outcomes(script, defect, tables=1):
    """How often the check broke and held: against the defect, and against the honest stand-in."""
    script = msgspec.json.decode(msgspec.json.encode(script), type=Script)
    require_playable(script)
    counts = []
    for defects in ([defect], []):
        with virtual_scripts(*defects, seed=5) as scripts:
            repeating = scripts.repeat(script, tables)
            assert (scripts.server.rooms, repeating.not_staged) == ([], {})
            counts.append((repeating.broke, repeating.held))
    return counts


def first_script(defect, playing, deploy_after_s=None):
    with virtual_engine(playing, "--short-timers", parts=planted(defect)) as engine:
        if deploy_after_s is not None:
            engine.play(deploy_after_s)
            engine.deploy("kill")
        engine.play_until(lambda: engine.gathered("evidence"), 30)
        return script_of(engine.gathered("evidence")[0])


def test_a_tables_story_is_acted_out_with_its_behaviour_done_in_the_same_way():
    script = first_script("double-apply", scenario(seats=2, think=(0.1, 0.2), behaviours={"blip": 120}))
    assert [it.name for it in script.steps if isinstance(it, Behave)][-1] == "blip"
    assert outcomes(script, "double-apply") == [(1, 0), (0, 1)]


def test_several_tables_meet_one_deploy_in_the_middle_of_their_hands():
    script = first_script("lose-action", scenario(seats=2, think=(0.1, 0.2)), deploy_after_s=1)
    script = replace(
        script, steps=[replace(it, kind="kill") if isinstance(it, Deploy) else it for it in script.steps]
    )
    assert outcomes(script, "lose-action", tables=2) == [(2, 0), (0, 2)]


def test_a_walkers_story_is_acted_out():
    script = first_script("refused-patch-resizes", scenario(tables=0, walkers=1))
    assert script.table is None
    assert outcomes(script, "refused-patch-resizes") == [(1, 0), (0, 1)]


def test_a_kill_is_aimed_between_the_writes_of_a_hands_end():
    steps = [Deploy(meets="playing", aimed=True)]
    assert repeated("hand-closes", steps, "stuck-hand", table=TWO).broke == 1


def test_a_script_waits_for_a_takeover_and_plays_on_without_that_player():
    steps = [
        *DEALT,
        *(Call(who=who, name="enter", room=0) for who in (0, 1)),
        HangUp(who=1, abruptly=True),
        Await(takeover_of=1),
        Play(away=[1]),
        Call(who=0, name="set_seat", room=0, arguments=[1, None]),
    ]
    assert repeated("kick-clears-takeover", steps, "kick-keeps-takeover").broke == 1


@pytest.mark.parametrize(
    ("check", "steps", "how", "why"),
    [
        ("access", [*SEATED, Call(who=1, name="start", room=0, answer="ok")], {}, "step 3 went another way"),
        ("access", [*SEATED, Play()], {}, "step 3 went another way"),
        ("room-kept", SEATED, {}, "the situation that room-kept judges did not come about"),
        ("takeover", [Play()], {"table": TWO}, "the situation that takeover judges did not come about"),
        ("recovery", SEATED, {}, "the situation that recovery judges did not come about"),
        ("access", [*SEATED, Deploy()], {"deploys_fail": True}, "it would not restart"),
        ("referee", [Play(moves=9)], {"table": TWO, "think": (1.0, 1.0)}, "the time ran out first"),
    ],
)
def test_a_try_that_did_not_go_as_its_script_never_counts_as_held(check, steps, how, why):
    repeating = repeated(check, steps, seconds=2 if "time" in why else 44, **how)
    assert (repeating.broke, repeating.held, list(repeating.not_staged)) == (0, 0, [why])


def deploys_into(name, pause_s, timers, tables=1, before_deploy=()):
    """The tries, and for each how long the behaviour had gone on at the deploy, or None if it had ended."""
    steps = [Behave(name=name, moment="own turn", seed=7, until_deploy=True), Pause(seconds=pause_s)]
    steps += [*before_deploy, Deploy(meets="playing")]
    script = Script(check="action-kept", game="tien-len", table=TWO, think=(0.6, 1.5), steps=steps)
    into, take = [], StoryKeeper.take

    def noting(keeper, it):
        if isinstance(it, DeployBegan) and keeper.table:
            going = [e for e in keeper.events_until(it.at) if isinstance(e, Behaved) and e.took_s is None]
            into.append(it.at - going[0].at_s if going else None)
        take(keeper, it)

    with virtual_scripts() as scripts, patch.object(StoryKeeper, "take", noting):
        timers = replace(scripts.server.timers, **timers)
        return scripts.repeat(replace(script, timers=timers), tables), into


@pytest.mark.parametrize(
    ("name", "pause_s", "timers", "into_s"),
    [
        ("absence", 36, {"stateful_hold": 15, "grace": 30, "next_hand": 5}, 4),
        ("absence", 0.4, {"stateful_hold": 0.2, "grace": 0.3}, 4),
        ("locked-screen", 10, {"client_timeout": 30}, 2),
        # Here it is over after 3.1 s, so it is done again.
        ("locked-screen", 8, {}, 2.6),
    ],
)
def test_a_deploy_comes_as_far_into_a_behaviour_as_it_can_at_these_timers(name, pause_s, timers, into_s):
    repeating, into = deploys_into(name, pause_s, timers)
    assert (repeating.held, into) == (1, [pytest.approx(into_s, abs=0.15)])


def test_a_try_whose_behaviour_had_ended_well_before_its_deploy_does_not_count_as_held():
    repeating, into = deploys_into("blip", 0, {}, before_deploy=[Play(moves=3)])
    assert (into, repeating.held, repeating.not_staged) == (
        [None],
        0,
        {"blip had ended before the deploy": 1},
    )


@pytest.mark.parametrize("pause_s", [0, 4], ids=["by chance", "held up by an outage"])
def test_a_behaviour_that_is_too_brief_to_aim_at_is_followed_by_its_deploy_at_every_table(pause_s):
    assert deploys_into("blip", pause_s, {}, tables=3)[0].held == 3


def test_a_table_whose_behaviour_is_ending_does_not_wait_for_a_slower_one():
    async def work(attempts):
        async def ready(attempt):
            attempt.table, attempt.waits_until = SimpleNamespace(), lambda: began + 0.3
            await attempts.meet(attempt)
            waited.append(attempts.now() - began)

        async def slower(attempt):
            attempt.table = SimpleNamespace()
            await asyncio.sleep(1)

        began = attempts.now()
        return await asyncio.gather(attempts.run(ready), attempts.run(slower))

    waited = []
    with virtual_scripts() as scripts:
        missed = [it.missed for it in scripts.play(work)]
    assert (waited, missed) == (
        [pytest.approx(0.3, abs=0.1)],
        [None, "it was not ready when the other tables were"],
    )


def test_a_deploy_that_nothing_showed_stages_nothing():
    steps = [Play(moves=1), Deploy(kind="freeze", service="postgres")]
    with virtual_scripts() as scripts:
        scripts.proof_s = 1.0
        script = Script(check="action-kept", game="tien-len", table=TWO, think=(0.1, 0.1), steps=steps)
        repeating = scripts.repeat(script, tables=1)
    assert list(repeating.not_staged) == ["neither health nor play showed the deploy of postgres"]


def test_an_interrupted_round_leaves_no_room_behind():
    script = Script(check="access", game="tien-len", steps=[*SEATED, Pause(seconds=600)])
    delays = iter([0.0, 1.0])

    async def slow_to_leave(request, handler):
        if request.path.endswith("/leave"):
            await asyncio.sleep(next(delays, 0.0))
        return await handler(request)

    async def work(attempts):
        with suppress(TimeoutError):
            async with asyncio.timeout(2):
                await Repeating(script, lambda attempt: None).run(attempts, 2, 60)

    with virtual_scripts() as scripts:
        scripts.server.intercept = slow_to_leave
        scripts.play(work)
        assert scripts.server.rooms == []


def test_a_sequence_is_not_judged_to_its_end_past_an_allowed_check_that_stops_the_model():
    with virtual_scripts("wrong-score") as scripts:
        exploring = scripts.explore(1.5, kinds=(), allowed=["series-score"])
    assert exploring.not_followed.total() == exploring.allowed_broke["series-score"] > 0


def test_a_try_in_which_another_check_breaks_first_does_not_count_as_held():
    repeating = repeated("takeover", [Play(moves=1)], "leak-hand", table=TWO)
    assert (repeating.held, repeating.not_staged) == (0, {"hidden-cards broke first": 1})


def test_a_server_that_fails_before_a_try_has_its_profiles_is_no_crash_of_ours():
    async def broken(request, handler):
        return web.Response(status=500)

    with virtual_scripts() as scripts:
        scripts.server.intercept = broken
        repeating = scripts.repeat(Script(check="access", game="tien-len", steps=SEATED), tables=1)
    assert (repeating.held, repeating.not_staged) == (0, {"server-errors broke first": 1})


@pytest.mark.parametrize("bot", ["lobby-watcher", "visitor", "sign-ups"])
def test_a_bot_that_sits_at_no_table_is_staged_beside_one(bot):
    check = "lobby" if bot == "lobby-watcher" else "profiles"
    assert repeated(check, [Play(moves=2)], table=replace(TWO, public=True), beside=bot).held == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("defect", "check", "last"),
    [
        ("options-replayed", "room-kept", "killed and started"),
        ("call-dies-with-socket", "call-survives-drop", "is cut"),
    ],
)
def test_explore_finds_a_defect_and_shrinks_it_to_a_script_that_shows_it(defect, check, last):
    with virtual_scripts(defect, seed=9) as scripts:
        script = scripts.explore(120).script
        assert scripts.server.rooms == []
    assert (script.check, len(script.steps) <= 8) == (check, True)
    assert last in "\n".join(script_lines(script))
    assert outcomes(script, defect) == [(1, 0), (0, 1)]


@pytest.mark.slow
def test_explore_goes_on_past_an_allowed_check_and_finds_nothing_else():
    with virtual_scripts("watcher-keeps-seat") as scripts:
        exploring = scripts.explore(12, ("kill", "graceful"), allowed=["leave-frees-seat"])
        assert (exploring.found, exploring.not_followed, scripts.server.rooms) == (None, {}, [])
    assert exploring.allowed_broke["leave-frees-seat"]
    assert {it.kind for it in scripts.deploys} == {"kill", "graceful"}
    possible = possible_pairs(deploys=True)
    assert len(possible) * 0.7 < len(exploring.covered) and exploring.covered.keys() <= possible
