"""Actions that the rules refuse, for bots that break them on purpose."""

import random

from botclients.game import Action
from botclients.tienlen.actions import pass_action, play_action, refusal
from botclients.tienlen.cards import DECK, TWO, Cards, by_rank, is_card
from botclients.tienlen.combos import combo_of
from botclients.tienlen.plays import all_combos
from botclients.tienlen.view import View

NEAR_COMBOS = 3


def illegal_actions(view: View, rng: random.Random) -> list[Action]:
    """Those that no later state of the hand allows come first."""
    hand = tuple(sorted(set(filter(is_card, view.hand))))
    own = rng.choice(hand or DECK)
    malformed: list[Action] = [
        {"type": "fold"},
        {},
        {"type": "play"},
        {"type": "play", "cards": own},
        play_action([]),
        play_action([own, own]),
    ]
    not_held: list[Action] = [
        play_action([len(DECK)]),
        {"type": "play", "cards": [str(own)]},
        {"type": "play", "cards": [True]},
        *[play_action([rng.choice([card for card in DECK if card not in hand] or [-1])])] * 2,
    ]
    near = _near_combos(hand, rng)
    actions = [rng.choice(malformed), rng.choice(not_held)]
    actions += map(play_action, rng.sample(near, min(NEAR_COMBOS, len(near))))
    # The other codes depend on the moment. Low cards are the least likely to become legal as play moves on,
    # and a pass out of turn the most likely, so it is only used for a code that no play gives.
    combos = all_combos(hand)
    by_code: dict[str | None, Action] = {}
    for action in (*map(play_action, combos[: 2 * len(hand)]), pass_action()):
        by_code.setdefault(refusal(view, action), action)
    by_code.pop(None, None)
    nearly_beating = [it for it in map(play_action, _nearly_beating(view, combos, rng)) if refusal(view, it)]
    return actions + list(by_code.values()) + nearly_beating


def _near_combos(hand: Cards, rng: random.Random) -> list[Cards]:
    """One example of each way in which these cards can just fail to be a combination."""
    ranks = by_rank(hand)

    def row(wanted: tuple[int, ...], each: int) -> Cards:
        held = all(rank <= TWO and len(ranks[rank]) >= each for rank in wanted)
        return tuple(card for rank in wanted for card in ranks[rank][:each]) if held else ()

    def rows(steps: tuple[int, ...], each: int) -> list[Cards]:
        return [row(tuple(low + step for step in steps), each) for low in range(TWO)]

    ways = [
        rows((0, 1), 1),
        rows((0, 1, 3), 1),
        rows((0, 1), 2),
        rows((0, 1, 3), 2),
        [row((TWO - 2, TWO - 1, TWO), each) for each in (1, 2)],
        [row((0, TWO - 1, TWO), 1)],
        [(*cards[:2], card) for cards in ranks if len(cards) > 1 for card in hand[-1:] if card not in cards],
    ]
    return [rng.choice(held) for way in ways if (held := list(filter(None, way)))]


def _nearly_beating(view: View, combos: list[Cards], rng: random.Random) -> list[Cards]:
    """The highest of the table's own shape that is too low, and one of another shape that is higher."""
    if (table := view.table) is None:
        return []
    alike = {
        it for it in combos if len(it) == len(table.cards) and (c := combo_of(it)) and c.kind == table.kind
    }
    too_low = sorted((it for it in alike if it[-1] < table.top), key=lambda it: it[::-1])
    others = [it for it in combos if it[-1] > table.top and it not in alike]
    return too_low[-1:] + rng.sample(others, min(1, len(others)))
