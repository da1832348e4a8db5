import pytest

from harness.judge import observations as seen
from harness.judge.findings import EnterAgain
from tests.support.histories import PASS, History

OVERSIZED = PASS | {"padding": "x" * 4096}


def following(**setup):
    """Seat 0 is on turn, and may pass."""
    return History(**setup).play()


def until_seat_0_may_pass(table, **how):
    while (table.turn, table.server.timeout_action()) != (0, PASS):
        table.play(**how)
    return table


def before_the_last_move():
    return History(players=2).play(len(History(players=2).play_out().moves) - 1)


def test_a_refused_legal_action_is_unexplained_and_put_in_words():
    table = History()
    table.send(table.choice()).answer("must_beat")
    assert (table.broken, table.refusals) == (["refusal-explained"], [("unexplained", "must_beat")])
    (violation,) = table.violations
    assert "seat 3 played" in violation.message
    assert (violation.connection, violation.hand, violation.move) == (4, 1, 1)


def test_an_action_that_the_timer_beat_is_raced_and_is_not_looked_for_in_the_replay():
    table = following().after(19.99).send(PASS).time_out(0.02).answer("not_your_turn")
    assert table.refusals == [("raced", "not_your_turn")]
    assert table.finish().broken == []


@pytest.mark.parametrize(("deployed", "cause"), [(True, "raced"), (False, "unexplained")])
def test_room_not_found_is_a_race_only_while_rooms_load(deployed, cause):
    table = following().see(seen.DeployBegan).after(100) if deployed else following()
    assert table.send(PASS).answer("room_not_found").refusals == [(cause, "room_not_found")]


@pytest.mark.parametrize(("turn_seconds", "after"), [(0, 0), (20, 0), (20, 20)])
def test_refused_cards_that_were_played_anyway_are_not_put_down_to_the_timer(turn_seconds, after):
    table = following(turn_seconds=turn_seconds)
    action = table.after(after).choice()
    assert table.send(action).apply(action).answer("not_your_turn").broken == ["action-once"]


@pytest.mark.parametrize(("code", "broken"), [("not_your_turn", "turn-timer"), ("invented", "action-once")])
def test_a_refused_pass_that_was_played_is_an_early_timer_only_if_the_refusal_fits(code, broken):
    assert following().send(PASS).apply(PASS).answer(code).broken == [broken]


def test_an_accepted_action_that_no_view_shows_is_lost_after_five_seconds():
    table = following().send(PASS).answer()
    assert table.wait(5).broken == []
    assert table.wait(0.25).wait(1).broken == ["action-kept"]
    assert (table.violations[0].move, table.excused) == (2, {})


def test_an_accepted_action_that_no_view_shows_is_lost_when_the_hand_ends():
    table = before_the_last_move()
    assert table.send({"type": "play", "cards": [0]}).answer().end_hand().broken == ["action-kept"]


def test_the_view_of_an_accepted_action_may_follow_its_answer_and_the_replay_must_have_it():
    table = following().send(PASS).answer().apply(PASS).wait(6)
    assert (table.broken, table.ran("action-kept")) == ([], 2)
    table.finish(replay=lambda it: it["actions"][1].update(seat=2))
    assert table.broken == ["action-kept", "replay"]


def test_an_accepted_action_explains_only_its_own_move():
    table = following().send(PASS).answer()
    assert table.apply(table.choice()).broken == ["action-once"]


def test_an_action_in_flight_explains_only_its_own_move():
    table = following().send(PASS)
    assert table.apply(table.choice()).broken == ["action-once"]


@pytest.mark.parametrize(("after", "broken"), [(19.96, []), (19.94, ["turn-timer"])])
def test_the_timer_may_move_a_seat_only_when_its_time_is_up(after, broken):
    table = following().time_out(after)
    assert (table.broken, table.ran("turn-timer")) == (broken, 1)


