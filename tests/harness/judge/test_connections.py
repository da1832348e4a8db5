import pytest

from botclients.rooms import SeatState
from botclients.signalr import EndReason
from harness.base.meter import Family
from harness.judge import observations as seen
from harness.judge.observations import Link, Phase, Role
from tests.support.histories import History, failure


def seated(**setup):
    return History(seed=None, players=2, **setup)


def reconnecting():
    return seated().go_away(0).after(100).see(seen.SeatChanged, 1, SeatState.RECONNECTING)


@pytest.mark.parametrize(
    ("reason", "check"),
    [
        (EndReason.LOST, "connection-kept"),
        (EndReason.SERVER_CLOSED, "connection-kept"),
        (EndReason.SILENT, "answers-in-time"),
        (EndReason.CALL_TIMEOUT, "answers-in-time"),
        (EndReason.PROTOCOL, "contract"),
    ],
)
def test_a_connection_that_ends_in_calm_time_breaks_the_check_for_its_reason(reason, check):
    table = seated().cut(0, reason=reason)
    assert (table.broken, table.counted(Family.DISCONNECTS)) == ([check], {"server": 1})
    assert table.ran("connection-kept") == 1


DISTURBANCES = [
    (lambda table: table.see(seen.LinkChanged, 1, Link.NO_ACKS), "phone"),
    (lambda table: table.see(seen.DeployBegan), "deploy"),
    (lambda table: table.deploy().after(30), "deploy"),
    (lambda table: table.see(seen.LoopPaused, 8), "generator"),
]


@pytest.mark.parametrize(("disturb", "cause"), DISTURBANCES)
def test_an_excused_disconnect_is_counted_under_its_cause(disturb, cause):
    table = disturb(seated()).cut(0)
    assert (table.broken, table.counted(Family.DISCONNECTS)) == ([], {cause: 1})


@pytest.mark.parametrize("disturb", [disturb for disturb, _ in DISTURBANCES])
def test_nothing_excuses_a_malformed_message(disturb):
    assert disturb(seated()).cut(0, reason=EndReason.PROTOCOL).broken == ["contract"]
    table = disturb(seated()).see(seen.ConnectionFailed, 1, failure("malformed"))
    assert table.broken == table.given_up == ["contract"]


@pytest.mark.parametrize(
    "hear", [History.push_room, History.push_views, lambda it: it.see(seen.Pushed, 1, "X")]
)
def test_a_deploy_does_not_excuse_the_end_of_a_connection_that_has_been_heard_since(hear):
    assert hear(History().deploy().after(2)).cut(0).broken == ["connection-kept"]


def test_a_connection_that_opened_after_a_deploy_is_not_excused_by_it():
    table = seated().deploy().after(2).add_client(9, "outsider", Role.OUTSIDER)
    assert table.see(seen.ConnectionEnded, 9, EndReason.LOST, "").broken == ["connection-kept"]


def test_a_pause_excuses_a_disconnect_only_for_as_long_as_it_could_cause_one():
    assert seated().see(seen.LoopPaused, 8).after(7.75).cut(0).broken == ["connection-kept"]


def test_our_own_goodbye_is_no_disconnect_and_going_away_is_the_phones():
    assert seated().cut(0, reason=EndReason.CLOSED).counted(Family.DISCONNECTS) == {}
    assert seated().cut(0, reason=EndReason.ABANDONED).counted(Family.DISCONNECTS) == {}
    assert seated().go_away(0).counted(Family.DISCONNECTS) == {"phone": 1}


@pytest.mark.parametrize("by_us", [True, False])
def test_a_cut_socket_and_its_failed_resume_are_one_fault(by_us):
    table = seated().deploy().after(2).push_room().see(seen.SocketLost, 1, by_us).cut(0)
    assert (table.broken, table.counted(Family.RECONNECTS)) == (["connection-kept"], {"resume_failed": 1})
    assert len(table.come_back(0).cut(0).broken) == 2
    assert table.counted(Family.RECONNECTS) == {"resume_failed": 1}


def test_a_resume_may_fail_if_a_deploy_began_or_we_went_away():
    assert seated().see(seen.SocketLost, 1, True).deploy().cut(0).broken == []
    assert seated().see(seen.SocketLost, 1, True).go_away(0).broken == []


def test_after_a_resume_an_end_is_judged_afresh():
    table = seated().see(seen.SocketLost, 1, False).see(seen.Resumed, 1).cut(0)
    assert table.broken == ["connection-kept"] * 2


def test_an_outage_is_reported_once_for_a_seat_until_it_is_back():
    refused = failure("unreachable", connecting=True)
    table = reconnecting().see(seen.ConnectionFailed, 1, refused).see(seen.ConnectionFailed, 1, refused)
    assert (table.broken, table.excused, table.given_up) == (["server-stays-up"], {"already-reported": 1}, [])
    assert len(table.connect(0).see(seen.ConnectionFailed, 1, refused).broken) == 2


