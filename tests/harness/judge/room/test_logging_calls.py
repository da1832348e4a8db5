"""What the room model writes down of calls, deploys and connections, and when it gives a verdict."""

import pytest

from botclients.signalr import EndReason
from harness.judge import observations as seen
from harness.judge.observations import Link, Role
from harness.judge.room import search
from harness.judge.room.log import Claim, Op, Person
from harness.judge.room.model import RoomModel, RoomNotes, Verdict
from harness.judge.room.reads import ANSWER_BODY
from harness.judge.room.shown import ACCEPTED, Refusal, RoomShown
from tests.support.fed_model import DECODER, Fed, decoded_room, room_json
from tests.support.histories import failure
from tests.support.room_logs import TABLE, WALKER, Written, counting_down, playing, room, with_settings
from tests.support.vectors import GAME


def model_of(written):
    return RoomModel(RoomNotes(log=written.log, positions=[written.start]), written.rules, DECODER)


def test_each_event_is_handed_on_as_explained_once():
    written = Written(room()).read(room()).aside()
    model, events = model_of(written), list(written.log.events)
    assert not model.is_idle
    assert model.judge() == Verdict(events, None, None, False, False, None)
    assert model.is_idle and model.judge() == Verdict([])
    for _ in range(2):
        written.read(room())
        assert not model.is_idle
        assert model.judge().explained == written.log.events[-1:]


def test_a_verdict_tells_where_it_is_stuck_and_hands_on_only_what_came_before():
    written = Written(room()).aside().read(playing(), at=105).aside()
    first, verdict = written.log.events[0], model_of(written).judge()
    assert verdict == Verdict([first], verdict.problem, 105, False, False, "a")
    assert verdict.problem.subject == "room-state"


def test_a_push_that_has_not_come_is_no_problem_until_all_is_said_to_be_heard():
    model = model_of(Written(room(1)).call("join", by="p2"))
    assert model.judge() == Verdict([], None, 101, True, False, "a")
    assert "was not sent the Room push" in model.judge(complete=True).problem.message


def test_a_search_that_ran_out_of_steps_blames_nobody(monkeypatch):
    monkeypatch.setattr(search, "MOST_STEPS", -1)
    assert model_of(Written(room()).read(playing())).judge() == Verdict([], None, 101, False, True, "a")


def test_a_deal_that_lacks_only_its_lobby_push_is_blamed_on_the_lobby_and_not_on_the_countdown():
    written = Written(counting_down(1, since=70), lobby_lines=(4,)).hear(1, playing(1, hand=2).shown())
    problem = model_of(written).judge(complete=True).problem
    assert problem[:2] == ("lobby", "a change of this room came with no LobbyChanged push")


def test_a_lacking_lobby_push_is_found_though_the_search_got_round_it_and_is_stuck_elsewhere():
    written = Written(with_settings(room(), spectators=False)).line(4).call("watch_lobby", room=None, line=4)
    written.call("leave", by="p1", began=100, at=103).call("next", by="p1", began=102, line=2)
    verdict = model_of(written).judge(complete=True)
    assert (verdict.stuck_at, verdict.problem.subject) == (104, "lobby")


def test_a_call_that_lacks_its_lobby_push_is_named():
    problem = model_of(Written(room(), lobby_lines=(4,)).call("join", by="p2")).judge(complete=True).problem
    assert problem.subject == "lobby" and problem.message.startswith("after join()")


@pytest.mark.parametrize("end", [seen.ServerReturned, seen.Finished])
def test_a_deploy_is_one_event_from_its_first_notice_and_nothing_is_judged_during_it(end):
    fed = Fed().see(seen.DeployBegan)
    began = fed.now
    assert fed.see(seen.DeployBegan).model.judge() == Verdict([])
    assert fed.see(end).see(end).events == [Op("deploy", "", began, 1, at=began + 2)]
    assert fed.model.judge() != Verdict([])


def test_a_call_that_is_open_during_a_deploy_is_not_mixed_up_with_it():
    fed = Fed()
    fed.see(seen.CallSent, call := seen.Call(1, "leave", "p0", ["a"], fed.now, fed.now))
    fed.see(seen.DeployBegan).see(seen.ServerReturned).reply(call)
    assert [it.name for it in fed.events] == ["deploy", "leave"]
    assert fed.log.lines[1].ended_at is None


def test_at_the_finish_every_line_ends_and_every_open_call_is_in_doubt():
    fed = Fed()
    fed.call("join", "a")
    fed.see(seen.Finished)
    assert (fed.log.lines[1].ended_at, fed.notes.connections) == (fed.now, {})
    assert (fed.log.open, fed.in_doubt) == ({}, ["join"])


