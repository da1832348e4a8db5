import pytest

from harness.judge import observations as seen
from harness.judge.findings import EnterAgain
from harness.judge.observations import Phase, Role
from tests.support.histories import INSTANT_WIN, PASS, History


def wrong_turn(view):
    view["turn"] = (view["turn"] + 1) % 4


def card_52(view):
    view["hand"][-1] = 52


@pytest.mark.parametrize(
    ("seed", "players"), [(1, 4), (2, 4), (3, 4), (4, 3), (5, 3), (6, 2), (7, 2), (8, 2)]
)
def test_an_honest_hand_breaks_nothing_and_each_view_is_judged(seed, players):
    table = History(seed, players).finish()
    moves = len(table.moves)
    assert (table.broken, table.excused, table.requests) == ([], {}, [])
    assert table.ran("referee") == table.ran("view-order") == players * (moves + 1)
    assert table.ran("views-agree") == (players - 1) * (moves + 1)
    assert table.ran("view-delivery") == players * moves
    assert table.ran("action-kept") == table.ran("action-once") == moves + 1
    assert table.ran("hidden-cards") == players * (moves + 1)


def test_a_second_hand_must_be_led_by_the_winner_of_the_first():
    honest = History(players=2).finish().deal(seed=2).play(2)
    forgetful = History(players=2).finish().deal(seed=2, forget_carry=True)
    assert (honest.broken, forgetful.broken) == ([], ["referee"])


@pytest.mark.parametrize(("forget_carry", "broken"), [(False, []), (True, ["referee"])])
def test_the_winners_game_seat_leads_also_once_the_seats_have_changed(forget_carry, broken):
    table = History(seed=3).finish().remove(3)
    assert table.server.result.ranking[0] < 3
    table.players[3] = None
    assert table.deal(seed=2, forget_carry=forget_carry).broken == broken


def test_a_view_that_the_referee_does_not_give_is_reported_once():
    table = History().play(3).play(alter=wrong_turn)
    assert table.broken == ["referee"]
    assert (table.violations[0].hand, table.violations[0].move, table.violations[0].connection) == (1, 4, 1)


def test_no_bot_may_play_from_a_rejected_view_and_each_asks_for_another():
    table = History().play(to=[0, 1]).push_views(to=[2, 3], alter=card_52)
    assert table.playable == {0: True, 1: True, 2: False, 3: False}
    assert table.requests == [EnterAgain(3), EnterAgain(4)]
    table.enter_again(2).enter_again(3)
    assert all(table.playable.values())
    assert len(table.finish().broken) == 1


def test_a_table_that_is_leaving_does_not_ask_for_another_view():
    table = History().see(seen.PhaseChanged, Phase.LEAVING).play(alter=wrong_turn)
    assert (table.broken, table.requests) == (["referee"], [])


def test_the_third_unplayable_view_in_a_row_gives_the_table_up():
    table = History().push_views(to=[0], alter=card_52).enter_again(0, alter=card_52)
    assert table.requests == [EnterAgain(1)]
    assert table.enter_again(0, alter=card_52).given_up == [None]


def skip_a_seat():
    """The server plays seat 0's pass, and then gives the turn to seat 2 and keeps to that."""
    table = History().play().send(PASS)
    table.moves.append({"seat": 0, "action": PASS})
    events = table.server.apply(0, PASS)
    table.server.state.turn = 2
    return table.push_views(events).answer()


def test_the_referee_starts_again_when_the_server_keeps_to_a_plausible_state():
    table = skip_a_seat()
    assert not any(table.playable.values())
    for client in range(4):
        table.enter_again(client)
    assert all(table.playable.values())
    assert table.excused == {"already-reported": 4}
    assert table.play(6).broken == ["referee"]
    assert all(table.playable.values())
    assert not any(table.play(alter=wrong_turn).playable.values())


def test_the_referee_also_starts_again_from_the_move_after_a_rejected_one():
    table = skip_a_seat().time_out(20)
    assert (table.broken, all(table.playable.values())) == (["referee"], True)


def test_no_turn_is_late_while_the_view_that_began_it_is_disputed():
    assert skip_a_seat().wait(30).broken == ["referee"]


def test_turns_are_timed_again_once_a_later_move_is_accepted():
    table = History().play(to=[1, 2, 3]).push_views(to=[0], alter=wrong_turn).enter_again(0)
    assert table.play().wait(30).broken[1:] == ["turn-timer"]


def test_a_wrong_view_does_not_hide_wrong_scores():
    table = History().play(alter=wrong_turn)
    for client in range(4):
        table.enter_again(client)
    assert table.end_hand(scores=[0] * 4).audit().broken == ["referee", "series-score"]


def test_events_that_name_no_move_are_wrong():
    table = History().play().send(PASS)
    table.server.apply(0, PASS)
    table.seq += 1
    assert table.push_views([{"type": "confetti"}]).answer().wait(6).broken == ["referee"]


