"""An evidence file tells, as data, what led up to its violation."""

import io

import msgspec
import pytest
from rich.console import Console

from harness.commands.replays.story import show_story
from harness.engine.circumstances import Circumstances
from harness.engine.scripts.stories import script_of
from harness.engine.story_events import KeptEvents
from harness.engine.story_play import bounded, find_move
from harness.formats import script, story
from harness.formats.causes import DURING, Circumstance, Occasion, Subject
from harness.formats.messages import Want
from harness.formats.story import DeployStage, Outcome, SocketChange
from harness.judge.observations import ViewPushed
from harness.outputs.story.choosing import lead_up, stretch
from harness.outputs.story.lines import Line, lines_of
from harness.standin.defects import PLANTED
from tests.support.virtual_engine import scenario, virtual_engine
from tests.support.virtual_services import virtual_stack


def first_evidence(engine, check):
    engine.play_until(lambda: check in engine.violations)
    return next(it for it in engine.gathered("evidence") if it.check == check)


def before(evidence, kind):
    return [it for it in evidence.story.events if isinstance(it, kind) and it.at_s <= 0]


def test_a_call_that_dies_with_its_socket_is_told_with_the_blip_and_the_cut():
    blips = scenario(think=(0.05, 0.1), options={"chop": False}, behaviours={"blip": 240})
    with virtual_engine(blips, parts=PLANTED["call-dies-with-socket"]) as engine:
        evidence = first_evidence(engine, "call-survives-drop")
    told = evidence.story
    blip = before(evidence, story.Behaved)[-1]
    cut = [it for it in before(evidence, story.Socket) if it.change is SocketChange.CUT][-1]
    (failed,) = [it for it in before(evidence, story.Asked) if it.outcome is Outcome.FAILED]
    assert (blip.name, cut.by_us) == ("blip", True)
    assert blip.who == cut.who == failed.who == told.who
    assert -0.5 < blip.at_s <= failed.at_s <= cut.at_s
    assert (told.room.id, told.room.opened_by, told.room.settings.seats) == (evidence.room, 0, 4)
    assert told.room.settings.options == {"chop": False}
    assert sorted(it.seat for it in told.people) == [0, 1, 2, 3]
    assert [it.name for it in before(evidence, story.Called)][:4] == ["create_room", "join", "join", "join"]
    assert [it.at_s for it in told.events] == sorted(it.at_s for it in told.events)


def test_a_hosts_change_and_a_deploy_are_told_in_their_order():
    changed = scenario(think=(0.05, 0.1), rests="changed")
    with virtual_engine(changed, parts=PLANTED["options-replayed"]) as engine:
        engine.play(3)
        engine.deploy("kill", hold=0.5)
        evidence = first_evidence(engine, "room-kept")
    change = [it for it in before(evidence, story.Called) if it.name == "change_room"][-1]
    began = before(evidence, story.Deployed)[0]
    assert (change.outcome, list(change.arguments[1])) == (Outcome.ANSWERED, ["options"])
    assert (began.stage, began.how, began.hold_s) == (DeployStage.BEGAN, "kill", 0.5)
    assert change.at_s < began.at_s
    assert [it.status for it in before(evidence, story.RoomShown) if it.at_s < change.at_s][-1] == "between"


def test_a_move_that_only_the_replay_lacks_is_told_with_the_deploy_of_its_own_time():
    slow = scenario(think=(0.5, 0.6), options={"instantWins": []})
    with virtual_stack(slow, parts=PLANTED["ack-without-store"]) as stack:
        stack.engine.play(2)
        for deploy in [("kill", "postgres"), ("freeze", "proxy"), ("kill", "proxy")]:
            stack.deploy(*deploy, hold=1)
            stack.recovery()
        assert not stack.engine.violations
        evidence = first_evidence(stack.engine, "action-kept")
    lines = lines_of(evidence)
    began, acted, shown, back = lead_up(evidence, lines)
    assert (began.text, back.text) == ("a kill deploy of postgres begins", "postgres is back")
    assert (acted.event.action, acted.event.outcome) == (evidence.expected, Outcome.ANSWERED)
    assert (
        shown.text.startswith(f"the hand reaches move {evidence.move},")
        and shown.at_s == evidence.went_wrong_s < -5
    )
    told = [it.text for it in stretch(evidence, lines) if isinstance(it, Line)]
    assert {f"View of move {evidence.move} to seats 0, 1, 2, 3", "action-kept breaks"} <= set(told)
    show_story(console := Console(file=io.StringIO(), width=200), evidence, whole=True)
    assert f"The last view sent to seat 0 around move {evidence.move}:" in console.file.getvalue()
    assert {it.outcome for it in before(evidence, story.Acted)} == {Outcome.ANSWERED}
    assert evidence.situation.occasion is Occasion.ACTION
    assert evidence.situation.circumstances == (Circumstance(Subject.DEPLOY, "postgres kill", DURING),)
    assert "postgres" in [it.service for it in script_of(evidence).steps if isinstance(it, script.Deploy)]


