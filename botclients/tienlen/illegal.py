"""Actions that the rules refuse, for bots that break them on purpose."""

import random

from botclients.game import Action
from botclients.tienlen.actions import pass_action, play_action, refusal
from botclients.tienlen.cards import DECK, is_card
from botclients.tienlen.combos import combo_of
from botclients.tienlen.plays import all_combos
from botclients.tienlen.view import View


def illegal_actions(view: View, rng: random.Random) -> list[Action]:
    """Those that no later state of the hand allows come first."""
    hand = tuple(sorted(set(filter(is_card, view.hand))))
    own = rng.choice(hand or DECK)
    actions: list[Action] = [
        {"type": "fold"},
        {},
        {"type": "play"},
        {"type": "play", "cards": own},
        play_action([]),
        play_action([len(DECK)]),
        {"type": "play", "cards": [str(own)]},
        {"type": "play", "cards": [True]},
        play_action([rng.choice([card for card in DECK if card not in hand] or [-1])]),
        play_action([own, own]),
    ]
    if len(hand) > 1 and combo_of((hand[0], hand[-1])) is None:
        actions.append(play_action([hand[0], hand[-1]]))
    # The other codes depend on the moment. Low cards are the least likely to become legal as play moves on,
    # and a pass out of turn the most likely, so it is only used for a code that no play gives.
    by_code: dict[str | None, Action] = {}
    for action in (*map(play_action, all_combos(hand)[: 2 * len(hand)]), pass_action()):
        by_code.setdefault(refusal(view, action), action)
    by_code.pop(None, None)
    return actions + list(by_code.values())
