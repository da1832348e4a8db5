import random

import msgspec
import pytest

from botclients.game import Mismatch
from botclients.tienlen.cards import names
from tests.support.vectors import GAME, as_json, play_hand

SEED = 1_234_567
HAND = play_hand(SEED)
HANDS = [list(view.hand) for view in HAND.views[0][:4]]


def leak(extra, seen=range(4), hand=HAND, move=0, seat=0):
    follower = GAME.follow(hand.options, None)
    for other in seen:
        follower.observe(hand.views[0][other], [])
    view = hand.views[move][seat]
    push = ["room", as_json(view) | extra, hand.events[move], 7, 20000]
    return follower.leak(msgspec.json.encode(push), view.seat)


@pytest.mark.parametrize("seen", [range(4), [0]])
@pytest.mark.parametrize(
    "extra",
    [
        {"x": HANDS[1]},
        {"debug": {"all": [{"hand": hand} for hand in HANDS]}},
        {"x": str(HANDS[2])},
        {"x": [str(card) for card in HANDS[2]]},
        {"x": names(HANDS[3])},
        {"x": [card for hand in HANDS for card in hand]},
        {"options": HAND.options | {"x": HANDS[1]}},
        {"x": SEED},
        {"x": {"y": [str(SEED)]}},
        {"x": hex(SEED)},
        {"seed": 5},
    ],
)
def test_cards_and_seeds_are_found(extra, seen):
    assert leak(extra, seen).kind is Mismatch.LEAK


def test_watchers_later_moves_and_rooms_are_searched():
    assert leak({"x": HANDS[0]}, seat=-1)
    assert leak({"x": HAND.views[9][1].hand}, move=9)
    follower = GAME.follow({}, None)
    follower.observe(HAND.views[0][0], [])
    room = {"seatList": [], "scores": HANDS[1][:4], "handSeats": [0, 1, 2, 3]}
    assert follower.leak(msgspec.json.encode(room), 0) is None
    assert follower.leak(msgspec.json.encode(room | {"state": SEED}), 0).kind is Mismatch.LEAK


def test_harmless_additions_raise_no_alarm():
    rng = random.Random(1)
    for seed in range(1000, 1040):
        hand = play_hand(seed, 2 + seed % 3)
        for move in range(0, len(hand.views), 5):
            view = hand.views[move][0]
            extra = {
                "counter": move,
                "at": ["2026-11-01T08:02:32.525Z", 1_790_000_000, 1_790_000_000_000.5],
                "order": [0, 1, 2, 3],
                "cardsLeft": view.counts,
                "small": rng.sample(range(10), 4),
                "hints": [view.hand, view.hand[:3]],
                "unseen": [card for card in range(52) if card not in view.hand + view.played],
                "avatarSeed": 7,
                "seeded": True,
            }
            assert leak(extra, rng.choice([[0], range(view.seats)]), hand, move) is None
