"""When the judge reports what the room model finds, what it counts, and when it stops following a table."""

import pytest

from botclients.signalr import EndReason
from harness.base.meter import Family
from harness.judge import observations as seen
from harness.judge.checks import room_model
from harness.judge.observations import Link, Role
from tests.support.fed_model import raw, room_json
from tests.support.histories import START, Observed, failure
from tests.support.vectors import GAME

ROOM = room_json(mySeat=0)


class Followed(Observed):
    """`p0` has created a public room and is connected. The clock moves only when the test moves it."""

    def __init__(self, role=Role.WALKER, in_a_deploy=False, room_model=True):
        super().__init__(room_model=room_model)
        if in_a_deploy:
            self.see(seen.DeployBegan)
        self.see(seen.BotAssigned, "p0", "p0", "🦊", role).add_client(1, "p0", Role.WALKER)
        self.reply(self.rest("create_room", GAME.id, {"seats": 2}), ROOM)

    def rest(self, name, *arguments, by="p0", role=Role.WALKER):
        return self.call(name, *arguments, by=by, role=role)

    def hub(self, name, *arguments):
        return self.call(name, *arguments, connection=1, role=Role.WALKER)

    def read(self, **changes):
        return self.reply(self.rest("get_room", "a"), ROOM | changes)

    def push(self, target, *arguments):
        return self.see(seen.Received, "p0", 1, seen.Carrier.PUSH, target, raw(arguments))

    def enter(self, **pushed):
        call, shown = self.hub("enter", "a"), room_json()
        shown["seatList"][0]["connected"] = True
        return self.push("Room", shown | pushed).reply(call, shown | {"mySeat": 0})

    def await_a_push(self):
        return self.reply(self.enter().hub("react", "a", "gg"))

    @property
    def is_followed(self):
        return self.judge.room_model is not None


def test_nothing_is_followed_unless_the_run_asks_for_the_model():
    table = Followed(room_model=False).read(locked=True).wait(10)
    assert (table.broken, table.is_followed) == ([], False)


def test_a_further_bot_does_not_make_the_model_begin_again():
    table = Followed().read(locked=True).see(seen.BotAssigned, "p1")
    assert table.wait(10).broken == ["room-state"]
    assert not table.see(seen.BotAssigned, "p2").is_followed


def test_a_bots_name_is_known_from_its_assignment():
    table = Followed().see(seen.BotAssigned, "p1", "Lan", "🦊")
    (violation,) = table.read(**room_json(("p0", "p1"))).violations
    assert "Lan" in violation.message


def test_a_table_that_begins_in_a_deploy_is_judged_only_once_the_server_is_back():
    table = Followed(in_a_deploy=True).read(locked=True).wait(10)
    assert table.broken == []
    assert table.see(seen.ServerReturned).wait(0).broken == ["room-state"]


@pytest.mark.parametrize(
    ("after", "observation", "reported"),
    [
        (1.25, (seen.Tick,), False),
        (1.5, (seen.Tick,), True),
        (1.5, (seen.HandAudited, 1), True),
        (0, (seen.Finished,), True),
    ],
)
def test_a_wrong_event_is_reported_once_a_strangers_join_can_no_longer_explain_it(
    after, observation, reported
):
    table = Followed().read(locked=True).after(after).see(*observation)
    assert (table.broken, table.is_followed) == (["room-state"] * reported, not reported)


def test_at_the_finish_a_call_that_is_still_open_holds_up_no_verdict():
    table = Followed()
    table.rest("join", "a", by="p1")
    assert table.read(locked=True).wait(2).broken == []
    assert table.see(seen.Finished).broken == ["room-state"]


@pytest.mark.parametrize(("role", "given_up"), [(Role.WALKER, [None]), (Role.PLAYER, [])])
def test_after_a_violation_a_walker_begins_again_and_a_table_plays_on_unfollowed(role, given_up):
    table = Followed(role).read(locked=True).wait(10).read(scores=[]).wait(10)
    assert (table.broken, table.excused, table.given_up) == (["room-state"], {}, given_up)


def test_a_violation_carries_what_differs_its_connection_and_its_room():
    (it,) = Followed().enter(options={}).wait(10).violations
    assert (it.connection, it.room, it.of_rules) == (1, "a", True)
    assert it.expected.settings.options != it.seen.settings.options


def test_the_first_problem_that_needs_no_search_is_reported_at_once_and_counted_as_checked():
    table = Followed().read(scores=[])
    assert (table.broken, table.ran("series-score")) == (["series-score"], 1)


def test_each_explained_event_is_counted_for_the_check_that_it_tests():
    table = Followed().enter().enter()
    call = table.hub("react", "a", "gg")
    table.push("Reaction", "a", 0, "gg").reply(call).reply(table.rest("list_rooms", "other"), [])
    for _ in range(2):
        table.refuse(table.rest("get_room", "unknown"), "http_404")
    table.wait(0)
    counts = {it: table.ran(it) for it in ("room-state", "reactions", "lobby", "access")}
    assert (table.broken, counts) == ([], {"room-state": 6, "reactions": 1, "lobby": 1, "access": 2})


def test_a_stranger_in_a_seat_ends_the_following_and_excuses_what_came_just_before():
    table = Followed().read(locked=True).read(**room_json(("p0", "stranger"), scores=[])).wait(10)
    assert (table.broken, table.excused, table.is_followed) == ([], {"stranger": 1}, False)