def test_each_hub_exception_is_reported():
    table = seated().see(seen.ConnectionFailed, 1, failure()).see(seen.ConnectionFailed, 1, failure())
    assert (table.broken, table.given_up) == (["server-errors"] * 2, [])


def test_a_malformed_handshake_is_tried_again():
    table = reconnecting().see(seen.ConnectionFailed, 1, failure("malformed", connecting=True))
    assert (table.broken, table.given_up) == (["contract"], [])


@pytest.mark.parametrize(("tries_again", "broken"), [(False, []), (True, ["server-errors"])])
def test_a_deploy_excuses_only_an_attempt_that_began_during_it(tries_again, broken):
    table = reconnecting().deploy().after(5)
    if tries_again:
        table.see(seen.Connecting, 1)
    assert table.see(seen.ConnectionFailed, 1, failure(connecting=True)).broken == broken


def test_a_deploy_does_not_excuse_an_exception_on_a_connection_that_has_been_heard_since():
    assert seated().deploy().after(5).push_room().see(seen.ConnectionFailed, 1, failure()).broken == [
        "server-errors"
    ]


def test_a_server_that_has_forgotten_our_devices_costs_the_table_even_during_an_outage():
    table = reconnecting().see(seen.ConnectionFailed, 1, failure(status=502, connecting=True))
    table.see(seen.ConnectionFailed, 1, failure(status=401, connecting=True))
    assert (table.broken, table.given_up) == (["server-errors"] * 2, ["server-errors"])


def test_a_limit_on_connecting_is_a_doubt_and_is_waited_out_for_fifteen_seconds():
    limited = failure(status=429, connecting=True)
    table = reconnecting().after(15).see(seen.ConnectionFailed, 1, limited)
    assert (table.given_up, [it.name for it in table.doubts]) == ([], ["RATE_LIMIT"])
    assert (table.after(0.25).see(seen.ConnectionFailed, 1, limited).given_up, table.broken) == ([None], [])


def test_a_seat_that_never_returns_costs_its_table_once():
    table = seated().go_away().see(seen.SeatChanged, 1, SeatState.RECONNECTING)
    table.see(seen.SeatChanged, 2, SeatState.RECONNECTING).after(50).see(
        seen.SeatChanged, 1, SeatState.STRANDED
    )
    assert table.wait(11).wait(1).broken == table.given_up == ["recovery"]
    assert (table.violations[0].connection, table.counted(Family.RECONNECTS)) == (1, {"failed": 1})


def test_the_recovery_deadline_starts_when_the_server_is_back():
    table = reconnecting().deploy(100)
    assert table.wait(61).broken == []
    assert table.wait(0.25).broken == ["recovery"]


def test_no_recovery_is_due_of_a_seat_that_is_away_or_leaving_or_of_a_client_with_no_seat():
    assert seated().go_away(0).add_client(9, "outsider", Role.OUTSIDER).wait(100).broken == []
    assert reconnecting().see(seen.PhaseChanged, Phase.LEAVING).wait(100).broken == []


@pytest.mark.parametrize("limit", [{"errno": "EMFILE"}, {"status": 429}])
def test_a_seat_that_a_limit_kept_out_is_not_the_servers_failure(limit):
    table = reconnecting().see(seen.ConnectionFailed, 1, failure("unreachable", **limit)).wait(61)
    assert (table.broken, table.given_up) == ([], [None])
    assert table.counted(Family.LOCAL_ERRORS) == ({"EMFILE": 1} if "errno" in limit else {})


def test_a_resume_is_no_recovery():
    table = seated().see(seen.SeatChanged, 1, SeatState.RESUMING).see(seen.SeatChanged, 1, SeatState.SEATED)
    assert table.go_away(0).ran("recovery") == 0
    assert table.come_back(0).ran("recovery") == 1
    table.see(seen.SeatChanged, 1, SeatState.RESUMING).see(seen.SeatChanged, 1, SeatState.SEATED)
    assert table.go_away(0).ran("recovery") == 1


@pytest.mark.parametrize(
    ("why", "broken", "excused"),
    [
        ({"status": 429}, [], {"unknown-limit": 1}),
        ({"errno": "EMFILE"}, [], {"machine-limit": 1}),
        ({"status": 404}, ["connection-kept"], {}),
        ({"errno": "ECONNREFUSED"}, ["connection-kept"], {}),
    ],
)
def test_a_resume_that_a_limit_turned_away_is_no_fault_of_the_server(why, broken, excused):
    table = History().see(seen.SocketLost, 1, True).see(seen.ConnectionEnded, 1, EndReason.LOST, "no", **why)
    assert (table.broken, table.excused) == (broken, excused)
