"""What of a story becomes which step."""

import pytest

from harness.engine.scripts.attempts import Missed
from harness.engine.scripts.stories import script_of
from harness.engine.walker.writer import WalkWriter
from harness.formats.evidence import Evidence
from harness.formats.script import Behave, Call, Deploy, HangUp, Pause, Play
from harness.formats.story import Behaved, Deployed, DeployStage, Person, Place, RoomShown, Story, StoryRoom
from harness.scenario import TableKind, Timers

SHORT = Timers(grace=3, next_hand=5, client_timeout=6, stateful_hold=2)


def script(*events, end, table=None, hand=None, **story):
    room = StoryRoom("r", opened_by=0)
    told = Story(events=list(events), room=room, timers=SHORT, table=table or TableKind(), place=end, **story)
    return script_of(Evidence(id="e", check="referee", message="", time="", hand=hand, story=told))


def behaved(name, at_s, took_s, *place, who=1, moment="own turn"):
    return Behaved(
        at_s=at_s, name=name, who=who, moment=moment, took_s=took_s, done=True, seed=7, place=Place(*place)
    )


def killed(at_s, *place):
    return Deployed(at_s=at_s, stage=DeployStage.BEGAN, how="kill", place=Place(*place))


def test_each_disturbance_comes_after_as_many_moves_and_old_ones_are_left_out():
    events = [
        behaved("absence", -40, 5, "playing", 1, 3),
        behaved("blip", -3, 0.1, "playing", 3, 10, who=0),
        killed(-2, "playing", 3, 25),
    ]
    assert script(*events, end=Place("playing", 3, 25)).steps == [
        Play(),
        Play(moves=10),
        Behave(name="blip", moment="own turn", seed=7, by_host=True),
        Play(moves=15),
        Deploy(meets="playing"),
    ]


def test_a_deploy_during_a_behaviour_comes_as_long_after_its_start():
    events = [
        behaved("linger", -3, None, "between", 1, 50, moment="between hands"),
        killed(-1.8, "between", 1, 50),
    ]
    assert script(*events, end=Place("between", 1, 50)).steps == [
        Play(),
        Behave(name="linger", moment="between hands", seed=7, until_deploy=True),
        Pause(seconds=1.2),
        Deploy(meets="between"),
    ]


def test_a_deploy_late_in_an_absence_stays_late():
    events = [behaved("absence", -7.5, None, "playing", 1, 31), killed(-2.5, "playing", 1, 31)]
    steps = script(*events, end=Place("playing", 1, 31)).steps
    assert steps[-2:] == [Pause(seconds=5), Deploy(meets="playing")]


@pytest.mark.parametrize(
    ("deployed", "end"),
    [(("playing", 2, 3), Place("playing", 3, 0)), (("between", 1, 50), Place("between", 2, 50))],
    ids=["audited after the next deal", "a first move in a deploy from before its hand"],
)
def test_the_deploy_in_which_a_move_was_lost_is_kept_however_late_that_was_found(deployed, end):
    steps = script(killed(-61, *deployed), end=end, hand=2, move_s=-60).steps
    assert Deploy(meets=deployed[0]) in steps


def test_the_behaviour_in_which_a_move_went_wrong_is_kept_beside_the_latest():
    events = [behaved("blip", -60.1, 0.01, "playing", 1, 3), behaved("react", -40, 1, "playing", 1, 20)]
    events += [behaved("look-around", at_s, 0.1, "playing", 1, 40) for at_s in range(-8, 0)]
    steps = script(*events, end=Place("between", 1, 50), hand=1, move_s=-60).steps
    assert [it.name for it in steps if isinstance(it, Behave)] == ["blip", *["look-around"] * 5]


def test_a_deploy_near_a_lost_move_is_not_aimed_in_place_of_a_later_one_in_the_last_turn():
    events = [killed(-59, "playing", 1, 4), killed(-3, "playing", 1, 49)]
    played = script(*events, end=Place("between", 1, 50), hand=1, move_s=-60, ended_near_kill=True)
    assert played.steps == [Play(moves=4), Deploy(meets="playing"), Play()]


def test_a_kill_in_the_last_turn_is_aimed_there():
    played = script(killed(-6, "playing", 1, 50), end=Place("playing", 1, 51), ended_near_kill=True)
    assert played.steps == [Deploy(meets="playing", aimed=True)]


def test_a_table_waits_for_a_deploy_before_its_first_hand_and_loads_no_strategy():
    played = script(
        killed(-2, "waiting", 0, 0), end=Place("waiting", 0, 0), table=TableKind(strategies=["os:abort"])
    )
    assert (played.table.rests, played.table.strategies) == ("waiting", ["normal"])


def test_a_table_that_rests_does_so_for_as_long_as_it_had():
    shown = RoomShown(at_s=-9.0, status="between", hand=2, seats=[])
    played = script(shown, end=Place("between", 2, 50), table=TableKind(rests="between"))
    assert (played.table.rests, played.steps) == ("between", [Play(), Pause(seconds=9.0)])


def test_a_lobby_watcher_gets_a_table_to_look_at():
    story = Story(people=[Person("p", "lobby-watcher")])
    played = script_of(Evidence(id="e", check="lobby", message="", time="", story=story))
    assert (played.beside, played.table.public) == ("lobby-watcher", True)


@pytest.mark.parametrize("story", [None, Story(walk=True)])
def test_evidence_without_the_whole_story_cannot_be_staged(story):
    with pytest.raises(Missed):
        script_of(Evidence(id="e", check="access", message="", time="", story=story))


class Walked:
    def __init__(self):
        self.now = 0.0
        self.writer = WalkWriter(lambda: self.now, SHORT)
        self.writer.numbers = {"a": 0, "b": 1}

    def call(self, name, room=None, who=0, after_s=0.01):
        self.now += after_s
        entry = self.writer.add(Call(who=who, name=name, room=room))
        self.now += 0.01
        self.writer.end(entry, "ok")


def test_a_walks_story_has_one_room_up_to_the_wrong_answer_and_the_time_spent_elsewhere():
    walked = Walked()
    walked.call("create_room", 0)
    walked.call("create_room", 1)
    walked.call("enter", 0, who=2)
    walked.writer.add(HangUp(who=2))
    walked.writer.note_deploy(Deploy())
    walked.writer.note_server_back()
    for _ in range(20):
        walked.call("get_room", 1, after_s=0.25)
    walked.call("join", 0, after_s=0.98)
    walked.call("leave", 1, who=1)
    until = walked.now
    walked.call("start", 1)
    assert walked.writer.steps("b", until) == [
        Call(who=0, name="create_room", room=1, answer="ok"),
        Deploy(),
        Pause(seconds=1.02),
        Call(who=1, name="leave", room=1),
    ]
    walked.writer.entries.popleft()
    assert walked.writer.steps("a", until) is None
