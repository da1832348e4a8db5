"""What a room that is shared with a person does not excuse. `join`'s tests have what it does."""

import pytest

from harness.judge import observations as seen
from tests.support.histories import INSTANT_WIN, ROOM_ID, History


@pytest.mark.parametrize("playing", [True, False])
def test_a_bot_can_be_removed_only_between_hands(playing):
    table = History(people=True) if playing else History(INSTANT_WIN, people=True).finish()
    table.players[3] = None
    assert table.push_room().broken == (["room-state"] if playing else [])


@pytest.mark.parametrize("playing", [True, False])
def test_only_between_hands_may_a_removal_hide_the_room(playing):
    table = History(people=True) if playing else History(INSTANT_WIN, people=True).finish()
    table.refused("get_room", ROOM_ID, code="http_404")
    assert table.broken == (["refusal-explained"] if playing else [])


@pytest.mark.parametrize("too_few", [True, False])
def test_the_countdown_must_deal_unless_it_may_have_found_too_few_players(too_few):
    table = History(INSTANT_WIN, people=True).finish().see(seen.PhaseChanged, seen.Phase.PLAYING)
    if too_few:
        alone = [it | {"profileId": None} if it["seat"] else it for it in table.room()["seatList"]]
        table.push_room(to=[0], botsFill=False, seatList=alone).push_room()
    assert table.wait(100).broken == ([] if too_few else ["table-moves"])


def test_seq_that_goes_on_counting_shows_that_an_outage_was_no_restart():
    table = History(turn_seconds=0, unannounced_restarts=True).play(3).see(seen.DeployBegan).cut(0)
    table.see(seen.ServerReturned).see(seen.SeatChanged, 1, seen.SeatState.RECONNECTING).connect(0)
    for client in range(4):
        table.see(seen.Connected, client + 1, "another", True).push_views(to=[client])
    assert table.see(seen.SeatsReturned).wait(35).broken == []
    assert table.wait(1).broken == ["connection-kept"]
    assert "seq went on counting" in table.violations[0].message
