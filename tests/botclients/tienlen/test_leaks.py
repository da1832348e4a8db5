import random

import msgspec
import pytest

from botclients.game import Mismatch
from botclients.tienlen.cards import RANKS, names
from tests.support.vectors import GAME, as_json, play_hand

SEED = 1_234_567
HAND = play_hand(SEED)
HANDS = [list(view.hand) for view in HAND.views[0][:4]]
MASK = sum(1 << card for card in HANDS[1])
SUIT_WORDS = ("spades", "clubs", "diamonds", "hearts")


def leak(extra, seen=range(4), hand=HAND, move=0, seat=0):
    follower = GAME.follow(hand.options, None)
    for other in seen:
        follower.observe(hand.views[0][other], [])
    view = hand.views[move][seat]
    push = ["room", as_json(view) | extra, hand.events[move], 7, 20000]
    return follower.leak(msgspec.json.encode(push), view.seat)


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
        {"x": "".join(RANKS[card // 4] + "SCDH"[card % 4] for card in HANDS[1])},
        {"x": ["scdh"[card % 4] + RANKS[card // 4] for card in HANDS[1]]},
        {"x": [{"rank": card // 4, "suit": card % 4} for card in HANDS[1]]},
        {"x": [{"rank": RANKS[card // 4], "suit": SUIT_WORDS[card % 4]} for card in HANDS[1]]},
        {"x": [{"id": card, "up": False} for card in HANDS[1]]},
        {"x": dict.fromkeys(map(str, HANDS[1]), True)},
        {"x": [card + 1 for card in HANDS[1]]},
        {"x": [card % 4 * 13 + card // 4 for card in HANDS[1]]},
        {"x": "".join(f"{card:02}" for card in HANDS[1])},
        {"x": MASK},
        {"x": str(MASK)},
        {"x": f"{MASK:x}"},
        {"x": f"{MASK:052b}"},
        {"x": [card in HANDS[1] for card in range(52)]},
        {"x": [next(seat for seat in range(4) if card in HANDS[seat]) for card in range(52)]},
        {"x": bytes(HANDS[1]).hex()},
        {"x": bytes(HANDS[1])},
        {"x": str(HANDS[1]).encode()},
        {"x": f"deal-{SEED}"},
        {"x": SEED.to_bytes(4, "little")},
        {"x": SEED / 2**31},
    ],
)
def test_cards_and_seeds_are_found(extra):
    assert leak(extra).kind is Mismatch.LEAK


def test_a_seed_is_found_by_the_seats_own_cards():
    assert leak({"x": SEED}, seen=[0]).message == "seat 0 was sent the seed of this deal in '.x'"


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
                "lastHand": {"seed": seed - 1, "cards": HANDS},
            }
            assert leak(extra, rng.choice([[0], range(view.seats)]), hand, move) is None
