"""The server notices a closed connection in silence if its player has another in the room."""

import random

import pytest

from botclients.game import decide
from botclients.signalr import EndReason
from harness.judge import observations as seen
from tests.support.histories import ROOM_ID
from tests.support.vectors import GAME
from tests.support.walks import Walk, line


def played_after_a_second_connection(seconds):
    walk = Walk(seats=4, turn_seconds=20).join("p1", 1).join("p2", 2).join("p3", 3)
    walk.enter("p1").enter("p2").enter("p3").start().wait(1)
    walk.see(seen.ConnectionEnded, line("p1"), EndReason.CLOSED, "").see(seen.ClientRemoved, line("p1"))
    walk.connect("p1").enter("p1").after(seconds)
    hand, rng = walk.hand, random.Random(1)
    while not hand.over:
        seat = hand.turn
        action = decide(GAME.strategy("easy"), hand.view(seat), rng)
        call = walk.hub("act", ROOM_ID, action, by=f"p{seat}")
        walk.push_views(events=hand.apply(seat, action))
        if hand.over:
            walk.room.update(status="between", scores=list(hand.result.points))
            walk.announce()
        walk.reply(call)
        if hand.view(0).moves % 10 == 0:
            walk.wait(0)
    return walk


@pytest.mark.parametrize("seconds", [0, 5])
def test_the_actions_after_it_keep_their_own_views(seconds):
    walk = played_after_a_second_connection(seconds).settled()
    assert [it.message for it in walk.violations] == []
    assert walk.excused == {}


def test_an_action_that_is_accepted_after_that_hand_is_still_wrong():
    walk = played_after_a_second_connection(5)
    walk.reply(walk.hub("act", ROOM_ID, {"type": "pass"})).settled()
    assert [it.check.name for it in walk.violations] == ["illegal-refused"]
