"""Cards are 0 to 51, in order of strength: the rank is `card // 4` and the suit `card % 4`."""

from collections.abc import Iterable
from typing import Any, TypeGuard

Cards = tuple[int, ...]

RANKS = ("3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A", "2")
SUITS = "♠♣♦♥"
DECK = range(52)
HAND_SIZE = 13
SEAT_COUNTS = range(2, 5)
TWO = 12  # the rank
LOWEST_TWO = 48  # the card


def is_card(value: object) -> TypeGuard[int]:
    return type(value) is int and 0 <= value < 52


def are_cards(values: list[Any]) -> bool:
    """Whether there is at least one, and each is a card. Every move asks, so it makes no further call."""
    for value in values:
        if type(value) is not int or not 0 <= value < 52:
            return False
    return bool(values)


def is_red(card: int) -> bool:
    return card & 3 >= 2


def name(card: int) -> str:
    return RANKS[card >> 2] + SUITS[card & 3]


def names(cards: Iterable[object]) -> str:
    """Cards for people. Whatever is no card is shown as it is, cut short."""
    shown = [name(card) if is_card(card) else f"{card!r:.20}" for card in cards]
    return " ".join(shown[: len(DECK)]) or "no cards"


def without(cards: Cards, gone: Cards) -> Cards:
    return tuple([card for card in cards if card not in gone])


def by_rank(cards: Iterable[int]) -> list[list[int]]:
    ranks: list[list[int]] = [[], [], [], [], [], [], [], [], [], [], [], [], []]
    for card in cards:
        ranks[card >> 2].append(card)
    return ranks


def rank_counts(cards: Iterable[int]) -> list[int]:
    counts = [0] * len(RANKS)
    for card in cards:
        counts[card >> 2] += 1
    return counts


def longest_run(counts: list[int], width: int) -> range:
    """The longest row of ranks below the 2s that each hold `width` cards; the lowest on a tie."""
    best_start = best_length = length = 0
    for rank in range(TWO):
        length = length + 1 if counts[rank] >= width else 0
        if length > best_length:
            best_start, best_length = rank + 1 - length, length
    return range(best_start, best_start + best_length)
