"""Holds a value that a server added to a message against the hidden cards and the seed of the deal.

Known fields are left to the follower. Numbers can match a hand by accident, so each match comes with its
chance, and the caller decides how much is too much.
"""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from math import comb
from typing import Any

import msgspec

from botclients.game import Event, Finding, Mismatch
from botclients.hidden import BEYOND_CHANCE, SEEDS, Match, Moment, Owned
from botclients.shapes import Added, Arguments, Reader, Unknown
from botclients.tienlen.actions import move_of
from botclients.tienlen.cards import DECK, HAND_SIZE, names
from botclients.tienlen.deal import deal_hands
from botclients.tienlen.readings import card_lists, numbers_in
from botclients.tienlen.shapes import SHAPES
from botclients.tienlen.view import View
from botclients.tienlen.words import who

_THE_SEED = frozenset({-1})
# A smaller number is tried as the seed only under a key that says so, since counts are far more common.
_SMALLEST_SEED = 2**12
_SEED_KEY = re.compile("seed", re.IGNORECASE)
_CARDS_THAT_PROVE_A_SEED = 9
# Above this, a seat's whole hand is something that the other seats could have guessed.
_HARD_TO_GUESS = 1e-3

_VIEW_PUSH = Reader(Arguments("View", (None, SHAPES.view, SHAPES.events, None, None)))
_ANY_MESSAGE = Reader(Unknown("a message"))


class _Push(msgspec.Struct, array_like=True):
    room_id: Any
    view: View


def moment_of(view: View, events: Sequence[Event]) -> Moment:
    move = move_of(events)
    return Moment(view.moves, view.played, view.counts, view.turn, move[0] if move else None)


def is_all_known(owned: Owned, moment: Moment) -> bool:
    played = set(moment.played)
    return [len(cards - played) for cards in owned[: len(moment.counts)]] == list(moment.counts)


def matches(
    added: Added, seat: int | None, moment: Moment, owned: Owned, counted: Mapping[str, Set[int]]
) -> Iterator[Match]:
    owned = owned[: len(moment.counts)]
    yield from _seed_matches(added, owned, counted)
    for reading, cards in card_lists(added.value):
        seen = {*moment.played, *(() if seat is None else owned[seat])}
        seen |= set(cards).intersection(counted.get(reading, ()))
        if match := _card_match(reading, set(cards) - seen, set(DECK) - seen, owned, moment):
            yield match


def _seed_matches(added: Added, owned: Owned, counted: Mapping[str, Set[int]]) -> Iterator[Match]:
    if isinstance(added.value, list) or sum(map(len, owned)) < _CARDS_THAT_PROVE_A_SEED:
        return
    smallest = 0 if _SEED_KEY.search(added.place) else _SMALLEST_SEED
    for name, number in numbers_in(added.value).items():
        reading = f"{name} that is a seed"
        if smallest <= number < 2 * SEEDS and reading not in counted:
            hands = deal_hands(len(owned), number)
            right = all(cards <= set(hand) for cards, hand in zip(owned, hands, strict=True))
            yield Match(reading, 1 / SEEDS if right else None, _THE_SEED, "the seed of this deal")


def _card_match(
    reading: str, cards: set[int], unseen: set[int], owned: Owned, moment: Moment
) -> Match | None:
    if len(cards) < 2 or _can_be_worked_out(cards, unseen):
        return None
    hidden: dict[str, Set[int]] = {f"seat {seat}'s cards": it & unseen for seat, it in enumerate(owned)}
    if is_all_known(owned, moment):
        hidden["the undealt cards"] = unseen.difference(*owned)
    size = len(cards)
    for whose, held in hidden.items():
        if cards <= held:
            chance = sum(map(bool, hidden.values())) * comb(len(held), size) / comb(len(unseen), size)
            if cards == held and chance < _HARD_TO_GUESS:
                chance = len(hidden) / comb(len(DECK), size)
            return Match(reading, min(chance, 1.0), frozenset(cards), f"{whose} {names(sorted(cards))}")
    return Match(reading, None)


def _can_be_worked_out(cards: set[int], unseen: set[int]) -> bool:
    """Whether these are simply all the unseen cards between two others, or all those of some ranks."""
    low, high, ranks = min(cards), max(cards), {card >> 2 for card in cards}
    others = unseen - cards
    return not any(low < it < high for it in others) or not any(it >> 2 in ranks for it in others)


def find_leak(message: bytes, seat: int | None, owned: Owned) -> Finding | None:
    """Judges one message by itself, so it finds only a seed or most of a hand."""
    try:
        view = msgspec.json.decode(message, type=_Push).view
    except (ValueError, RecursionError):
        seats = max((n + 1 for n, cards in enumerate(owned) if cards or n == seat), default=0)
        reader, moment = _ANY_MESSAGE, Moment(0, (), (HAND_SIZE,) * seats, 0)
    else:
        if view.over:
            return None
        owned = [cards | set(view.hand) if n == seat else cards for n, cards in enumerate(owned)]
        reader, moment = _VIEW_PUSH, moment_of(view, ())
    additions = reader.additions(message)
    if additions is None or seat not in (None, *range(min(len(moment.counts), len(owned)))):
        return None
    for added in additions.values:
        for match in matches(added, seat, moment, owned, {}):
            if match.chance is not None and match.chance <= BEYOND_CHANCE:
                words = f"{who(seat)} was sent {match.words} in {added.place!r:.120}"
                return Finding(Mismatch.LEAK, words, seen=added.value)
    return None
