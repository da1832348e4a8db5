"""What the server stores of a finished hand: its replay, the scores, and each player's records."""

import pytest

from harness.base.meter import Family
from harness.judge import observations as seen
from harness.judge.observations import Role
from tests.support.histories import INSTANT_WIN, PASS, ROOM_ID, History


def test_honest_hands_pass_each_audit_whoever_reads():
    table = History(INSTANT_WIN).finish()
    for reader in ("p1", "p2", "p3", "p0"):
        table.deal(INSTANT_WIN).finish(by=reader)
    assert (table.broken, table.counted(Family.HANDS)) == ([], {"audited": 5})
    assert {table.ran(it) for it in ("replay", "series-score", "history", "statistics", "table-moves")} == {5}


@pytest.mark.parametrize(
    ("alter", "broken"),
    [
        (lambda it: it["actions"].pop(3), ["action-kept", "replay"]),
        (lambda it: it["actions"].pop(), ["action-kept", "replay"]),
        (lambda it: it["actions"].insert(3, it["actions"][3]), ["action-kept", "replay"]),
        (lambda it: it["actions"][0].update(action=PASS), ["action-kept", "replay"]),
        (lambda it: it["actions"].append(it["actions"][-1]), ["action-once", "replay"]),
        (lambda it: it.update(seed=2), ["replay"]),
        (lambda it: it["result"]["points"].reverse(), ["replay"]),
        (lambda it: it["options"].update(chopChain=not it["options"]["chopChain"]), ["replay"]),
        (lambda it: it.update(hand=2), ["replay"]),
        (lambda it: it.update(roomId="another"), ["replay"]),
        (lambda it: it.update(mySeat=1), ["replay"]),
        (lambda it: it["seats"][1].update(profileId="someone"), ["replay"]),
        (lambda it: it.update(actions="none"), ["contract"]),
    ],
)
def test_an_altered_replay_breaks_its_checks_and_no_score(alter, broken):
    assert History(players=2).finish(replay=alter).broken == broken


def test_a_replay_that_is_right_in_itself_must_be_of_the_deal_that_was_seen():
    other = History(53).replay()
    assert History(INSTANT_WIN).finish(replay=lambda it: it.update(other)).broken == ["same-deal"]


def test_a_wrong_replay_does_not_hide_a_wrong_history():
    table = History(INSTANT_WIN).finish(replay=lambda it: it.update(seed=2), history=list.clear)
    assert table.broken == ["replay", "history"]


@pytest.mark.parametrize(("code", "check"), [("http_404", "replay"), ("http_403", "refusal-explained")])
def test_a_finished_hand_must_have_its_replay(code, check):
    table = History(INSTANT_WIN).end_hand().refused("replay", ROOM_ID, 1, code=code)
    assert (table.broken, table.ran(check), table.refusals) == ([check], 1, [("unexplained", code)])


def test_the_replay_of_another_room_or_of_an_audited_hand_is_not_audited():
    table = History(INSTANT_WIN).end_hand().answered("replay", "another", 1, body={}).audit()
    assert table.answered("replay", ROOM_ID, 1, body=table.replay() | {"seats": []}).broken == []


@pytest.mark.parametrize(("away_s", "broken"), [(25, []), (2, ["action-once"])])
def test_a_move_that_nobody_saw_needs_a_doubt_or_time_for_a_timer(away_s, broken):
    table = History().play()
    action = table.choice()
    table.send(action).go_away().apply(action).time_out(0).after(away_s).come_back()
    assert table.finish().broken == broken


@pytest.mark.parametrize(("away_s", "broken"), [(30, []), (29, ["action-once"])])
def test_with_the_timer_off_a_move_that_nobody_saw_needs_time_for_a_takeover(away_s, broken):
    table = History(players=2, turn_seconds=0).play().go_away()
    assert table.time_out(away_s).come_back().finish().broken == broken


def test_a_grace_period_may_have_begun_before_the_last_move_that_was_seen():
    table = History(turn_seconds=0).go_away(0).after(29).play().go_away()
    assert table.time_out(1).come_back().finish().broken == []


