"""Searches the fields that a server added to a message for hidden cards and for the seed.

Known fields are left to the follower. A short list of small numbers can match a hand by chance, so a list
counts as cards only when chance is no explanation.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby, islice
from typing import Any

import msgspec

from botclients.game import Finding, Mismatch
from botclients.tienlen.cards import DECK, HAND_SIZE, RANKS, SUITS, is_card, name, names
from botclients.tienlen.combos import Combo
from botclients.tienlen.deal import deal_hands
from botclients.tienlen.events import EVENT_SHAPES
from botclients.tienlen.holdings import Owned
from botclients.tienlen.options import DEFAULTS
from botclients.tienlen.view import Chop, InstantWin, Line, Result, View
from botclients.tienlen.words import who

_MOST_VALUES = 20_000
_MOST_SEEDS = 200
_CONVINCING = 6  # cards of one hand; three at random would match once in thirty lists
_CONVINCING_IF_NAMED = 3
_CONVINCING_UNSEEN = 9  # when the hand itself is not known

_SEED_KEY = re.compile(r"(?:deal|deck|game|hand|next|random|rng|shuffle)?[_-]?seed", re.IGNORECASE)
_CARDS_KEY = re.compile(r"hand|card|deck|peek", re.IGNORECASE)
_NUMBER_LIST = re.compile(r"(?<![\w.])\d{1,2}(?:(?:[,;|] ?|[ -])\d{1,2}\b){2,}")
_CARD_NAME = re.compile(f"(?:{'|'.join(RANKS)})[{SUITS}]")
_CARD_BY_NAME = {name(card): card for card in DECK}
_WHOLE_NUMBER = re.compile(r"(?<![\w.:-])(?:-?\d{1,10}|0[xX][0-9a-fA-F]{1,8})(?![\w.:-])|(?<=:)\d{5,10}\b")

# The known fields of a value, each with its own. None stands for a value with nothing more in it.
_Known = Mapping[str, Any] | None


def _fields(shape: type[msgspec.Struct], **nested: _Known) -> dict[str, Any]:
    return dict.fromkeys(shape.__struct_encode_fields__) | nested


_OPTIONS = dict.fromkeys(DEFAULTS)
_RESULT = _fields(Result, lines=_fields(Line), instant=_fields(InstantWin))
_VIEW = _fields(View, options=_OPTIONS, table=_fields(Combo), chain=_fields(Chop), result=_RESULT) | {
    key: _RESULT[key] for key in ("lines", "instant")
}
_EVENTS = {
    kind: {"type": None}
    | {
        key: {"combo": _fields(Combo), "line": _fields(Line), "result": _RESULT}.get(key)
        for key in shape.__struct_encode_fields__
    }
    for kind, shape in EVENT_SHAPES.items()
}
_ROOM = dict.fromkeys(
    (
        "id",
        "code",
        "hostProfileId",
        "seats",
        "turnSeconds",
        "scores",
        "hand",
        "handSeats",
        "mySeat",
        "watchers",
    )
) | {"options": _OPTIONS, "seatList": dict.fromkeys(("seat", "profileId", "name", "avatar"))}


def find_leak(message: bytes, seat: int | None, owned: Owned) -> Finding | None:
    try:
        parsed = msgspec.json.decode(message)
        view = next(filter(_is_view, parsed if isinstance(parsed, list) else [parsed]), None)
        added = list(islice(_added_to(parsed), _MOST_VALUES))
    except (ValueError, RecursionError):
        return Finding(Mismatch.RULES, f"a message to {who(seat)} is not JSON that can be searched")
    if not added:
        return None
    search = _Search(seat, owned, view)
    for path, value in added:
        if found := search.seed(path, value) or search.cards(path, value):
            return Finding(Mismatch.LEAK, f"{who(seat)} was sent {found} in {path!r:.120}", seen=value)
    return None


def _is_view(value: object) -> bool:
    return isinstance(value, dict) and "counts" in value and "moves" in value


def _added_to(message: object) -> Iterator[tuple[str, Any]]:
    """The paths and values of all that is unknown in a Room, a view or a push's arguments."""
    parts = message if isinstance(message, list) else [message]
    view_push = len(parts) >= 3 and _is_view(parts[1])
    for index, part in enumerate(parts):
        if _is_view(part):
            yield from _added(part, _VIEW, "view")
        elif view_push and index == 2 and isinstance(part, list):
            for event in part:
                kind = str(event.get("type")) if isinstance(event, dict) else ""
                yield from _added(event, _EVENTS.get(kind, {}), "events")
        elif isinstance(part, dict) and "seatList" in part:
            yield from _added(part, _ROOM, "room")
        elif not (view_push and index in (0, 3, 4)):  # the room's id, seq and turnMs
            yield from _values(part, f"argument {index}")