@pytest.mark.parametrize(("after", "broken"), [(19.96, []), (19.8, ["turn-timer"])])
def test_a_turn_that_follows_a_timeout_is_a_whole_turn_too(after, broken):
    assert following().time_out(19.96).time_out(after).broken == broken


def test_the_first_turn_is_timed_from_the_last_action_before_the_deal():
    assert History().time_out(19).broken == ["turn-timer"]
    assert History(players=2).finish().deal(seed=2).time_out(19).broken == ["turn-timer"]


def test_with_the_timer_off_nothing_may_pass_for_a_seat():
    assert following(turn_seconds=0).time_out(60).broken == ["action-once"]


def test_a_short_turn_is_a_turn_too():
    assert following(turn_seconds=1).time_out(1).broken == []


def test_the_timer_may_not_play_other_cards_than_its_own():
    table = following()
    assert table.after(20).apply(table.choice()).broken == ["action-once"]


def test_an_action_in_doubt_may_be_played_once_even_late():
    table = following().send(PASS).go_away(0).come_back(0).wait(6).apply(PASS)
    assert table.broken == []
    assert until_seat_0_may_pass(table).apply(PASS).broken == ["turn-timer"]


def test_an_action_that_was_seen_played_is_not_in_doubt():
    table = following().send(PASS).apply(PASS).go_away(0).come_back(0)
    assert until_seat_0_may_pass(table).apply(PASS).broken == ["turn-timer"]


def test_an_action_in_doubt_need_not_be_played():
    assert following().send(PASS).go_away(0).come_back(0).finish().broken == []


def test_a_timers_pass_is_not_taken_for_a_sleeping_phones_own():
    table = following().send(PASS).apply(PASS, to=[1, 2, 3])
    until_seat_0_may_pass(table, to=[1, 2, 3]).time_out(20, to=[1, 2, 3]).answer(client=0)
    table.go_away(0).come_back(0).finish(replay=lambda it: it["actions"][1].update(seat=2))
    assert [(it.check.name, it.move) for it in table.violations] == [("action-kept", 2), ("replay", 2)]


def test_a_pass_in_flight_may_follow_the_timers_own():
    table = following().after(19).send(PASS).time_out(1)
    assert until_seat_0_may_pass(table).apply(PASS).answer(client=0).finish().broken == []


def test_a_timers_pass_does_not_use_up_a_pass_in_doubt():
    table = following().send(PASS).go_away().apply(PASS).come_back()
    assert until_seat_0_may_pass(table).time_out(20).finish().broken == []


@pytest.mark.parametrize(
    ("code", "refusals", "broken"),
    [
        ("must_lead", [("provoked", "must_lead")], []),
        ("not_a_combo", [("unexplained", "not_a_combo")], ["illegal-refused"]),
        ("hand_in_progress", [("unexplained", "hand_in_progress")], ["illegal-refused"]),
        (None, [], ["illegal-refused"]),
    ],
)
def test_an_illegal_action_must_get_its_own_refusal(code, refusals, broken):
    table = History().send(PASS, provoked=True).answer(code).wait(6)
    assert (table.refusals, table.broken) == (refusals, broken)


@pytest.mark.parametrize(("code", "broken"), [("action_invalid", []), (None, ["illegal-refused"])])
def test_an_oversized_action_must_be_refused_in_any_version_of_the_game(code, broken):
    table = following(room={"gameVersion": "9.0.0"})
    assert table.send(OVERSIZED, provoked=True).answer(code).broken == broken


@pytest.mark.parametrize("provoked", [True, False])
@pytest.mark.parametrize(("code", "blamed"), [("not_seated", True), ("new_rule", False)])
def test_another_version_explains_the_games_codes_and_not_the_hubs(provoked, code, blamed):
    table = History(room={"gameVersion": "9.0.0"})
    table.send(PASS if provoked else table.choice(), provoked=provoked).answer(code)
    assert (bool(table.broken), "other-version" in table.excused) == (blamed, not blamed)


