"""Referees and narrates a stored replay."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from botclients.game import InvalidOption, ReplayFault, Step
from botclients.tienlen.actions import cards_of
from botclients.tienlen.events import known_result
from botclients.tienlen.options import house_rules
from botclients.tienlen.referee import Referee
from botclients.tienlen.view import Result, plain
from botclients.tienlen.words import consequences, explain, faces, line_words, move_words, result_words

GAME_ID = "tien-len"


class _Entry(msgspec.Struct, gc=False):
    seat: int
    action: Any


class Replay(msgspec.Struct, rename="camel"):
    seed: Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**32)]
    options: dict[str, Any]
    seats: Annotated[list[Any], msgspec.Meta(min_length=2, max_length=4)]
    actions: list[_Entry]
    result: Result
    carry: dict[str, Any] | None = None
    game_id: str = GAME_ID


class UnreadableReplay(Exception):
    """No hand can be dealt from the value."""


def open_replay(stored: object) -> tuple[Replay, Referee]:
    """The replay, and a referee at its deal."""
    try:
        replay = msgspec.convert(stored, Replay)
        rules = house_rules(replay.options)
    except (msgspec.ValidationError, InvalidOption, UnicodeError) as error:
        raise UnreadableReplay(f"not a valid replay: {error!s:.200}") from error
    if replay.game_id != GAME_ID:
        raise UnreadableReplay(f"a replay of {replay.game_id!r:.60}, not of {GAME_ID}")
    return replay, Referee.deal(len(replay.seats), replay.seed, rules, replay.carry)


def audit(stored: object) -> ReplayFault | None:
    try:
        replay, referee = open_replay(stored)
    except UnreadableReplay as error:
        return ReplayFault(str(error))
    for index, entry in enumerate(replay.actions):
        verdict = referee.judge(entry.seat, entry.action)
        if isinstance(verdict, str):
            return ReplayFault(f"action {index}: {_refused(referee, entry, verdict)} ({verdict})", index)
        referee.advance(entry.seat, verdict)
    fault = _result_fault(referee, replay.result)
    return ReplayFault(fault) if fault else None


def narrate(stored: Mapping[str, Any]) -> list[Step]:
    """Step 0 is the deal, and step n the state after n moves."""
    try:
        replay, referee = open_replay(stored)
    except UnreadableReplay as error:
        return [Step("the deal", None, (), (), str(error))]

    def step(words: str, entry: _Entry | None = None, fault: str | None = None) -> Step:
        seat = entry.seat if entry and entry.seat in range(len(replay.seats)) else None
        played = faces(cards_of(entry.action) or ()) if entry else []
        return Step(words, seat, played, [faces(hand) for hand in referee.hands], fault)

    steps = [step(f"the deal from seed {replay.seed}; seat {referee.turn} leads")]
    for entry in replay.actions:
        words = move_words(entry.seat, entry.action, referee.state.table)
        verdict = referee.judge(entry.seat, entry.action)
        if isinstance(verdict, str):
            return [*steps, step(words, entry, _refused(referee, entry, verdict))]
        steps.append(step("; ".join([words, *consequences(referee.advance(entry.seat, verdict))]), entry))
    words = result_words(referee.result) if referee.result else "no result"
    return [*steps, step(words, fault=_result_fault(referee, replay.result))]


def _refused(referee: Referee, entry: _Entry, code: str) -> str:
    return explain(replace(referee.state, seat=entry.seat), entry.action, code)


def _result_fault(referee: Referee, stored: Result) -> str | None:
    right, stored = referee.result, known_result(stored)
    if right is None:
        return f"the hand is not over after its {referee.moves} actions: seat {referee.turn} is on turn"
    for index, (ours, theirs) in enumerate(zip_longest(right.lines, stored.lines)):
        if ours != theirs:
            return f"line {index} of the points says {line_words(theirs)}; the rules give {line_words(ours)}"
    for field in ("ranking", "points", "instant", "cong"):
        expected, seen = getattr(right, field), getattr(stored, field)
        if expected != seen:
            return f"the result has {field} {plain(seen)!s:.100}; the rules give {plain(expected)}"
    return None