def _added(value: object, known: Mapping[str, Any], path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list):
        for item in value:
            yield from _added(item, known, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key not in known:
                yield from _values(item, f"{path}.{key}")
            elif item and known[key] is not None:
                yield from _added(item, known[key], f"{path}.{key}")


def _values(value: object, path: str) -> Iterator[tuple[str, Any]]:
    """Numbers, strings and flat lists, at any depth."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _values(item, f"{path}.{key}")
    elif isinstance(value, list):
        if not any(isinstance(item, dict | list) for item in value):
            yield path, value
        for item in value:
            yield from _values(item, path)
    elif value is not None and not isinstance(value, bool):
        yield path, value


def _card_lists(value: object) -> list[list[int]]:
    if isinstance(value, list):
        value = ",".join(map(str, value))
    if not isinstance(value, str):
        return []
    lists = [[int(digits) for digits in re.findall(r"\d+", run)] for run in _NUMBER_LIST.findall(value)]
    lists.append([_CARD_BY_NAME[face] for face in _CARD_NAME.findall(value)])
    return [cards for cards in lists if len(set(cards)) == len(cards) > 2 and all(map(is_card, cards))]


def _cards_at(view: Mapping[str, Any], key: str) -> set[int]:
    return set(filter(is_card, view[key])) if isinstance(view.get(key), list) else set()


class _Search:
    """What is secret from one seat at the time of one message."""

    def __init__(self, seat: int | None, owned: Owned, view: Mapping[str, Any] | None) -> None:
        view = view or {}
        self.dealt = dict(enumerate(owned))
        if seat in self.dealt:
            self.dealt[seat] = self.dealt[seat] | _cards_at(view, "hand")
        self.open = _cards_at(view, "played") | (set() if seat is None else self.dealt.get(seat, set()))
        self.hidden = {other: cards - self.open for other, cards in self.dealt.items() if other != seat}
        self.counts = view["counts"] if isinstance(view.get("counts"), list) else []
        self.over = view.get("over") is True
        self.seeds_left = _MOST_SEEDS

    def seed(self, path: str, value: object) -> str | None:
        if value != "" and _SEED_KEY.fullmatch(path.rpartition(".")[2]):
            return "a seed"
        if isinstance(value, list) or sum(map(len, self.dealt.values())) < _CONVINCING_UNSEEN:
            return None
        text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
        for digits in _WHOLE_NUMBER.findall(text)[: self.seeds_left]:
            self.seeds_left -= 1
            hands = deal_hands(len(self.dealt), int(digits, 16 if "x" in digits.lower() else 10))
            if all(cards.issubset(hands[seat]) for seat, cards in self.dealt.items()):
                return "the seed of this deal"
        return None

    def cards(self, path: str, value: object) -> str | None:
        if self.over:
            return None
        for cards in _card_lists(value):
            if found := self._whose(cards, bool(_CARDS_KEY.search(path))):
                return found
        return None

    def _whose(self, cards: list[int], named_as_cards: bool) -> str | None:
        secret = [card for card in cards if card not in self.open]
        in_order = cards in (sorted(cards), sorted(cards, reverse=True))
        if not secret or (in_order and max(cards) - min(cards) < len(cards)):
            return None  # a range of numbers
        if len(cards) == len(DECK):
            return "the whole deck"
        if in_order and len(secret) + len(self.open) == len(DECK):
            return None  # every card not yet seen, which the seat can work out
        could_be_counts = max(cards) <= HAND_SIZE
        enough = _CONVINCING_IF_NAMED if named_as_cards and not could_be_counts else _CONVINCING
        for seat, hidden in self.hidden.items():
            if hidden.issuperset(secret) and len(secret) >= enough:
                return f"seat {seat}'s cards {names(secret)}"
            if hidden == set(secret) and len(secret) > 2 and not could_be_counts:
                return f"seat {seat}'s cards {names(secret)}"
            # In a sorted list, such as of all the cards not yet seen, neighbours share a seat by chance.
            runs = [list(run) for inside, run in groupby(secret, hidden.__contains__) if inside]
            if not in_order and (run := max(runs, key=len, default=[])) and len(run) >= _CONVINCING_UNSEEN:
                return f"seat {seat}'s cards {names(run)}"
        return self._unseen_hand(secret) if secret == cards else None

    def _unseen_hand(self, cards: list[int]) -> str | None:
        """As many cards as a hidden seat holds, none of which is known to be anywhere else."""
        for seat, hidden in self.hidden.items():
            elsewhere = set().union(*(dealt for other, dealt in self.dealt.items() if other != seat))
            fits = self.counts[seat : seat + 1] == [len(cards)] and hidden.issubset(cards)
            if fits and len(cards) >= _CONVINCING_UNSEEN and elsewhere.isdisjoint(cards):
                return f"what can only be a hidden hand, {names(cards)},"
        return None
