"""The edges of `no-freeze`, and of whose doing a lost connection is."""

import pytest

from botclients.rooms import SeatState
from botclients.signalr import EndReason
from harness.base.meter import Family
from harness.judge import observations as seen
from harness.judge.checks import calls
from harness.judge.observations import Link, Role
from tests.support.histories import History, Observed, failure


def waiting():
    bot = Observed()
    bot.call("my_rooms")
    return bot


def pair():
    return History(seed=None, players=2)


def test_a_freeze_names_the_call_that_has_waited_longest():
    bot = waiting().after(1)
    bot.call("invites")
    (violation,) = bot.wait(4.256).violations
    assert violation.message == "the server has left a call to my_rooms unanswered for 5 s"
    assert (violation.expected, violation.seen) == (5, 5.26)


def test_a_call_that_was_sent_as_a_freeze_was_reported_is_part_of_that_freeze():
    bot = Observed()
    frozen = bot.call("my_rooms")
    bot.wait(6).reply(frozen, []).call("invites")
    assert bot.wait(6).broken == ["no-freeze"]


@pytest.mark.parametrize(
    ("pauses", "paused"),
    [
        ([(-1, 2)], 0),
        ([(1, 3)], 1),
        ([(2, 1), (3, 1)], 2),
        ([(2, 1), (3, 2), (4, 3)], 3),
        ([(-3, 1), (1, 0.5), (2, 0.5), (3, 0.5)], 1.5),
    ],
)
def test_a_wait_is_longer_by_the_time_for_which_we_paused_during_it(pauses, paused):
    """Each pause is when it ended, counted from the call, and how long it took."""
    bot = Observed()
    sent_at = bot.now + 10
    for at, seconds in sorted([*pauses, (0, None)]):
        bot.now = sent_at + at
        bot.see(seen.LoopPaused, seconds) if seconds else bot.call("my_rooms")
    assert bot.wait(sent_at + 5 + paused - bot.now).broken == []
    assert bot.excused == ({"generator-pause": 1} if paused else {})
    assert bot.wait(0.25).broken == ["no-freeze"]


def test_a_pause_during_a_deploy_is_not_taken_off_the_wait_that_starts_after_it():
    bot = waiting().see(seen.DeployBegan).after(3).see(seen.LoopPaused, 2).after(1)
    bot.see(seen.ServerReturned).see(seen.SeatsReturned)
    assert bot.wait(5).broken == []
    assert bot.wait(0.25).broken == ["no-freeze"]


def test_only_the_latest_pauses_are_remembered(monkeypatch):
    monkeypatch.setattr(calls, "KEPT_PAUSES", 2)
    bot = Observed()
    for _ in range(9):
        bot.after(1).see(seen.LoopPaused, 0.5)
    assert [bot.now - ended for _, ended in bot.judge.notes(calls.FreezeNotes).pauses] == [2, 1, 0]


@pytest.mark.parametrize(
    "stop", [lambda it: it.see(seen.SeatChanged, 1, SeatState.AWAY), lambda it: it.remove(0)]
)
def test_a_client_that_stops_connecting_no_longer_waits_for_the_server(stop):
    assert stop(pair().see(seen.Connecting, 1)).wait(6).broken == []


@pytest.mark.parametrize(("first", "then"), [("error", "unreachable"), ("unreachable", "error")])
def test_after_any_reported_failure_a_call_does_not_report_an_outage_but_does_an_error(first, then):
    bot = Observed()
    call = bot.call("my_rooms")
    bot.fail(call, first).fail(bot.retry(call), then)
    assert bot.broken == (["server-errors"] if first == "error" else ["server-stays-up", "server-errors"])


@pytest.mark.parametrize(
    ("role", "asking", "reason", "check"),
    [
        (Role.WALKER, None, EndReason.SILENT, "connection-kept"),
        (Role.WALKER, 2, EndReason.SILENT, "connection-kept"),
        (Role.WALKER, 1, EndReason.SILENT, "answers-in-time"),
        (Role.WALKER, None, EndReason.CALL_TIMEOUT, "answers-in-time"),
        (Role.OUTSIDER, None, EndReason.SILENT, "answers-in-time"),
    ],
)
def test_silence_towards_a_walker_that_awaits_no_answer_is_a_lack_of_pings(role, asking, reason, check):
    bot = Observed().add_client(1, "a", role).add_client(2, "b", role)
    if asking:
        bot.call("watch_lobby", "game", connection=asking)
    assert bot.see(seen.ConnectionEnded, 1, reason, "").broken == [check]


