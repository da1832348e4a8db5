"""What is particular to Tiến lên in a stored replay: its lines of points, and its cards."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from botclients.game import Event, InvalidOption, Step
from botclients.rules.replay import Replay as Replay
from botclients.rules.replay import UnreadableReplay as UnreadableReplay
from botclients.rules.replay import read_replay
from botclients.tienlen.actions import cards_of
from botclients.tienlen.cards import SEAT_COUNTS
from botclients.tienlen.events import known_result
from botclients.tienlen.options import house_rules
from botclients.tienlen.referee import Referee
from botclients.tienlen.view import Result, View, plain
from botclients.tienlen.words import consequences, faces, line_words, move_words

GAME_ID = "tien-len"


def __getattr__(name: str) -> Any:
    """`audit` and `narrate` were functions here, and are now the game's, whose module imports this one."""
    if name not in ("audit", "narrate"):
        raise AttributeError(name)
    from botclients.tienlen.game import TienLen

    return getattr(TienLen(), name)


def open_replay(stored: object) -> tuple[Replay, Referee]:
    """The replay, and a referee at its deal."""
    replay = read_replay(stored, SEAT_COUNTS, Result)
    try:
        return replay, Referee.deal(len(replay.seats), replay.seed, house_rules(replay.options), replay.carry)
    except InvalidOption as error:
        raise UnreadableReplay(error) from error


def told_move(before: View, seat: int | None, action: object, events: Sequence[Event]) -> str:
    return "; ".join([move_words(seat, action, before.table), *consequences(events)])


def step(hand: Referee, words: str, seat: int | None, action: object, fault: str | None) -> Step:
    return Step(words, seat, faces(cards_of(action) or ()), list(map(faces, hand.hands)), fault)


def result_fault(right: Result, stored: Result) -> str | None:
    stored = known_result(stored)
    for index, (ours, theirs) in enumerate(zip_longest(right.lines, stored.lines)):
        if ours != theirs:
            said, due = line_words(theirs), line_words(ours)
            return f"line {index} of the points says {said}; the rules give {due}"
    for field in ("ranking", "points", "instant", "cong"):
        expected, seen = getattr(right, field), getattr(stored, field)
        if expected != seen:
            return f"the result has {field} {plain(seen)!s:.100}; the rules give {plain(expected)}"
    return None