def test_a_move_that_nobody_saw_may_be_a_server_bots():
    table = History().play().go_away(0)
    table.bots[0] = "normal"
    table.after(30).push_room().go_away().after(-29).apply(PASS).bots.clear()
    assert (table.come_back().finish().broken, table.excused) == ([], {"server-bot": 1})


def test_an_accepted_action_whose_view_was_rejected_must_be_in_the_replay():
    def history(played):
        table = History(players=2).play().push_views(to=[0], alter=lambda view: view.update(turn=7))
        table.enter_again(0).send(PASS if played else {"type": "play", "cards": [0, 51]})
        if played:
            table.apply(PASS, alter=lambda view: view.update(turn=7))
        table.answer().wait(6).enter_again(0).enter_again(1)
        return [check for check in table.finish().broken if check not in ("referee", "views-agree")]

    assert (history(played=True), history(played=False)) == ([], ["action-kept"])


def test_a_hand_that_ended_while_all_were_away_is_scored_from_its_replay():
    table = History(players=2).play().go_away()
    while not table.server.over:
        table.time_out(20)
    table.close_hand(scores=[9, 9]).come_back(view=False).see(seen.HandEnded, 1)
    assert table.audit().broken == ["view-delivery", "view-delivery", "series-score"]


def test_scores_that_drift_are_reported_once_and_become_the_base():
    table = History(INSTANT_WIN).end_hand(scores=[1, -1, 0, 0]).audit()
    assert table.deal(INSTANT_WIN).finish().broken == ["series-score"]


def test_a_hand_that_is_not_audited_is_scored_from_its_last_view():
    table = History(INSTANT_WIN).end_hand(scores=[0] * 4).see(seen.HandAudited, 1)
    assert table.broken == ["series-score"]


def test_after_a_hand_of_unknown_result_the_next_is_judged_again():
    table = History(players=2).go_away().play_out().close_hand().come_back(view=False)
    table.see(seen.HandAudited, 1).read_records()
    assert (table.broken, table.excused) == (["view-delivery"] * 2, {"unknown-result": 1})
    assert table.deal(seed=2).end_hand(scores=[0, 0]).audit().broken[2:] == ["series-score"]


def test_two_pushes_after_a_hand_must_give_the_same_scores():
    table = History(INSTANT_WIN).close_hand().push_room([0], scores=[0] * 4)
    assert table.broken == ["series-score"]


def test_points_go_to_room_seats_when_a_seat_is_empty():
    table = History(seed=None, players=3).remove(1)
    table.players[1] = None
    assert (table.deal().finish(by="p2").broken, table.ran("statistics")) == ([], 1)


def test_a_hand_may_be_audited_after_the_next_is_dealt():
    table = History(INSTANT_WIN).end_hand()
    replay = table.replay()
    table.deal().answered("replay", ROOM_ID, 1, body=replay).see(seen.HandAudited, 1).read_records()
    assert (table.play().broken, table.ran("replay"), list(table.judge.state.hands)) == ([], 1, [2])


@pytest.mark.parametrize(
    "alter",
    [
        list.clear,
        lambda it: it.append(it[0]),
        lambda it: it[0].update(points=99),
        lambda it: it[0].update(place=9),
        lambda it: it[0].update(seat=1),
        lambda it: it[0].update(players=3),
        lambda it: it[0].update(roomId="another"),
    ],
)
def test_history_must_hold_the_hand_once_and_rightly(alter):
    assert History(INSTANT_WIN).finish(history=alter).broken == ["history"]


@pytest.mark.parametrize(
    ("before", "listed", "right"),
    [(5, 5, True), (5, 4, False), (30, 19, True), (30, 9, False), (30, 20, False)],
)
def test_history_lists_the_last_twenty_hands(before, listed, right):
    table, totals = History(seed=None), {"hands": before, "firsts": 0, "points": 0}
    for profile in ("p0", "p1", "p2", "p3"):
        table.reply(table.call("stats", by=profile), {"allTime": totals, "week": totals})
    table.deal(INSTANT_WIN).finish(
        stats=lambda it: [changed(period, hands=before)(it) for period in ("allTime", "week")],
        history=lambda it: it.extend(it[0] | {"roomId": "older", "hand": n} for n in range(listed)),
    )
    assert table.broken == ([] if right else ["history"])


