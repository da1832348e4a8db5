"""The plain ways in which a value can be read as numbers, or as a list of cards."""

import base64
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from botclients.hidden import SEEDS
from botclients.shapes import Plain
from botclients.tienlen.cards import DECK, HAND_SIZE, RANKS, SUITS, is_card

_RANK_BY_NAME = {name: rank for rank, name in enumerate(RANKS)} | {"T": RANKS.index("10")}
_SUIT_BY_NAME = {name: suit for names in (SUITS, "SCDH") for suit, name in enumerate(names)}
_RANK, _SUIT = "(10|[2-9TJQKA])", f"([{SUITS}SCDH])"
_BETWEEN = "(?: OF |[ :_-])?"
_RANK_THEN_SUIT = re.compile(_RANK + _BETWEEN + _SUIT)
_SUIT_THEN_RANK = re.compile(_SUIT + _BETWEEN + _RANK)
_WORD = re.compile("(?:SPADE|CLUB|DIAMOND|HEART)S?|JACK|QUEEN|KING|ACE")
_DIGITS = re.compile(r"\d{1,20}")
_HEX = re.compile(r"(?<![0-9a-zA-Z])(?:0[xX])?([0-9a-fA-F]{5,})(?![0-9a-zA-Z])")
_BASE_36 = re.compile(r"[0-9a-zA-Z]{4,6}")
_BASE_64 = re.compile(r"[0-9a-zA-Z+/_-]{4,}={0,2}")
_SEED_DIGITS = 8  # in hexadecimal
_MASK_DIGITS = 16
_FEWEST_CARDS = 2


def numbers_in(value: Plain) -> dict[str, int]:
    """By the name of the reading."""
    if isinstance(value, bool):
        return {}
    if isinstance(value, float) and not value.is_integer():
        return {"a fraction": round(value % 1 * SEEDS)}
    found = _numbers_in_text(value) if isinstance(value, str) else {"a number": int(value)}
    if (mask := found.get("a number", 0)) > 0:
        found["a bit"] = mask.bit_length() - 1
    return found


def _numbers_in_text(text: str) -> dict[str, int]:
    found = {}
    if runs := _DIGITS.findall(text):
        found["a number"] = int(max(runs, key=len))
        if len(runs) > 1:
            found["its last number"] = int(runs[-1])
    if cards := _named_cards(text):
        found["a card's name"] = cards[0]
    if hexadecimal := _HEX.search(text):
        found["hexadecimal"] = int(hexadecimal[1][:_SEED_DIGITS], 16)
    if _BASE_36.fullmatch(text):
        found["base 36"] = int(text, 36)
    if data := _from_base_64(text):
        found["base 64"] = int(data) if data.isdigit() else int.from_bytes(data[:4], "little")
        found["base 64, high byte first"] = int.from_bytes(data[:4], "big")
    return found


def _from_base_64(text: str) -> bytes:
    if _BASE_64.fullmatch(text) and not text.isdigit():
        with suppress(ValueError):
            return base64.urlsafe_b64decode(text + "==")
    return b""


def _named_cards(text: str) -> list[int]:
    text = _WORD.sub(lambda word: word[0][0], text.upper())
    rank_first = _RANK_THEN_SUIT.findall(text)
    suit_first = [(rank, suit) for suit, rank in _SUIT_THEN_RANK.findall(text)]
    # In a list of names each suit stands between two ranks, so the wrong order finds one card fewer.
    names = max(rank_first, suit_first, key=len)
    return [_RANK_BY_NAME[rank] * 4 + _SUIT_BY_NAME[suit] for rank, suit in names]


def card_lists(value: Plain | list[Any]) -> Iterator[tuple[str, list[int]]]:
    """Each list of different cards that the value may stand for, with the name of the reading."""
    for reading, numbers in _number_lists(value):
        if len(numbers) < _FEWEST_CARDS or len(set(numbers)) < len(numbers):
            continue
        variants = {reading: numbers}
        if reading == "numbers":
            variants["numbers from 1"] = [it - 1 for it in numbers]
            if all(map(is_card, numbers)):
                variants["numbers by suit"] = [it % len(RANKS) * 4 + it // len(RANKS) for it in numbers]
        for name, cards in variants.items():
            if all(map(is_card, cards)):
                yield name, cards
                if len(cards) > HAND_SIZE:
                    yield from _hands_within(name, cards)


def _hands_within(reading: str, cards: list[int]) -> Iterator[tuple[str, list[int]]]:
    """A long list may be a deck that is yet to be cut, or sorted hands one after another."""
    for start in range(0, len(cards), HAND_SIZE):
        yield f"{reading}, by thirteens", cards[start : start + HAND_SIZE]
    starts = [0, *(n for n in range(1, len(cards)) if cards[n] < cards[n - 1]), len(cards)]
    if 2 < len(starts) <= 5:
        for start, end in pairwise(starts):
            yield f"{reading}, in ascending runs", cards[start:end]


def _number_lists(value: Plain | list[Any]) -> Iterator[tuple[str, list[int]]]:
    if isinstance(value, list | str) and len(value) == len(DECK):
        yield from _marked(value)
    text = ",".join(map(str, value)) if isinstance(value, list) else value
    if not isinstance(text, str):
        yield "a bit mask", _bits(int(text))
        return
    numbers = [int(digits) for digits in _DIGITS.findall(text)]
    yield "numbers", numbers
    yield "names", _named_cards(text)
    if ":" in text:
        pairs = zip(numbers[::2], numbers[1::2], strict=False)
        yield "ranks and suits", [rank * 4 + suit for rank, suit in pairs]
    if text.isdecimal():
        yield "a bit mask", _bits(int(text))
        yield "pairs of digits", [int(text[at : at + 2]) for at in range(0, len(text), 2)]
    if set(text.removeprefix("0b")) == {"0", "1"}:
        yield "a binary mask", _bits(int(text, 2))
    elif hexadecimal := _HEX.fullmatch(text):
        if len(digits := hexadecimal[1]) <= _MASK_DIGITS:
            yield "a hexadecimal mask", _bits(int(digits, 16))
        if len(digits) % 2 == 0:
            yield "hexadecimal bytes", list(bytes.fromhex(digits))
    if data := _from_base_64(text):
        yield "bytes in base 64", list(data)
        yield "numbers in base 64", [int(digits) for digits in _DIGITS.findall(data.decode("latin-1"))]


def _marked(marks: Sequence[object]) -> Iterator[tuple[str, list[int]]]:
    """One entry for each card of the deck: a flag, or the seat that holds it."""
    if len(kinds := dict.fromkeys(marks)) <= 5:
        for kind in kinds:
            if len(cards := [card for card in DECK if marks[card] == kind]) <= HAND_SIZE:
                yield "a mark for each card", cards


def _bits(mask: int) -> list[int]:
    # A smaller number is far more often a count or a time than a mask.
    return [card for card in DECK if mask >> card & 1] if 2**16 <= mask < 2 ** len(DECK) else []