@pytest.mark.parametrize(
    ("role", "status", "broken"),
    [
        (Role.NO_DEVICE, 401, []),
        (Role.NO_DEVICE, 500, ["server-errors"]),
        (Role.WALKER, 401, ["server-errors"]),
    ],
)
def test_only_a_connection_without_a_device_may_be_turned_away_and_only_with_a_401(role, status, broken):
    bot = Observed().see(seen.ClientAdded, 1, "a", role)
    bot.see(seen.ConnectionFailed, 1, failure(status=status, connecting=True))
    assert (bot.broken, bot.refusals) == (broken, [] if broken else [("provoked", "http_401")])


def test_a_failure_that_does_not_say_that_it_was_connecting_hides_no_later_outage():
    table = pair().see(seen.ConnectionFailed, 1, failure())
    table.see(seen.ConnectionFailed, 1, failure("unreachable", connecting=True))
    assert table.see(seen.ConnectionFailed, 1, failure()).broken == [
        *("server-errors", "server-stays-up", "server-errors")
    ]


def test_an_excused_failure_to_connect_does_not_hide_the_outage_that_outlasts_the_excuse():
    refused = failure("unreachable", connecting=True)
    table = pair().go_away(0).deploy().see(seen.ConnectionFailed, 1, refused).after(2)
    assert table.see(seen.Connecting, 1).see(seen.ConnectionFailed, 1, refused).broken == ["server-stays-up"]


def test_a_resume_that_works_runs_the_check_on_connections():
    table = pair().see(seen.SocketLost, 1, True).see(seen.Resumed, 1)
    assert (table.ran("connection-kept"), table.counted(Family.DISCONNECTS)) == (1, {"phone": 1})


@pytest.mark.parametrize(("seconds", "given_up"), [(15, []), (15.25, [None])])
def test_a_limit_on_resuming_is_waited_out_from_when_the_socket_was_lost(seconds, given_up):
    table = pair().after(100).see(seen.SocketLost, 1, True).after(seconds)
    assert table.see(seen.ConnectionEnded, 1, EndReason.LOST, "", 429).given_up == given_up


@pytest.mark.parametrize(
    ("cut", "excuse"),
    [
        (lambda it: it.see(seen.LinkChanged, 1, Link.SILENT).cut(0), "silent-phone"),
        (lambda it: it.see(seen.SocketLost, 1, True).see(seen.LoopPaused, 0.5).cut(0), "generator-pause"),
    ],
)
def test_a_connection_that_we_lost_by_our_own_doing_is_excused_and_counted(cut, excuse):
    table = cut(pair())
    assert (table.broken, table.excused) == ([], {excuse: 1})


def test_a_late_seat_is_reported_with_its_wait_since_the_server_came_back():
    table = pair().see(seen.SeatChanged, 1, SeatState.RECONNECTING).deploy(100).wait(65)
    assert [it.message for it in table.violations] == ["a seat is still reconnecting after 64 s"]
    assert table.ran("recovery") == 1


def test_the_excused_deadline_of_a_removed_client_is_forgotten():
    bot = Observed().see(seen.ClientAdded, 1, "p", Role.PLAYER).deploy(100).wait(0)
    assert bot.excused == {"deploy": 1}
    assert bot.see(seen.ClientRemoved, 1).judge.state.excused_deadlines == {}


@pytest.mark.parametrize("errno", ["EMFILE", "ENFILE", "EADDRNOTAVAIL", "EADDRINUSE", "ENOBUFS", "ENOMEM"])
def test_running_out_of_files_ports_or_memory_is_not_the_servers_failure(errno):
    bot = Observed()
    bot.fail(bot.call("my_rooms"), "unreachable", errno=errno)
    assert (bot.broken, bot.excused) == ([], {"machine-limit": 1})
    assert bot.counted(Family.LOCAL_ERRORS) == {errno: 1}
