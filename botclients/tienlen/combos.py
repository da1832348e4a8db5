"""Which cards make a combination, what it beats, and what it is worth when chopped."""

from functools import lru_cache

import msgspec

from botclients.tienlen.cards import LOWEST_TWO, RANKS, Cards, is_red, name

SET_KINDS = ("single", "pair", "triple", "quad")


class Combo(msgspec.Struct, frozen=True, gc=False):
    kind: str
    cards: Cards
    top: int
    ranks: int


@lru_cache(maxsize=2048)
def combo_of(cards: Cards) -> Combo | None:
    """The combination that ascending cards make, if any."""
    size = len(cards)
    if size == 0 or len(set(cards)) != size:
        return None
    top = cards[-1]
    ranks = [card >> 2 for card in cards]
    row = list(range(ranks[0], ranks[-1] + 1))
    if len(row) == 1:
        return Combo(SET_KINDS[size - 1], cards, top, 1)
    if top >= LOWEST_TWO or len(row) < 3:
        return None
    if ranks == row:
        return Combo("straight", cards, top, size)
    if ranks[::2] == row == ranks[1::2]:
        return Combo("pairs", cards, top, len(row))
    return None


def is_bomb(combo: Combo) -> bool:
    return combo.kind == "quad" or combo.kind == "pairs"


def is_big_run(combo: Combo) -> bool:
    return combo.kind == "pairs" and combo.ranks >= 4


def invites_chop(table: Combo) -> bool:
    return table.top >= LOWEST_TWO or table.kind == "quad" or table.kind == "pairs"


def beats(play: Combo, table: Combo, pairs_beat_two_pair: bool) -> bool:
    if play.kind == table.kind and play.ranks == table.ranks:
        return play.top > table.top
    if not is_bomb(play):
        return False
    if table.kind == "quad":
        return is_big_run(play)
    outranks_three_pairs = play.kind == "quad" or play.ranks >= 4
    if table.kind == "pairs":
        return table.ranks == 3 and outranks_three_pairs
    if table.top < LOWEST_TWO:
        return False
    return table.kind == "single" or (table.kind == "pair" and (outranks_three_pairs or pairs_beat_two_pair))


def twos_value(cards: Cards) -> int:
    return sum(2 if is_red(card) else 1 for card in cards if card >= LOWEST_TWO)


def pairs_value(pairs: int) -> int:
    return 2 if pairs == 3 else 4


QUAD_VALUE = 3


def chop_value(beaten: Combo) -> int:
    if beaten.top >= LOWEST_TWO:
        return twos_value(beaten.cards)
    return QUAD_VALUE if beaten.kind == "quad" else pairs_value(beaten.ranks)


def describe(combo: Combo) -> str:
    """A combination in words, such as "a pair of 9s"."""
    if combo.kind == "single":
        return f"a single {name(combo.top)}"
    if combo.kind == "straight":
        return f"a straight of {combo.ranks} up to {name(combo.top)}"
    if combo.kind == "pairs":
        return f"{combo.ranks} pairs in a row up to {name(combo.top)}"
    return f"a {combo.kind} of {RANKS[combo.top >> 2]}s"
