"""What is made of a replay beyond its moves: its seed, its version, its being read again, and its deal."""

import pytest

from harness.judge import observations as seen
from harness.judge.checks.replays import KEPT_CHECKSUMS
from tests.support.histories import INSTANT_WIN, ROOM_ID, History

OTHER_VERSION = {"gameVersion": "9.0.0"}


@pytest.mark.parametrize(("seed", "fits"), [(-1, False), (0, True), (2**31 - 1, True), (2**31, False)])
def test_a_seed_lies_from_zero_to_just_below_two_to_the_31(seed, fits):
    table = History(INSTANT_WIN).finish(replay=lambda it: it.update(seed=seed))
    assert any("seed is not a whole number" in it.message for it in table.violations) is not fits


@pytest.mark.parametrize(
    "alter",
    [
        lambda it: it["result"]["points"].reverse(),
        lambda it: it["options"].update(chopChain=not it["options"]["chopChain"]),
    ],
    ids=["wrong in itself", "not the rules that were seen"],
)
def test_another_version_of_the_game_explains_a_replay_that_breaks_our_rules(alter):
    table = History(INSTANT_WIN, room=OTHER_VERSION).finish(replay=alter)
    assert (table.broken, table.excused, table.counts.deals) == ([], {"other-version": 1}, [])


def test_another_version_of_the_game_does_not_explain_a_replay_of_other_cards():
    other = History(53).replay()
    table = History(INSTANT_WIN, room=OTHER_VERSION).finish(replay=lambda it: it.update(other))
    assert (table.broken, table.counts.deals) == (["same-deal"], [])


@pytest.mark.parametrize(("later_hands", "broken"), [(KEPT_CHECKSUMS - 1, ["replay"]), (KEPT_CHECKSUMS, [])])
def test_only_the_latest_replays_are_remembered(later_hands, broken):
    table = History(seed=None)
    for hand in range(1, later_hands + 2):
        table.answered("replay", ROOM_ID, hand, body={"seed": hand})
    assert table.answered("replay", ROOM_ID, 1, body={"seed": 0}).broken == broken


def test_a_replay_that_does_not_fit_the_contract_may_not_change_either():
    table = History(INSTANT_WIN).finish(replay=lambda it: it.update(actions="none"))
    assert table.answered("replay", ROOM_ID, 1, body=table.replay()).broken == ["contract", "replay"]


@pytest.mark.parametrize(("away_s", "broken"), [(19.96, []), (19.94, ["action-once"])])
def test_an_unseen_move_needs_a_whole_turn_or_its_deal_is_not_handed_on(away_s, broken):
    table = History(players=2).play().go_away().time_out(away_s).come_back()
    assert (table.finish().broken, len(table.counts.deals)) == (broken, 0 if broken else 1)


def test_a_deal_names_its_host_and_its_server_bots_by_game_seat():
    table = History(seed=None, room={"hostProfileId": "p2"}).remove(1).remove(3)
    table.players[1], table.players[3], table.bots[3] = None, None, "normal"
    (deal,) = table.after(7).deal().finish().counts.deals
    assert (deal.seats, deal.host, deal.bots) == (3, 1, [2])
    assert (deal.room, deal.code, deal.hand, deal.dealt_at) == (ROOM_ID, "123456", 1, 1007)


def test_a_deal_has_no_host_if_the_host_was_not_dealt_in():
    (deal,) = History(INSTANT_WIN, room={"hostProfileId": "another"}).finish().counts.deals
    assert deal.host is None


def test_a_deal_names_no_winner_or_loser_if_the_hand_before_was_not_audited():
    table = History(INSTANT_WIN).finish().deal(INSTANT_WIN).end_hand().see(seen.HandAudited, 2)
    deals = table.deal(INSTANT_WIN).finish().counts.deals
    assert [(it.hand, it.winner, it.loser) for it in deals] == [(1, None, None), (3, None, None)]
