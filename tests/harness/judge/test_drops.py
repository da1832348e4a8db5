"""Which failures of a hub call are put down to its socket having been cut."""

import pytest

from botclients.rooms import SeatState
from harness.judge import observations as seen
from tests.support.histories import PASS, ROOM_ID, History, failure

CHECK = "call-survives-drop"


def calling(name):
    table = History().play()
    return table, table.call(name, ROOM_ID, connection=1)


def fail(table, call, bare=True):
    return table.fail(call, bare=bare)


@pytest.mark.parametrize(
    ("by_us", "words", "broken"),
    [
        (True, "we had just cut the socket, 1.0 ms after Act was sent", [CHECK]),
        (False, "the socket had just been cut, 1.0 ms after Act was sent", ["connection-kept", CHECK]),
    ],
)
def test_the_report_says_who_cut_the_socket_and_when(by_us, words, broken):
    table = History().play().send(PASS).after(0.001).blip(0, by_us).throw()
    assert (table.broken, table.ran(CHECK)) == (broken, 1)
    assert table.violations[-1].message.startswith(words)


@pytest.mark.parametrize("name", ["enter", "next", "react", "exit"])
def test_any_call_on_a_room_can_die(name):
    table, call = calling(name)
    assert fail(table.blip(0), call).broken == [CHECK]


def test_the_enter_of_a_returning_seat_can_die():
    table = History().go_away(0).see(seen.SeatChanged, 1, SeatState.RECONNECTING)
    table.see(seen.Connected, 1, "id", True).see(seen.SocketLost, 1, True).see(seen.Resumed, 1)
    assert table.see(seen.ConnectionFailed, 1, failure(bare=True)).broken == [CHECK]


def test_a_call_on_the_lobby_is_not_this_fault():
    table, call = calling("watch_lobby")
    assert (fail(table.blip(0), call).broken, table.ran(CHECK)) == (["server-errors"], 0)


def test_an_error_that_names_its_cause_is_not_this_fault_and_neither_is_the_next():
    table = History().play().send(PASS).blip(0).throw(bare=False)
    assert table.send(PASS).throw().broken == ["server-errors"] * 2


@pytest.mark.parametrize(
    "write",
    [
        lambda table: table.send(PASS),
        lambda table: table.blip(0).send(PASS),
        lambda table: table.send(PASS).blip(1),
        lambda table: table.send(PASS).blip(0).apply(PASS),
        lambda table: table.send(PASS).blip(0).go_away(0).come_back(0).send(PASS),
    ],
    ids=["no cut", "cut before", "another's socket", "played all the same", "an earlier connection"],
)
def test_any_other_bare_error_is_a_server_error(write):
    table = write(History().play()).throw()
    assert (table.broken, table.ran(CHECK)) == (["server-errors"], 0)


def test_a_pass_that_the_timer_made_meanwhile_is_not_the_lost_one():
    table = History().play().after(19.99).send(PASS).blip(0).time_out(0.02)
    assert table.throw().broken == [CHECK]


def test_a_call_that_waited_behind_another_was_not_in_flight():
    table, first = calling("next")
    second = table.after(0.001).call("react", ROOM_ID, connection=1)
    assert (fail(table.blip(0).reply(first), second).broken, table.ran(CHECK)) == (["server-errors"], 1)


def test_a_cut_counts_as_a_run_only_with_a_call_that_is_answered_after_the_resume():
    assert History().play().blip(0).play().ran(CHECK) == 0
    table, call = calling("next")
    assert table.see(seen.SocketLost, 1, True).reply(call).see(seen.Resumed, 1).ran(CHECK) == 0
    table, call = calling("next")
    assert table.blip(0).see(seen.CallDropped, call).ran(CHECK) == 0
    table, call = calling("next")
    assert table.blip(0).reply(call).ran(CHECK) == 1


def test_a_deploy_excuses_the_call_and_the_check_has_not_run():
    table = History().play().see(seen.DeployBegan).send(PASS).blip(0).throw()
    assert (table.broken, table.excused, table.ran(CHECK)) == ([], {"deploy": 1}, 0)


def test_the_lost_action_may_be_sent_again_and_explains_no_later_move():
    assert History().play().send(PASS).blip(0).throw().send(PASS).apply(PASS).answer().finish().broken == [
        CHECK
    ]
    table = History().play()
    action = table.choice()
    assert table.send(action).blip(0).throw().apply(action).broken == [CHECK, "action-once"]
