"""The quick strategies. Each sees only its seat's view."""

import random

from botclients.game import Action
from botclients.tienlen.actions import pass_action, play_action
from botclients.tienlen.cards import DECK, LOWEST_TWO, Cards, by_rank
from botclients.tienlen.combos import Combo, combo_of, invites_chop, is_bomb
from botclients.tienlen.grouping import burden, groups_of, shape_of
from botclients.tienlen.plays import legal_plays
from botclients.tienlen.view import View, in_hand

WORTH_OF_A_CARD = 0.25  # against burden, when choosing a lead

_EASY_PASS_RATE = 0.2
_PASS: Cards = ()


def action_for(view: View, cards: Cards) -> Action | None:
    """No cards mean a pass, or out of turn doing nothing."""
    if cards:
        return play_action(cards)
    return pass_action() if view.seat == view.turn and not view.over else None


def easy(view: View, rng: random.Random) -> Action | None:
    """A random legal play, or one time in five a pass."""
    if view.table is not None and rng.random() < _EASY_PASS_RATE:
        return action_for(view, _PASS)
    plays = legal_plays(view)
    return action_for(view, plays[int(rng.random() * len(plays))] if plays else _PASS)


def normal(view: View, rng: random.Random) -> Action | None:
    """Keeps its groups whole, sheds the weak ones first, and blocks a player who is about to go out."""
    return action_for(view, ranked_choices(view)[0])


vars(normal)["draws"] = False


def reckless(view: View, rng: random.Random) -> Action | None:
    """Chops whenever it can, and otherwise offers its 2s to be chopped while it saves its bombs."""
    plays = legal_plays(view)
    bombs = [cards for cards in plays if (combo := combo_of(cards)) and is_bomb(combo)]
    if bombs and view.table is not None:
        return play_action(min(bombs, key=lambda cards: (len(cards), cards[-1])))
    twos = [cards for cards in plays if cards[0] >= LOWEST_TWO and len(cards) <= 2]
    return play_action(rng.choice(twos)) if twos else normal(view, rng)


def unseen_cards(view: View) -> list[int]:
    seen = {*view.hand, *view.played}
    return [card for card in DECK if card not in seen]


def eagerness(fewest_cards: int) -> float:
    """The burden worth taking on to answer: the nearer anyone is to going out, the more."""
    return 3 / max(fewest_cards, 1) - 0.3


def ranked_choices(view: View) -> list[Cards]:
    """What the seat may do, best first. No cards stand for a pass."""
    plays = legal_plays(view)
    if not plays:
        return [_PASS]
    for cards in plays:
        if len(cards) == len(view.hand):
            return [cards]
    rivals = [view.counts[seat] for seat in range(view.seats) if seat != view.seat and in_hand(view, seat)]
    shape = shape_of(view.hand)
    whole = burden(shape)
    gains = {cards: whole - burden(shape - shape_of(cards)) for cards in plays}
    if view.table is None:
        scores = _lead_scores(view, gains, min(rivals, default=0))
    else:
        scores = _answer_scores(view, view.table, gains, min(rivals, default=0))
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _lead_scores(view: View, gains: dict[Cards, float], shortest: int) -> dict[Cards, float]:
    groups = groups_of(view.hand)
    unseen = by_rank(unseen_cards(view))
    losers = [cards for cards in groups if not _holds_the_lead(cards, unseen)]
    scores = {}
    for cards, gain in gains.items():
        score = gain + WORTH_OF_A_CARD * len(cards) - 0.002 * cards[-1]
        if cards in groups:
            score += 1
            if len(losers) <= 1 and cards not in losers:
                score += 5  # every group but the last keeps the lead
        if len(cards) == shortest <= 2:
            score += 0.05 * cards[-1] - 3.5
        scores[cards] = score
    return scores


def _answer_scores(view: View, table: Combo, gains: dict[Cards, float], shortest: int) -> dict[Cards, float]:
    keenness = eagerness(min(shortest, len(view.hand)))
    blocking = shortest == len(table.cards) == 1
    scores = {_PASS: 0.0}
    for cards, gain in gains.items():
        scores[cards] = gain + keenness + (0.05 if blocking else -0.002) * cards[-1]
        if len(cards) >= 4 and invites_chop(table):
            scores[cards] += 2
    return scores


def _holds_the_lead(cards: Cards, unseen: list[list[int]]) -> bool:
    """Whether, bombs aside, nothing that is still out is likely to beat this group."""
    top = cards[-1]
    if cards[0] >> 2 != top >> 2:
        return len(cards) >= 5 or top >= LOWEST_TWO - 4
    return not any(len(held) >= len(cards) and held[-1] > top for held in unseen)