@pytest.mark.parametrize("error", [-1, 1])
def test_seq_rises_by_one_with_each_move(error):
    table = History().play()
    table.seq += error
    assert table.play(3).broken == ["view-order"]


def test_an_enter_repeats_the_seq():
    table = History().play()
    table.seq += 1
    assert table.enter_again(0).broken == ["view-order"]


def test_a_skipped_view_is_found_at_the_next_one():
    table = History().play(to=[0, 1, 3])
    assert table.broken == []
    assert table.play().broken == ["view-delivery"]


def test_a_move_that_comes_without_its_events_was_not_delivered():
    table = History().play(to=[0, 1, 3]).push_views(to=[2])
    assert table.broken == ["view-delivery"]
    assert "no events" in table.violations[0].message


def test_a_skipped_last_view_is_found_once_when_the_hand_ends():
    table = History(players=2)
    table.play(len(History(players=2).play_out().moves) - 1)
    assert table.play(to=[table.turn]).finish().deal().broken == ["view-delivery"]


def test_a_connection_that_skips_a_whole_hand_has_missed_views():
    table = History(INSTANT_WIN).finish().deal(INSTANT_WIN, to=[0, 1, 2]).finish()
    assert table.deal().broken == ["view-delivery"]


def test_views_missed_while_away_are_no_fault():
    table = History().go_away(2).play(2).come_back(2).finish()
    assert (table.broken, table.ran("same-deal")) == ([], 5)


def test_an_older_view_is_rejected():
    table = History().play(4)
    assert table.push_views(to=[0], of=table.referee_at(2)).playable[0] is False


def test_a_lost_move_that_was_not_ours_is_out_of_order():
    table = History().play().time_out(20).go_away()
    assert table.come_back(of=table.referee_at(1)).broken == ["view-order"]


def test_after_a_lost_action_the_hand_is_judged_from_where_the_server_is():
    table = History().play(4).see(seen.DeployBegan).cut()
    table.server, table.moves, table.seq = table.referee_at(2), table.moves[:2], 0
    for connection in (1, 2, 3, 4):
        table.see(seen.Connected, connection, "id", True)
    table.push_views(to=range(4)).come_back().see(seen.ServerReturned).see(seen.SeatsReturned)
    assert table.send(PASS).apply(PASS).answer().finish().broken == ["action-kept"]


def test_another_seats_view_is_a_leak():
    table = History().play().go_away(0)
    table.come_back(0, alter=lambda view: view.update(seat=1, hand=list(table.server.view(1).hand)))
    assert (table.broken, table.playable[0]) == (["hidden-cards"], False)


def test_another_seats_view_is_a_leak_on_an_unbroken_connection_too():
    table = History().play(to=[1, 2, 3]).play(to=[1, 2, 3])
    table.profiles[0] = "p1"
    assert table.time_out(20).broken == ["hidden-cards"]


def test_a_seat_that_is_sent_a_watchers_view_lacks_its_own():
    table = History().play().push_views(to=[0], alter=lambda view: view.update(seat=None, hand=[]))
    assert table.broken == ["view-delivery"]


def test_a_watcher_may_not_be_sent_a_seats_view_even_if_it_sits_there():
    assert History().add("p1", Role.WATCHER).broken == ["hidden-cards"]


def test_a_watcher_and_a_second_screen_follow_a_hand():
    table = History(players=2).play().add("w", Role.WATCHER).add("p1", Role.SECOND_SCREEN).remove(3)
    del table.profiles[3]
    assert table.play(3).play(to=[0, 1]).play().broken == ["view-delivery"]


def test_one_who_joins_during_a_hand_is_due_no_views_until_the_next():
    table = History(seed=None, players=3).remove(2)
    table.players[2] = None
    table.deal().play()
    table.players[2] = "new"
    table.see(seen.BotAssigned, "new").add("new", Role.PLAYER).play(3, to=[0, 1]).wait(2)
    assert table.play_out(to=[0, 1]).finish().deal().play().broken == []
    assert table.requests == []


def test_cards_in_the_first_view_of_a_deal_are_found_once_their_seat_has_been_shown_them():
    table = History(seed=None)

    def peek(view):
        view["debug"] = list(table.server.view(3).hand) if view["seat"] == 0 else []

    assert table.deal(alter=peek).broken == ["hidden-cards"]


def test_a_watchers_view_of_the_deal_is_searched():
    assert History().add("w", Role.WATCHER, alter=lambda it: it.update(seed=1)).broken == ["hidden-cards"]


def test_the_seed_is_no_secret_once_the_hand_is_over():
    table = History(players=2).play_out().go_away(0).close_hand(seed=1)
    assert table.come_back(0, alter=lambda view: view.update(seed=1)).broken == []


def test_a_harmless_unknown_field_is_ignored():
    assert History(123456).play_out(alter=lambda view: view.update(latency=[1, 2], region="eu")).broken == []