def test_strangers_who_watch_are_counted_once_a_room_and_the_model_goes_on():
    table = Followed().read(watchers=["stranger"]).read(watchers=["another"]).wait(10)
    assert (table.broken, table.excused, table.is_followed) == ([], {"stranger-watching": 1}, True)


@pytest.mark.parametrize(("sent_after", "forgiven"), [(10, True), (10.5, False)])
def test_an_empty_list_is_forgiven_if_it_was_asked_for_while_rooms_loaded(sent_after, forgiven):
    table = Followed().deploy().after(sent_after)
    call = table.rest("my_rooms")
    table.after(3).reply(call, []).wait(10)
    assert (table.broken, table.excused) == (([], {"room-loading": 1}) if forgiven else (["lobby"], {}))


@pytest.mark.parametrize(("waited", "followed"), [(150, True), (150.5, False)])
def test_a_line_that_stays_unheard_from_for_two_absences_ends_the_following(waited, followed):
    table = Followed().await_a_push().wait(waited)
    assert (table.broken, table.is_followed) == ([], followed)
    assert table.excused == ({} if followed else {"not-followed": 1})


def test_that_wait_starts_again_after_a_pause_of_ours():
    table = Followed().await_a_push().after(100).see(seen.LoopPaused, 1)
    assert table.wait(150).is_followed
    assert not table.wait(0.5).is_followed


@pytest.mark.parametrize(("role", "loading"), [(Role.PLAYER, 0), (Role.WALKER, 410)])
def test_after_a_deploy_that_wait_starts_once_the_seats_are_back_and_a_walkers_rooms_loaded(role, loading):
    table = Followed(role).see(seen.DeployBegan).see(seen.ServerReturned).after(5).await_a_push()
    assert table.wait(200).see(seen.SeatsReturned).wait(loading + 150).is_followed
    assert not table.wait(0.5).is_followed


@pytest.mark.parametrize(("longest", "followed"), [(4, True), (3, False)])
def test_a_log_that_grows_too_long_while_it_waits_ends_the_following(monkeypatch, longest, followed):
    monkeypatch.setattr(room_model, "LONGEST_LOG", longest)
    assert Followed().await_a_push().wait(0).is_followed == followed


def test_a_log_that_is_all_explained_is_followed_however_long_and_to_the_finish(monkeypatch):
    monkeypatch.setattr(room_model, "LONGEST_LOG", 0)
    table = Followed().read().wait(200).read().see(seen.Finished)
    assert (table.broken, table.excused, table.is_followed) == ([], {}, True)


@pytest.mark.parametrize(
    ("link", "reason", "followed"),
    [
        (Link.NORMAL, EndReason.CLOSED, True),
        (Link.NORMAL, EndReason.ABANDONED, True),
        (Link.SILENT, EndReason.LOST, True),
        (Link.NORMAL, EndReason.LOST, False),
    ],
)
def test_an_end_that_nobody_planned_is_left_to_another_check_and_ends_the_following(link, reason, followed):
    table = Followed().see(seen.LinkChanged, 1, link).see(seen.ConnectionEnded, 1, reason, "")
    assert (table.is_followed, table.excused.get("already-reported")) == (followed, None if followed else 1)
    if followed:
        assert table.judge.room_model.notes.log.lines[1].ended_at == START


@pytest.mark.parametrize(("heard_after", "followed"), [(1, True), (1.5, False)])
def test_an_end_is_put_down_to_a_deploy_if_the_line_has_not_been_heard_from_since(heard_after, followed):
    table = Followed().deploy().after(heard_after).see(seen.Pushed, 1, "News")
    assert table.after(20).see(seen.ConnectionEnded, 1, EndReason.LOST, "").is_followed == followed


@pytest.mark.parametrize(("after", "excuse"), [(7.5, "not-followed"), (8, "already-reported")])
def test_an_end_just_after_a_long_pause_of_ours_counts_as_not_followed(after, excuse):
    table = Followed().see(seen.LoopPaused, 10).after(after).see(seen.ConnectionEnded, 1, EndReason.LOST, "")
    assert table.excused.keys() & {"not-followed", "already-reported"} == {excuse}


@pytest.mark.parametrize("kind", ["malformed", "timeout"])
@pytest.mark.parametrize("of_a_call", [False, True])
def test_a_message_that_could_not_be_read_ends_the_following(kind, of_a_call):
    table = Followed()
    if of_a_call:
        table.fail(table.rest("join", "a"), kind)
    else:
        table.see(seen.ConnectionFailed, 1, failure(kind))
    assert table.is_followed == (kind == "timeout")
    assert ("already-reported" in table.excused) == (kind == "malformed")


def test_a_call_that_failed_holds_up_no_verdict():
    table = Followed()
    assert "room-state" in table.fail(table.rest("join", "a"), "timeout").read(locked=True).wait(10).broken


@pytest.mark.parametrize(
    ("role", "followed", "checked"),
    [(Role.OUTSIDER, True, 1), (Role.OUTSIDER, False, 0), (Role.WALKER, True, 0)],
)
def test_a_provoked_refusal_is_counted_and_is_a_check_of_a_table_only_if_the_model_judges_it(
    role, followed, checked
):
    table = Followed(room_model=followed)
    table.refuse(table.rest("start", "a", by="p1", role=role), "not_host")
    assert (table.broken, table.counted(Family.PROVOKED)) == ([], {"not_host": 1})
    assert table.ran("illegal-refused") == checked