def test_an_illegal_action_may_have_become_legal_on_its_way():
    table = following().send(PASS, seat=1, provoked=True).time_out(20).apply(PASS).answer()
    assert table.finish().broken == []


def test_an_action_that_the_end_of_the_hand_beat_is_told_that_no_hand_is_played():
    table = before_the_last_move()
    waiting = 1 - table.turn
    table.send(PASS, seat=waiting, provoked=True).play().answer("hand_in_progress", client=waiting)
    assert (table.broken, table.refusals) == ([], [("provoked", "hand_in_progress")])


def overtaken(provoked):
    """Seat 0's pass is still on its way when the next hand is dealt."""
    table = History(players=2)
    table.bots[0] = "normal"
    until_seat_0_may_pass(table.push_room()).send(OVERSIZED if provoked else PASS, provoked=provoked)
    while not table.server.over:
        table.time_out(1) if table.turn == 0 else table.play()
    table.bots.clear()
    return table.close_hand().deal(seed=2)


@pytest.mark.parametrize("provoked", [True, False])
def test_an_action_that_a_deal_overtook_may_get_any_answer(provoked):
    table = overtaken(provoked).answer("not_your_cards", client=0)
    assert (table.broken, table.excused["table-moved-on"]) == ([], 1)


def test_an_accepted_action_that_a_deal_overtook_may_be_played_in_the_new_hand():
    table = overtaken(provoked=False).answer(client=0)
    until_seat_0_may_pass(table).apply(PASS)
    assert table.broken == []


def test_a_refusal_after_a_rejected_view_is_not_a_second_fault():
    table = following().after(19).send(PASS).time_out(1, alter=lambda view: view.update(turn=3))
    table.answer("not_your_turn")
    assert (table.broken, table.refusals) == (["referee"], [("unexplained", "not_your_turn")])
    assert table.excused == {"already-reported": 4}


def test_with_live_checks_off_a_refusal_has_the_view_judged_that_it_was_chosen_on():
    table = following(live_checks=False).push_views(to=[0], alter=lambda view: view.update(turn=7))
    table.send(PASS, seat=0).answer("not_your_turn")
    assert (table.broken, table.requests) == (["referee"], [EnterAgain(1)])
    assert (table.refusals, table.excused) == ([("unexplained", "not_your_turn")], {"already-reported": 1})
    assert following(live_checks=False).send(PASS).answer("must_beat").broken == ["refusal-explained"]


def test_a_strategys_illegal_action_is_counted_as_provoked():
    assert History().send(PASS).answer("must_lead").refusals == [("provoked", "must_lead")]


def test_a_call_may_be_completed_only_once():
    assert following().see(seen.StrayCompletion, 1).broken == ["action-once"]


def test_a_refusal_of_an_action_that_was_played_is_counted_and_not_reported_apart():
    table = following()
    table.send(action := table.choice()).apply(action).answer("must_beat")
    assert (table.refusals, table.excused) == ([("unexplained", "must_beat")], {"already-reported": 1})


@pytest.mark.parametrize("live_checks", [True, False])
def test_an_action_that_a_server_bot_played_first_is_raced(live_checks):
    table = following(live_checks=live_checks).send(PASS)
    table.bots[0] = "normal"
    table.push_room().apply(PASS).answer("not_your_turn")
    assert (table.broken, table.refusals) == ([], [("raced", "not_your_turn")])


def test_a_pass_that_may_have_been_ours_does_not_show_when_the_next_turn_began():
    table = following().send(PASS).go_away(0).come_back(0).after(20).apply(PASS)
    assert table.time_out(1).broken == []


def test_an_action_in_doubt_cannot_explain_a_move_from_before_it_was_chosen():
    table = following().go_away().apply(PASS).come_back().send(PASS, seat=0).go_away(0).come_back(0)
    assert table.finish().broken == ["action-once"]