def test_seq_may_start_again_once_for_each_deploy():
    table = History().play(2).deploy()
    table.seq = 0
    assert (table.go_away(0).come_back(0).broken, table.excused) == ([], {"deploy": 1})
    table.listening = {0}
    table.time_out(20).seq = 0
    assert table.go_away(0).come_back(0).broken == ["server-stays-up"]


def test_a_seat_that_returned_to_a_dying_server_has_the_restart_still_ahead():
    table = History().play(2).see(seen.DeployBegan).cut(0).come_back(0).cut(0).see(seen.ServerReturned)
    table.seq = 0
    assert table.come_back(0).broken == []


@pytest.mark.parametrize("first_seq", [None, 1])
def test_a_view_that_the_old_server_sent_and_is_read_after_the_deploy_leaves_the_restart_ahead(first_seq):
    table = History().play(2)
    if first_seq:
        table.deploy().seq = first_seq
    table.go_away(0).see(seen.Connecting, 1).see(seen.Connected, 1, "id", True).deploy().push_views(to=[0])
    table.seq = 0
    assert table.go_away(0).come_back(0).broken == []


def test_a_deploy_that_left_seq_alone_does_not_excuse_a_later_fall():
    table = History().play(2).deploy().go_away(0).come_back(0)
    table.seq = 0
    assert table.go_away(0).come_back(0).broken == ["server-stays-up"]


def test_seq_may_not_fall_on_an_unbroken_connection():
    table = History().play(2)
    table.seq = 0
    assert table.push_views(to=[0]).broken == ["view-order"]


def test_with_live_checks_off_no_view_is_judged_but_the_replay_is():
    table = History(live_checks=False).play(2, alter=wrong_turn).time_out(1).wait(30)
    assert table.finish(replay=lambda it: it.update(seed=2)).broken == ["replay"]
    assert [table.ran(it) for it in ("referee", "hidden-cards", "view-order", "action-kept")] == [0, 0, 0, 1]


@pytest.mark.parametrize(("alter", "broken"), [(None, []), (card_52, ["referee"])])
def test_a_view_that_makes_a_bot_fail_is_judged_even_with_live_checks_off(alter, broken):
    table = History(live_checks=False).push_views(to=[0], alter=alter).see(seen.PlayFailed, 1)
    assert (table.broken, table.ran("referee")) == (broken, 1)
    assert table.requests == [EnterAgain(1)] * len(broken)


def test_another_version_of_the_game_casts_doubt_on_the_rules_and_excuses_no_leak():
    table = History(room={"gameVersion": "9.0.0"}).play(alter=wrong_turn)
    assert (table.broken, [it.name for it in table.doubts]) == ([], ["RULES_VERSION"])
    assert History(room={"gameVersion": "9.0.0", "seed": 1}).broken == ["hidden-cards"]


def test_a_fault_that_the_server_has_put_right_does_not_let_a_later_one_through():
    table = History().play(to=[1, 2, 3]).push_views(to=[0], alter=wrong_turn).enter_again(0).play()
    assert not any(table.play(alter=wrong_turn).playable.values())


def test_after_a_hand_whose_end_nobody_saw_any_seat_may_lead():
    table = History(players=2).play(3).go_away().play_out().close_hand().deal(seed=2)
    assert table.come_back().play(2).broken == []


def test_a_seat_that_was_sent_nothing_after_the_deal_lacks_its_last_view():
    table = History(players=2, turn_seconds=1)
    while not table.server.over:
        table.time_out(1, to=[0])
    assert table.end_hand().broken == ["view-delivery"]


def test_a_fall_of_seq_that_comes_with_a_wrong_view_is_reported_once():
    table = History().play(2)
    table.seq = 0
    assert table.push_views(to=[0], alter=card_52).enter_again(0).broken.count("view-order") == 1


def test_the_actions_that_a_restart_lost_are_not_looked_for_in_the_replay_again():
    table = History().play(6).see(seen.DeployBegan).cut()
    table.server, table.moves, table.seq = table.referee_at(2), table.moves[:2], 0
    table.come_back().see(seen.ServerReturned).see(seen.SeatsReturned)
    for _ in range(4):
        table.time_out(20)
    assert table.finish().broken == ["action-kept"]


def test_a_return_shows_that_the_acknowledged_actions_are_still_there():
    table = History().play(2).go_away(0)
    before = table.ran("action-kept"), table.ran("server-stays-up")
    table.come_back(0)
    assert (table.ran("action-kept"), table.ran("server-stays-up")) == (before[0] + 1, before[1] + 1)


def test_a_hand_is_searched_for_hidden_cards_only_until_some_are_found():
    table = History()

    def leak(view):
        view["debug"] = list(table.server.view((view["seat"] + 1) % 4).hand)

    table.play_out(alter=leak)
    assert (table.broken, table.excused) == (["hidden-cards"], {})


def test_with_live_checks_off_entering_is_not_judged():
    table = History(live_checks=False).play().go_away(0)
    assert (table.connect(0, view=False).broken, table.ran("seat-back")) == ([], 0)