def test_later_hands_may_push_a_hand_off_the_end_of_the_history_but_not_out_of_its_middle():
    def later_and(**older):
        return lambda it: it.__setitem__(slice(None), [it[0] | {"hand": 2}, it[0] | older])

    assert History(INSTANT_WIN).finish(history=later_and(hand=3)).broken == []
    assert History(INSTANT_WIN).finish(history=later_and(hand=0)).broken == ["history"]
    assert History(INSTANT_WIN).finish(history=later_and(roomId="older")).broken == ["history"]


def test_statistics_are_not_compared_once_a_later_hand_is_in_them():
    table = History(INSTANT_WIN).finish(
        stats=lambda it: it["allTime"].update(hands=2), history=lambda it: it.insert(0, it[0] | {"hand": 2})
    )
    assert (table.broken, table.ran("history"), table.ran("statistics")) == ([], 1, 0)


def changed(period, **by):
    return lambda it: it[period].update({name: it[period][name] + by[name] for name in by})


@pytest.mark.parametrize(
    ("alter", "broken"),
    [
        (changed("week", hands=-1, points=3), []),
        (changed("week", hands=-2), []),
        (changed("week", hands=1), ["statistics"]),
        (changed("week", points=1), ["statistics"]),
        (changed("allTime", firsts=1), ["statistics"]),
        (changed("allTime", points=1), ["statistics"]),
    ],
)
def test_statistics_change_by_the_hand_and_the_week_may_begin_again(alter, broken):
    assert History(INSTANT_WIN).finish().deal(INSTANT_WIN).finish(stats=alter).broken == broken


def test_a_week_that_never_counts_a_hand_is_wrong():
    def empty_week(stats):
        stats["week"] = {"hands": 0, "firsts": 0, "points": 0}

    table = History(INSTANT_WIN).finish(stats=empty_week)
    assert table.broken == []
    assert table.deal(INSTANT_WIN).finish(stats=empty_week).broken == ["statistics"]


def test_statistics_that_drift_are_reported_once_and_become_the_base():
    drift = changed("allTime", points=1)
    assert History(INSTANT_WIN).finish(stats=drift).deal(INSTANT_WIN).finish(stats=drift).broken == [
        "statistics"
    ]


def test_a_player_who_left_and_came_back_may_have_played_elsewhere():
    table = History(INSTANT_WIN).finish().remove(1)
    table.entries["p1"].insert(0, table.entries["p1"][0] | {"roomId": "another"})
    table.add("p1", Role.PLAYER).deal(INSTANT_WIN).finish(by="p1")
    assert (table.broken, table.ran("history"), table.ran("statistics")) == ([], 2, 1)


@pytest.mark.parametrize(
    ("result", "broken"), [({"points": [0, 7, -7]}, []), ({"points": [7]}, ["history"]), (1, ["history"])]
)
def test_an_old_hands_replay_must_give_the_points_that_the_history_does(result, broken):
    entry = {"roomId": "old", "hand": 3, "finishedAt": "", "seat": 1, "place": 0, "points": 7, "players": 3}
    table = History(seed=None).see(seen.BehaviourBegan, "read-history").answered("history", body=[entry])
    table.answered("replay", "old", 3, body={"result": result}).see(seen.BehaviourEnded, "read-history", True)
    assert table.answered("replay", "old", 3, body={}).broken == broken


def test_with_live_checks_off_the_scores_are_held_against_the_replay_and_not_the_last_view():
    table = History(seed=None, live_checks=False)
    assert table.deal(INSTANT_WIN, alter=lambda it: it["result"].update(points=[0] * 4)).finish().broken == []