def test_a_deploy_stays_in_the_story_however_many_reconnects_follow_it():
    with virtual_stack(scenario(think=(0.5, 0.6)), parts=PLANTED["ack-without-store"]) as stack:
        stack.engine.play(2)
        stack.deploy("kill", "postgres", hold=1)
        stack.engine.play(1)
        stack.engine.deploy("kill")
        evidence = first_evidence(stack.engine, "recovery")
    assert evidence.story.left_out
    assert [it.service for it in script_of(evidence).steps if isinstance(it, script.Deploy)] == [
        "postgres",
        None,
    ]


@pytest.mark.parametrize(
    ("shown", "move", "at"),
    [
        ([0, 1, 2], 1, 1),
        ([0, 1, 2], 2, 2),
        ([0, 1, 9, 10], 4, 2),  # nobody watched it
        ([0, 10**30, "x", -1, 1, 2], 2, 5),
        ([0, 1, 2], 3, None),
        ([30, 31], 4, None),  # the history was cut during the hand
        ([], 1, None),
    ],
)
def test_a_move_is_placed_at_its_own_view_or_the_next_and_never_at_a_wrong_one(shown, move, at):
    history = [
        ViewPushed(place, 1, 1, msgspec.Raw(msgspec.json.encode(["room", {"moves": moves}, []])))
        for place, moves in enumerate(shown)
    ]
    found = find_move(history, 1, move)
    assert (found and found.at) == at


@pytest.mark.parametrize(("at", "windows"), [(10.5, [2, DURING]), (11.5, [2]), (15, [20]), (40, [])])
def test_a_behaviour_that_had_ended_by_an_earlier_moment_was_not_going_on_then(at, windows):
    events = [story.Behaved(at_s=10, name="blip", took_s=1)]
    assert Circumstances.at_time(at, events) == [((Subject.BEHAVIOUR, "blip"), it) for it in windows]


def test_a_walkers_story_is_of_the_one_room_and_is_bounded():
    with virtual_engine(scenario(tables=0, walkers=1), parts=PLANTED["watcher-keeps-seat"]) as engine:
        evidence = first_evidence(engine, "leave-frees-seat")
    calls = [it for it in before(evidence, story.Called) if not it.elsewhere]
    leave = [it for it in calls if it.name == "leave"][-1]
    assert evidence.story.walk and calls[0].name == "create_room"
    assert {it.arguments[0] for it in calls if it.name in ("join", "watch", "leave")} == {evidence.room}
    assert ("watch", leave.who) in [(it.name, it.who) for it in calls if it.at_s < leave.at_s]
    assert evidence.story.people[leave.who].seat is not None
    assert len(msgspec.json.encode(evidence)) < 64_000


def test_events_are_packed_in_their_order_but_not_before_a_call_among_them_has_ended():
    kept, call = KeptEvents(64), story.Called(at_s=0, who=0, name="leave")
    events = [call, *(story.Paused(at_s=at, seconds=1) for at in range(1, 1000))]
    for event in events[:40]:
        kept.add("room", event)
    call.outcome, call.took_s = Outcome.ANSWERED, 40
    kept.add("room", events[40])
    assert len(kept.unpacked) < 16 and kept.all() == [("room", it) for it in events[:41]]
    kept.add(None, story.Called(at_s=41, who=0, name="never-answered"))
    for event in events[42:]:
        kept.add(None, event)
    assert 64 <= len(kept.all()) <= 80 and kept.all()[-64:] == [(None, it) for it in events[-64:]]


def test_a_value_that_json_cannot_hold_is_told_as_text():
    endless = []
    endless.append(endless)
    assert (bounded(endless), bounded("\ud800")) == ("[[...]]", "'\\ud800'")


def test_a_lost_socket_is_no_circumstance_of_itself_and_an_outage_is_put_down_to_no_call():
    with virtual_engine(scenario(seats=2)) as engine:
        engine.play(0.3)
        engine.server.kill()
        engine.tell(Want(2))
        engine.play(1)
    broke = engine.gathered("broke")
    cuts = [it.situation for it in broke if it.check == "connection-kept"]
    assert cuts and Subject.SOCKET_LOST not in {one.subject for it in cuts for one in it.circumstances}
    assert {it.situation.call for it in broke if it.situation.occasion is Occasion.CALL} == {None}