def test_a_profile_is_ours_from_its_assignment_or_its_first_call():
    fed = Fed().see(seen.BotAssigned, "p1", "Lan", "🐯")
    for profile in ("p1", "p2"):
        fed.call("invites", by=profile)
    assert (fed.log.people["p1"], fed.log.people["p2"]) == (Person("Lan", "🐯"), Person())


@pytest.mark.parametrize(
    ("rules", "name", "role", "logged"),
    [
        (TABLE, "join", None, True),
        (WALKER, "challenge", None, False),
        (WALKER, "stats", None, True),
        (TABLE, "stats", None, False),
        (TABLE, "stats", Role.OUTSIDER, True),
    ],
)
def test_calls_about_rooms_are_logged_but_not_a_tables_own_readings_of_its_records(rules, name, role, logged):
    fed = Fed(rules=rules)
    fed.see(seen.CallRefused, fed.call(name, "a", role=role), "no", "", 400)
    assert [it.name for it in fed.events] == [name] * logged


def test_a_refusal_is_logged_with_its_callers_claim_and_both_its_times():
    fed = Fed()
    fed.see(seen.CallRefused, call := fed.call("join", "a", role=Role.NO_DEVICE), "http_401", "", 401)
    refusal = Refusal(401, "http_401")
    assert fed.events == [Op("join", "p0", call.sent_at, 1, "a", {}, None, Claim.NO_DEVICE, fed.now, refusal)]
    assert (fed.log.open, fed.forgiven) == ({}, [])


def test_a_refusal_that_is_tried_again_is_left_out():
    fed = Fed()
    fed.see(seen.CallRefused, fed.call("join", "a"), "http_429", "", 429, will_retry=True)
    assert (fed.events, fed.log.open, fed.in_doubt) == ([], {}, [])


@pytest.mark.parametrize("name", ["watch_lobby", "unwatch_lobby"])
@pytest.mark.parametrize("game", [GAME.id, "other"])
def test_another_games_lobby_is_left_out_but_any_answer_shows_what_the_line_has_heard(name, game):
    fed = Fed()
    fed.reply(call := fed.hub(name, game)).see(seen.CallDropped, fed.hub(name, game))
    assert [(it.line, it.answer) for it in fed.events] == [(1, ACCEPTED)] * (game == GAME.id)
    assert fed.in_doubt == [name] * (game == GAME.id)
    assert fed.log.lines[1].complete_to == call.sent_at


def test_a_rest_call_is_on_no_line_and_says_nothing_of_any():
    fed = Fed().see(seen.ClientAdded, 1, "p0", Role.WALKER).see(seen.Connected, 1, "id", False)
    assert [it.line for it in fed.reply(fed.call("leave", "a")).events] == [None]
    assert all(it.complete_to < 0 for it in fed.log.lines.values())


def test_the_answer_to_a_change_is_its_acceptance_and_then_a_reading():
    fed = Fed()
    change, body = fed.reply(fed.call("change_room", "a", {"locked": True}), room_json(locked=True)).events
    assert (change.name, change.answer, change.at) == ("change_room", ACCEPTED, fed.now)
    assert (body.name, body.follows, body.answer.settings.locked, body.at) == (ANSWER_BODY, 1, True, fed.now)


def test_the_answer_to_a_reading_is_one_event():
    fed = Fed()
    assert [type(it.answer) for it in fed.reply(fed.call("get_room", "a"), room_json()).events] == [RoomShown]


@pytest.mark.parametrize(
    ("name", "errno", "in_doubt"),
    [("join", None, True), ("join", "ECONNREFUSED", False), ("get_room", None, False)],
)
def test_a_failed_call_is_in_doubt_if_it_may_have_arrived_and_could_change_something(name, errno, in_doubt):
    fed = Fed()
    fed.see(seen.CallFailed, fed.call(name, "a"), failure("unreachable", errno=errno))
    assert (fed.in_doubt, fed.events, fed.log.open) == ([name] * in_doubt, [], {})
    assert (fed.log.unknown_rooms, len(fed.notes.tries_in_doubt)) == (False, in_doubt)


def test_a_creation_in_doubt_only_means_that_there_may_be_unknown_rooms():
    fed = Fed()
    fed.see(seen.CallDropped, fed.call("create_room", GAME.id, {}))
    assert (fed.in_doubt, fed.log.unknown_rooms) == ([], True)