@pytest.mark.parametrize(("length", "code"), [(4096, "must_lead"), (4097, "action_invalid")])
def test_an_action_is_oversized_only_beyond_4096_characters(length, code):
    action = PASS | {"padding": "x" * (length - len('{"type":"pass","padding":""}'))}
    assert History().send(action, provoked=True).answer(code).broken == []


def test_an_action_that_was_meant_to_be_illegal_and_was_overtaken_counts_as_provoked():
    table = overtaken(provoked=True).answer("not_your_cards", client=0)
    assert table.refusals == [("provoked", "not_your_cards")]


def test_with_live_checks_off_every_view_that_an_action_met_is_judged():
    table = following(live_checks=False).send(PASS).push_views(to=[0], alter=lambda view: view.update(turn=7))
    assert table.answer("not_your_turn").broken == ["referee"]


@pytest.mark.parametrize(("first_was_sent", "broken"), [(True, []), (False, ["action-once"])])
def test_of_two_passes_in_doubt_the_earlier_is_kept_for_the_move_that_no_view_showed(first_was_sent, broken):
    table = History(players=2).play()
    seat = table.turn
    if first_was_sent:
        table.send(PASS)
    table.go_away().apply(PASS).come_back().play()
    table.send(PASS).go_away(seat).apply(PASS).come_back(seat)
    assert table.finish().broken == broken


@pytest.mark.parametrize("code", [None, "must_beat"])
def test_an_answer_that_comes_after_its_action_was_given_up_is_not_judged(code):
    table = following().send(PASS).see(seen.ActionUnanswered, 1).answer(code).wait(6)
    assert (table.broken, table.refusals) == ([], [])


def test_an_action_that_is_answered_before_its_seat_is_shown_the_next_deal_excuses_nothing_in_that_hand():
    table = before_the_last_move()
    seat, action = table.turn, table.choice()
    table.send(action).apply(action).close_hand().deal(seed=2, to=[1 - seat]).answer().push_views(to=[seat])
    assert (table.turn, table.broken) == (seat, [])
    assert table.after(20).apply(table.choice()).broken == ["action-once"]


def test_a_server_bots_own_seat_needs_no_excuse_to_move():
    table = History(seed=None).remove(3)
    table.players[3], table.bots[3] = None, "normal"
    assert (table.deal().play(2).broken, table.excused) == ([], {})


def test_after_a_rejected_view_an_accepted_action_still_explains_the_move_that_follows_its_answer():
    table = following().push_views(to=[2], alter=lambda view: view.update(turn=7)).enter_again(2)
    table.send(action := table.choice()).answer().apply(action)
    assert (len(table.broken), table.excused) == (1, {})


def test_an_action_that_was_reported_lost_explains_no_later_move():
    table = following().send(PASS).answer().wait(6)
    assert table.apply(PASS).broken == ["action-kept", "turn-timer"]


@pytest.mark.parametrize(
    ("code", "outcome"), [(None, "was accepted"), ("not_a_combo", "was refused with not_a_combo")]
)
def test_a_wrong_answer_to_an_illegal_action_is_shown_beside_the_right_one(code, outcome):
    (violation,) = History().send(PASS, provoked=True).answer(code).violations
    assert (violation.expected, violation.seen) == ("must_lead", code)
    assert violation.message.startswith(f"an illegal action {outcome}, where must_lead was due")


@pytest.mark.parametrize(("after", "broken"), [(20, []), (5, ["turn-timer"])])
def test_a_timers_move_that_is_heard_after_later_moves_is_timed_as_it_was_played(after, broken):
    table = History(players=2).play()
    sleeper, other = table.turn, 1 - table.turn
    table.go_away(other).time_out(after, to=[]).come_back(other).play(to=[other])
    for moves in (2, 3):
        late = table.referee_at(moves - 1)
        table.seq += moves - 3
        table.push_views(late.apply(**table.moves[moves - 1]), to=[sleeper], of=late)
        table.seq -= moves - 3
    assert table.broken == broken
