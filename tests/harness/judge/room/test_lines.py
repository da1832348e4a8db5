"""What the log records of a connection: how it ended, and since when the server may have thought it dead."""

import pytest

from botclients.signalr import EndReason
from harness.judge import observations as seen
from harness.judge.observations import Link, Role
from harness.judge.room import lines
from harness.judge.room.lines import Connection
from harness.judge.room.log import Claim, Log, Op

NOW = 50


class Opened:
    """Connection 3 as line 7, from time 10 on."""

    def __init__(self, role=Role.PLAYER, **state):
        self.log, self.connection = Log(first=20), Connection("p0", role, **state)
        lines.open_line(self.log, self.connection, 7, seen.Connected(10, 3, "id", True))
        self.line = self.log.lines[7]

    def answered(self, began, line=7):
        lines.note_answer(self.log, Op("next", "p0", began, 0, line=line), self.connection)
        return self

    def see(self, kind, *fields, at=NOW):
        lines.follow(self.line, self.connection, kind(at, 3, *fields))
        return self


@pytest.mark.parametrize("role", Role)
def test_only_a_seat_or_a_watcher_enters_by_itself(role):
    assert Connection("p0", role).enters_by_itself == (role in ("player", "second-screen", "watcher"))


@pytest.mark.parametrize(("role", "claim"), [(Role.WALKER, None), (Role.WRONG_TERMS, Claim.WRONG_TERMS)])
def test_a_new_line_is_sound_and_carries_its_callers_claim(role, claim):
    it = Opened(role)
    assert (it.connection.line, it.line.connection, it.line.opened_at, it.line.claim) == (7, 3, 10, claim)
    assert (it.line.shaky_since, it.line.ended_at, it.line.said_goodbye) == (None, None, False)


def test_a_line_that_opens_on_a_disturbed_link_is_shaky_from_the_start():
    assert Opened(normal=False).line.shaky_since == 10


def test_a_seats_entry_is_an_open_call_on_its_line():
    it = Opened()
    lines.await_entry(it.log, it.connection, "room", 11)
    assert it.log.open == {-7: Op("enter", "p0", 11, 20, "room", line=7)}


def test_a_line_has_heard_all_up_to_the_sending_of_its_latest_answered_call():
    assert Opened().answered(30).answered(20).line.complete_to == 30


@pytest.mark.parametrize("line", [None, 8])
def test_an_answer_over_rest_or_on_another_line_says_nothing_of_this_one(line):
    assert Opened().answered(20).answered(30, line).line.complete_to == 20


@pytest.mark.parametrize(("began", "normal", "since"), [(51, True, None), (50, True, 50), (51, False, 50)])
def test_a_shaky_line_is_sound_again_once_a_later_call_is_answered_on_a_normal_link(began, normal, since):
    it = Opened().see(seen.SocketLost, True)
    it.connection.normal = normal
    assert it.answered(began).line.shaky_since == since


@pytest.mark.parametrize(
    ("observation", "since"),
    [
        ((seen.LinkChanged, Link.NORMAL), None),
        ((seen.LinkChanged, Link.SILENT), NOW),
        ((seen.SocketLost, True), NOW),
        ((seen.SocketLost, False), 30),
        ((seen.ClientRemoved,), NOW),
        ((seen.ConnectionEnded, EndReason.CLOSED, ""), NOW),
        ((seen.ConnectionEnded, EndReason.ABANDONED, ""), NOW),
        ((seen.ConnectionEnded, EndReason.LOST, ""), 30),
    ],
)
def test_trouble_that_we_cause_begins_now_and_any_other_at_the_last_answer(observation, since):
    assert Opened().answered(30).see(*observation).line.shaky_since == since


def test_trouble_begins_no_earlier_than_the_line():
    assert Opened().see(seen.SocketLost, False).line.shaky_since == 10


def test_a_line_is_shaky_since_its_earliest_trouble():
    it = Opened().answered(30).see(seen.LinkChanged, Link.SLOW, at=40).see(seen.SocketLost, True)
    assert it.line.shaky_since == 40
    assert it.see(seen.SocketLost, False).line.shaky_since == 30


@pytest.mark.parametrize(
    ("state", "before", "reason", "goodbye"),
    [
        ({}, [], EndReason.CLOSED, True),
        ({}, [], EndReason.ABANDONED, False),
        ({"normal": False}, [], EndReason.CLOSED, False),
        ({"resuming": True}, [], EndReason.CLOSED, True),
        ({}, [(seen.SocketLost, True)], EndReason.CLOSED, False),
        ({}, [(seen.SocketLost, True), (seen.Resumed,)], EndReason.CLOSED, True),
    ],
)
def test_a_goodbye_counts_only_if_it_can_have_reached_the_server(state, before, reason, goodbye):
    it = Opened(**state)
    for observation in before:
        it.see(*observation)
    it.see(seen.ConnectionEnded, reason, "")
    assert (it.line.said_goodbye, it.line.ended_at, it.connection.line) == (goodbye, NOW, None)


def test_a_client_that_is_removed_has_said_goodbye():
    assert Opened().see(seen.ClientRemoved).line.said_goodbye
