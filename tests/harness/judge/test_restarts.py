"""What a table is owed after a restart, and which check stands for which fault."""

import pytest

from botclients.rooms import SeatState
from botclients.signalr import EndReason
from harness.judge import observations as seen
from harness.judge.observations import Link, Role
from tests.support.histories import INSTANT_WIN, OTHER_RULES, PASS, ROOM_ID, History, judged_again


def between_hands(changed, **setup):
    table = History(INSTANT_WIN, **setup).finish()
    return table.change_rules() if changed else table


def null_for(table, seconds, client=0):
    return table.not_let_in(client).after(seconds).not_let_in(client)


def test_each_player_who_was_turned_away_is_reported_once_and_only_on_getting_in():
    table = null_for(null_for(History().restart(), 1), 1, client=1)
    assert table.broken == []
    table.come_back().see(seen.SeatsReturned).finish()
    assert (table.broken, table.ran("enter-after-restart")) == (["enter-after-restart"] * 2, 4)
    assert "null after a restart, and the room 2.0 s later" in table.violations[0].message
    assert judged_again(table.stored()).broken == table.broken


def test_a_null_with_no_restart_is_another_fault():
    assert History().go_away(0).not_let_in(0).come_back(0).broken == ["seat-back"]


def test_a_player_who_was_away_during_the_restart_meets_the_same_fault():
    assert History().go_away(0).deploy().not_let_in(0).come_back(0).broken == ["enter-after-restart"]


def test_a_return_that_no_restart_caused_does_not_run_the_check():
    assert History().deploy().go_away(0).come_back(0).ran("enter-after-restart") == 0


@pytest.mark.parametrize(("changed", "check"), [(True, "room-kept"), (False, "recovery")])
def test_a_room_that_is_not_found_for_ten_seconds_is_gone(changed, check):
    table = null_for(between_hands(changed).restart().after(1), 10)
    assert table.broken == []
    table.after(0.25).not_let_in(0).not_let_in(1).wait(100)
    assert table.broken == table.given_up == [check]
    assert "the room is gone after a restart" in table.violations[0].message


def test_a_room_is_not_gone_while_others_are_still_being_loaded():
    table = null_for(between_hands(True).restart(), 9).see(seen.RoomLoaded)
    assert null_for(table, 10).broken == []
    assert null_for(table, 0.25).broken == ["room-kept"]


def test_a_longer_recovery_deadline_gives_loading_longer_too():
    table = null_for(between_hands(False, recovery_s=180).restart().after(1), 30)
    assert table.broken == []
    assert null_for(table, 0.25).broken == ["recovery"]


@pytest.mark.parametrize(("took_s", "broken"), [(1, ["refusal-explained"]), (11, [])])
def test_the_wait_for_a_room_that_was_gone_does_not_lengthen_the_excuse_of_others(took_s, broken):
    table = History().play().restart().come_back().after(11).see(seen.SeatsReturned, took_s)
    assert table.after(1).send(PASS).answer("room_not_found").broken == broken


def test_a_room_that_lets_others_in_is_not_gone():
    table = null_for(between_hands(True).restart().come_back(1, 2, 3), 30)
    assert table.wait(32).broken == ["recovery"]
    assert table.violations[0].message == "Enter still gives a seat null after 61 s"


def test_a_change_that_got_no_answer_may_have_been_stored():
    table = between_hands(False)
    table.fail(table.call("change_room", ROOM_ID, {"options": OTHER_RULES}), "unreachable", errno="EMFILE")
    assert null_for(table.restart(), 12).broken == ["room-kept"]


def test_a_change_that_a_stopping_server_took_counts():
    table = between_hands(False).see(seen.DeployBegan).change_rules().cut().see(seen.ServerReturned)
    assert null_for(table, 12).broken == ["room-kept"]


@pytest.mark.parametrize(
    "write",
    [
        lambda: between_hands(True).change_rules({}).restart(),
        lambda: between_hands(True).deal().restart(),
        lambda: between_hands(False).restart().come_back().change_rules().go_away(),
    ],
    ids=["changed back", "dealt since", "changed after the restart"],
)
def test_only_a_room_that_the_restart_found_changed_is_lost_to_room_kept(write):
    assert null_for(write(), 12).broken == ["recovery"]


@pytest.mark.parametrize(
    ("changed", "reason", "check"),
    [
        (True, "unavailable", "room-kept"),
        (False, "unavailable", "table-moves"),
        (True, "idle", "table-moves"),
    ],
)
def test_a_room_that_closes_after_a_restart(changed, reason, check):
    table = between_hands(changed).restart().come_back(0, view=False).see(seen.ClosedPushed, 1, reason)
    assert (table.broken, table.given_up) == (["enter-view", check], [check])