def test_a_hand_is_settled_though_a_player_at_the_table_was_not_dealt_into_it():
    table = History(INSTANT_WIN).end_hand()
    table.see(seen.ClientAdded, 9, "newcomer", Role.PLAYER).see(
        seen.ClientAdded, 10, "p0", Role.SECOND_SCREEN
    )
    assert (table.audit().broken, table.ran("statistics")) == ([], 1)


def test_a_new_week_may_hold_only_the_latest_hand():
    table = History(INSTANT_WIN).finish(stats=changed("week", hands=-1)).deal(INSTANT_WIN)
    table.end_hand().see(seen.HandAudited, 2).deal(INSTANT_WIN)
    assert table.finish(stats=changed("week", hands=-2)).broken == []


@pytest.mark.parametrize(
    ("changes", "broken"),
    [({"mySeat": 1}, []), ({"carry": {"leader": 1}}, ["replay"]), ({"gameVersion": "9"}, ["replay"])],
)
def test_a_replay_that_is_read_again_is_the_same_hand(changes, broken):
    table = History(INSTANT_WIN).finish()
    assert table.answered("replay", ROOM_ID, 1, body=table.replay() | changes).broken == broken


def test_a_seed_of_32_bits_is_wrong_though_the_deal_follows_from_it():
    table = History(INSTANT_WIN + 2**31).finish()
    assert [it.message for it in table.violations] == ["the replay's seed is not a whole number below 2**31"]


def test_a_new_room_that_claims_more_seats_than_were_asked_for_does_not_spoil_the_scores():
    table = History(seed=None)
    table.answered("create_room", "game", table.settings, body=table.room(seats=1000))
    assert (table.deal(INSTANT_WIN).finish().broken, table.ran("series-score")) == ([], 1)


@pytest.mark.parametrize(
    "alter",
    [
        lambda view: view.update(result=None),
        lambda view: view["result"].update(points=[0]),
        lambda view: view["result"].update(ranking=[0, 0, 1, 2]),
    ],
    ids=["none", "too few points", "a seat is not ranked"],
)
def test_a_last_view_whose_result_does_not_fit_the_table_leaves_the_scores_unjudged(alter):
    table = History(seed=None, live_checks=False).deal(INSTANT_WIN, alter=alter).end_hand()
    table.see(seen.HandAudited, 1).read_records()
    assert (table.broken, table.excused, table.ran("history")) == ([], {"unknown-result": 1}, 0)


def test_a_hand_that_the_judge_never_heard_of_settles_nothing():
    table = History(INSTANT_WIN).see(seen.HandAudited, 7).finish()
    assert (table.broken, table.excused, table.ran("series-score")) == ([], {}, 1)


def after_an_unknown_result(**changes):
    table = History(seed=None, live_checks=False).deal(INSTANT_WIN, to=[])
    return table.close_hand(**changes).see(seen.HandAudited, 1)


def test_after_a_hand_of_unknown_result_the_rooms_scores_are_the_base():
    table = after_an_unknown_result().deal(INSTANT_WIN).finish()
    assert (table.broken, table.excused, table.ran("series-score")) == ([], {"unknown-result": 1}, 1)


def test_a_seat_that_the_rooms_scores_left_out_starts_from_nothing():
    table = after_an_unknown_result(scores=[0])
    table.scores = [0] * 4
    assert (table.deal(INSTANT_WIN).finish().broken, table.ran("series-score")) == ([], 1)


@pytest.mark.parametrize(("played", "listed", "due"), [(6, 5, 6), (31, 10, 20), (6, 21, 20)])
def test_a_history_of_the_wrong_length_is_reported_with_the_length_that_was_due(played, listed, due):
    table, totals = History(seed=None), {"hands": played - 1, "firsts": 0, "points": 0}
    table.answered("stats", body={"allTime": totals, "week": totals}).deal(INSTANT_WIN).finish(
        stats=lambda it: [changed(period, hands=played - 1)(it) for period in ("allTime", "week")],
        history=lambda it: it.extend(it[0] | {"roomId": "older", "hand": n} for n in range(listed - 1)),
    )
    assert [(it.expected, it.seen) for it in table.violations] == [(due, listed)]