@pytest.mark.parametrize(("tries", "in_doubt"), [(1, 1), (2, 2), (4, 2)])
def test_at_most_two_tries_of_a_call_are_in_doubt_and_they_outlast_its_answer(tries, in_doubt):
    fed = Fed()
    call = fed.call("leave", "a")
    for _ in range(tries):
        fed.see(seen.CallFailed, call, failure()).see(seen.CallSent, call)
    assert (fed.reply(call).in_doubt, fed.notes.tries_in_doubt) == (["leave"] * in_doubt, {})
    assert all(number < 0 for number in fed.log.doubts)


def test_every_hub_call_that_is_dropped_is_in_doubt_and_no_count_of_it_is_kept():
    fed = Fed()
    for _ in range(3):
        fed.see(seen.CallDropped, fed.hub("next", "a"))
    assert (fed.in_doubt, fed.notes.tries_in_doubt) == (["next"] * 3, {})


@pytest.mark.parametrize("loading", [False, True])
def test_a_missing_room_is_forgiven_and_left_out_only_while_rooms_load(loading):
    fed = Fed()
    fed.loading = loading
    fed.see(seen.CallRefused, fed.call("join", "a"), "http_404", "", 404).reply(fed.call("my_rooms"), [])
    fed.see(seen.CallRefused, fed.call("start", "a"), "not_host", "", 403)
    fed.see(seen.CallDropped, fed.hub("enter", "a"))
    assert fed.forgiven == [seen.CallRefused, seen.CallAnswered] * loading
    assert [it.name for it in fed.events] == (["start"] if loading else ["join", "my_rooms", "start"])
    assert [it.loading for it in (fed.events[-1], *fed.log.doubts.values())] == [loading] * 2


@pytest.mark.parametrize(
    ("status", "got_view"), [("waiting", False), ("playing", True), ("playing", False), ("between", False)]
)
def test_a_seat_enters_on_connecting_and_again_only_from_when_it_says_so(status, got_view):
    fed = Fed(Role.PLAYER)
    room = decoded_room(status=status, hand=int(status != "waiting"))
    (entry,) = fed.on_line(seen.Entered, room, got_view).events
    assert (entry.name, entry.room, entry.line, entry.began, entry.at) == (
        "enter",
        "a",
        1,
        fed.now - 1,
        fed.now,
    )
    assert entry.answer.status == status
    assert (entry.viewless, fed.log.open) == (not got_view, {})
    # An Enter that counted as sent any sooner could take the like pushes of the other seats' Enters.
    (again,) = fed.on_line(seen.EnteringAgain).log.open.values()
    assert (again.name, again.began, again.after) == ("enter", fed.now, fed.log.end)


def test_a_walkers_connection_enters_nothing_by_itself():
    fed = Fed()
    assert (fed.log.open, fed.on_line(seen.Entered, decoded_room(), False).events) == ({}, [])


def test_an_entry_that_is_cut_off_is_in_doubt_and_the_next_connection_is_a_new_line():
    fed = Fed(Role.PLAYER).on_line(seen.LinkChanged, Link.SLOW)
    assert fed.in_doubt == []
    fed.on_line(seen.ConnectionEnded, EndReason.LOST, "").on_line(seen.ClosedPushed, "idle").connect()
    (doubt,), (entry,) = fed.log.doubts.values(), fed.log.open.values()
    assert (doubt.name, doubt.line, fed.events) == ("enter", 1, [])
    assert [it.ended_at is None for it in fed.log.lines.values()] == [False, True]
    assert fed.log.lines[entry.line].ended_at is None


def test_an_entry_that_is_cut_off_is_no_further_try_of_the_call_with_its_lines_number():
    fed = Fed(Role.PLAYER)
    call = seen.Call(1, "leave", "p0", ["a"], fed.now, fed.now)
    for _ in range(2):
        fed.see(seen.CallSent, call).see(seen.CallDropped, call)
    assert fed.on_line(seen.ClientRemoved).in_doubt == ["leave", "leave", "enter"]


@pytest.mark.parametrize(("links", "goodbye"), [([Link.SILENT], False), ([Link.SILENT, Link.NORMAL], True)])
def test_a_goodbye_is_heard_only_over_a_normal_link(links, goodbye):
    fed = Fed()
    for link in links:
        fed.on_line(seen.LinkChanged, link)
    assert fed.on_line(seen.ClientRemoved).log.lines[1].said_goodbye == goodbye


def test_a_connection_that_the_model_was_not_told_of_is_ignored():
    assert list(Fed().see(seen.Connected, 9, "id", False).log.lines) == [1]