def test_a_changed_room_that_has_shown_its_hand_rightly_is_no_longer_the_known_fault():
    table = between_hands(True).restart().come_back().see(seen.ClosedPushed, 1, "unavailable")
    assert table.broken == ["table-moves"]


def test_another_seats_view_of_a_changed_room_is_not_the_known_fault():
    def alter(view):
        view["options"].update(OTHER_RULES)
        view["seat"] = (view["seat"] + 1) % 4

    assert between_hands(True).restart().come_back(alter=alter).broken == ["views-agree"]


@pytest.mark.parametrize(("seconds", "check"), [(3, "enter-after-restart"), (7, "seat-back")])
def test_a_null_from_a_room_that_others_have_long_been_in_is_not_the_known_fault(seconds, check):
    table = History(turn_seconds=0).restart().come_back(1, 2, 3).after(1)
    assert null_for(table, seconds).come_back(0).broken == [check]


def test_a_server_that_closes_its_connections_as_it_stops_runs_the_check_too():
    table = History().play().see(seen.DeployBegan).cut(reason=EndReason.SERVER_CLOSED)
    table.seq = 0
    table.after(2).see(seen.ServerReturned).come_back()
    assert (table.broken, table.ran("enter-after-restart")) == ([], 4)


WRONG_VIEWS = {
    "as unfinished": lambda view: view.update(over=False, result=None),
    "with another result": lambda view: view["result"]["points"].reverse(),
    "under other house rules": lambda view: view["options"].update(OTHER_RULES),
}


@pytest.mark.parametrize("words", WRONG_VIEWS)
@pytest.mark.parametrize(("changed", "check"), [(True, "room-kept"), (False, "views-agree")])
def test_a_last_hand_that_comes_back_otherwise_is_reported_once_and_the_table_plays_on(words, changed, check):
    table = between_hands(changed).restart().come_back(alter=WRONG_VIEWS[words]).see(seen.SeatsReturned)
    assert (table.deal().finish().broken, table.given_up) == ([check], [])
    assert words in table.violations[0].message


def test_room_kept_has_run_only_if_a_restart_met_a_changed_room():
    assert between_hands(True).restart().come_back(0).ran("room-kept") == 1
    assert between_hands(False).restart().come_back(0).ran("room-kept") == 0
    assert between_hands(True).deploy().go_away(0).come_back(0).ran("room-kept") == 0


def entered_without_view(client=0):
    return History().play().restart().come_back(client, view=False).come_back().see(seen.SeatsReturned)


def test_a_seat_that_enters_a_loading_room_again_and_again_is_reported_once():
    table = entered_without_view()
    table.see(seen.Entered, 1, table.judge.state.room, False)
    assert (table.broken, table.excused["already-reported"]) == (["enter-view"], 1)


@pytest.mark.parametrize(
    ("client", "seconds", "code", "check"),
    [
        (0, 1, "hand_in_progress", "enter-view"),
        (0, 2, "hand_in_progress", "refusal-explained"),
        (0, 1, "not_seated", "refusal-explained"),
        (1, 1, "hand_in_progress", "refusal-explained"),
    ],
)
def test_a_refusal_follows_from_an_entry_without_a_view_only_at_that_seat_and_soon(
    client, seconds, code, check
):
    table = entered_without_view(client).after(seconds).send(PASS, seat=0).answer(code)
    assert table.broken == ["enter-view", check]


@pytest.mark.parametrize(
    ("seat", "seconds", "check"),
    [(0, 30, "enter-view"), (1, 30, "takeover"), (0, 20, "takeover"), (0, 40, "takeover")],
)
def test_a_takeover_follows_from_it_only_at_that_seat_and_a_grace_period_later(seat, seconds, check):
    table = History(turn_seconds=0).restart().come_back(0, view=False).come_back().see(seen.SeatsReturned)
    table.after(seconds).bots[seat] = "normal"
    assert table.push_room().wait(2).broken == ["enter-view", check]


@pytest.mark.parametrize(("link", "given_up"), [(Link.NORMAL, ["recovery"]), (Link.SILENT, [])])
def test_a_close_that_forbids_a_return_ends_the_table_unless_the_phone_is_locked(link, given_up):
    table = History().see(seen.LinkChanged, 1, link).see(seen.DeployBegan)
    table.see(seen.ConnectionEnded, 1, EndReason.SERVER_CLOSED, "closed", final=True)
    assert table.see(seen.SeatChanged, 1, SeatState.STRANDED).broken == table.given_up == given_up


def test_a_watcher_who_never_gets_back_in_is_not_excused():
    table = null_for(History(seed=None).add("w", Role.WATCHER).restart().come_back(0, 1, 2, 3), 30, client=4)
    assert (table.wait(32).broken, table.excused.get("watcher-forgotten")) == (["recovery"], None)
