"""The actions and views of a story, read from the latest stretch of a table's history."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from botclients.signalr.records import DECODE_ERRORS
from harness.formats import story
from harness.formats.story import AnyEvent, Outcome
from harness.judge import observations as seen
from harness.judge.observations import Carrier

TOLD_ACTIONS = 40
TOLD_VIEWS = 32
MOVES_AFTER = 2
AT_ONCE_S = 0.05
LONGEST_WORDS = 300
LARGEST_VALUE_BYTES = 2000

_ENDS_OF_AN_ACTION = (seen.ActionAnswered, seen.ActionUnanswered, seen.ConnectionFailed)


class EarlierMove(NamedTuple):
    at: float  # when it was first shown
    play: Sequence[seen.Observation]  # until a little after that


def find_move(history: Sequence[seen.Observation], hand: int, move: int) -> EarlierMove | None:
    """A move that no connection watched is placed at the first view of the next move that one did.

    None if the history does not reach back to the move, or if no view showed that the hand came so far.
    """
    views = [
        (moves, place)
        for place, it in enumerate(history)
        if isinstance(it, seen.ViewPushed) and it.hand == hand and (moves := _view_of(it.raw)[2]) is not None
    ]
    if not (views and min(views)[0] <= move <= max(views)[0]):
        return None
    # The lowest number decides and not the earliest view, since a wrong view may have any number.
    shown = min(it for it in views if it[0] >= move)[1]
    later = (place for moves, place in views if place > shown and moves > move + MOVES_AFTER)
    end = next(later, max(place for _, place in views) + 1)
    # Views go out before the answer, so the last action that is told may get its outcome only after the end.
    outcomes = [it for it in history[end:] if isinstance(it, _ENDS_OF_AN_ACTION)]
    return EarlierMove(history[shown].at, [*history[:end], *outcomes])


def bounded(value: object, largest_bytes: int = LARGEST_VALUE_BYTES) -> Any:
    """As plain JSON or, if that is too large or cannot be had, as the start of its text."""
    try:
        text = msgspec.json.encode(value, enc_hook=repr)
    except (TypeError, ValueError, RecursionError):  # a user's check may show any value
        return ascii(value)[:largest_bytes]
    if len(text) <= largest_bytes:
        with suppress(*DECODE_ERRORS):
            return msgspec.json.decode(text)
    return text[:largest_bytes].decode(errors="replace")


@lru_cache(32)
def told_options(as_json: bytes) -> dict[str, Any]:
    """Rooms with the same house rules share one copy of them."""
    options = bounded(msgspec.Raw(as_json))
    return options if isinstance(options, dict) else {}


def play_events(
    play: Iterable[seen.Observation], people: Mapping[int, int], room_id: str | None, walk: bool
) -> list[AnyEvent]:
    """`people` gives the person of each connection."""
    actions: list[story.Acted] = []
    pushes: list[story.ViewShown | story.Pushed] = []
    awaited: dict[int, story.Acted] = {}
    last_views: dict[int, tuple[story.ViewShown, Any]] = {}
    for it in play:
        connection: int = getattr(it, "connection", None) or 0
        if connection not in people:
            continue
        at: dict[str, Any] = {"at_s": it.at, "who": people[connection]}
        at["connection"] = connection
        match it:
            case seen.ActionSent():
                sent = story.Acted(**at, hand=it.hand, action=bounded(it.action, 200), provoked=it.provoked)
                actions.append(sent)
                awaited[connection] = sent
            case seen.ActionAnswered() | seen.ActionUnanswered() | seen.ConnectionFailed():
                if (action := awaited.get(connection)) is not None:
                    _settle(action, it)
            case seen.ViewPushed() | seen.Received(carrier=Carrier.PUSH, name="View"):
                room, view, move = _view_of(it.raw)
                if isinstance(it, seen.ViewPushed) or room == room_id:
                    pushes.append(shown := story.ViewShown(**at, hand=getattr(it, "hand", 0), move=move))
                    last_views[connection] = shown, view
            case seen.ReactionPushed():
                pushes.append(story.Pushed(**at, name="Reaction", words=it.name[:LONGEST_WORDS]))
            case seen.ClosedPushed():
                pushes.append(story.Pushed(**at, name="Closed", words=it.reason[:LONGEST_WORDS]))
            case seen.Received(carrier=Carrier.PUSH) if it.name != "Room":
                words = bytes(it.raw)[:LONGEST_WORDS].decode(errors="replace")
                if not walk or (room_id or "") in words:
                    pushes.append(story.Pushed(**at, name=it.name, words=words))
    for shown, view in last_views.values():
        shown.view = bounded(view)
    return [*actions[-TOLD_ACTIONS:], *pushes[-TOLD_VIEWS:]]


def settle_open_actions(events: Iterable[AnyEvent], later: Iterable[seen.Observation]) -> None:
    awaited = {
        it.connection: it for it in events if isinstance(it, story.Acted) and it.outcome is Outcome.OPEN
    }
    for it in later:
        if (
            isinstance(it, _ENDS_OF_AN_ACTION)
            and it.connection in awaited
            and it.at >= awaited[it.connection].at_s
        ):
            _settle(awaited[it.connection], it)


def _settle(action: story.Acted, it: seen.Observation) -> None:
    """An action that throws is first said to be unanswered, and its failure follows at once."""
    if action.outcome is Outcome.OPEN:
        action.took_s = round(it.at - action.at_s, 6)
    elif action.outcome is Outcome.DROPPED and isinstance(it, seen.ConnectionFailed):
        if it.failure.connecting or it.at - action.at_s - (action.took_s or 0) > AT_ONCE_S:
            return
        action.took_s = round(it.at - action.at_s, 6)
    else:
        return
    match it:
        case seen.ActionAnswered(code=None):
            action.outcome = Outcome.ANSWERED
        case seen.ActionAnswered(code=str(code)):
            action.outcome, action.code = Outcome.REFUSED, code[:LONGEST_WORDS]
        case seen.ConnectionFailed() if not it.failure.connecting:
            action.outcome, action.words = Outcome.FAILED, it.failure.words[:LONGEST_WORDS]
        case _:
            action.outcome = Outcome.DROPPED


def _view_of(raw: msgspec.Raw) -> tuple[object, object, int | None]:
    """A push's room, its view, and the moves made by then."""
    with suppress(*DECODE_ERRORS):
        match msgspec.json.decode(raw):
            case [room, view, *_]:
                moves = view.get("moves") if isinstance(view, dict) else None
                return room, view, moves if type(moves) is int else None
    return None, None, None
