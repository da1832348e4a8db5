"""Finds what each message adds to the contract, counts it as drift, and passes it to the search for secrets.

What is secret depends on the moves that the server had made. A view says so itself. Any other message may be
ahead of the views that we have read, so it waits for a later view, whose played cards are taken as known.
"""

from functools import lru_cache

import msgspec
from msgspec import Raw, Struct

from botclients.games import game_named
from botclients.hidden import Hidden
from botclients.rooms import shapes
from botclients.rooms.pushes import WholeViewPush
from botclients.shapes import Added, Reader, Shape, Unknown
from harness.base.meter import Family
from harness.judge.checks import own_search, rooms, secrecy, views
from harness.judge.checks.secrecy import HIDDEN_CARDS, Sighting
from harness.judge.judge import Judge, on
from harness.judge.observations import CallAnswered, Carrier, Received, RoomPushed, ViewPushed
from harness.judge.state import Hand

# These are imported so that their functions come first, since ours need the hand and its cards.
_EARLIER = (rooms, views)
# An answer can overtake the views of a few moves. A push can only come just before the next view.
MOVES_AHEAD = 4
MOST_WAITING = 100
_ANSWER = "answer"
_EVENTS = "events"
_encode = msgspec.json.Encoder().encode


class Waiting(Struct, array_like=True):
    profile: str
    connection: int | None
    values: list[Added]
    hand: int
    moves: int  # the least that a view must show
    before_the_deal: bool


class AdditionNotes(Struct):
    waiting: list[Waiting] = []
    busy: bool = False  # a message waits for a view, or for the cards to be known


@lru_cache(maxsize=256)
def _reader(game_id: str, carrier: str, name: str) -> Reader:
    game = game_named(game_id).shapes
    shape: Shape
    match carrier:
        case Carrier.PUSH:
            shape = shapes.push_shapes(game).get(name, Unknown(f"push {name}"))
        case Carrier.RESULT:
            shape = shapes.result_shapes(game).get(name, Unknown(f"result of {name}"))
        case Carrier.REFUSAL:
            shape = shapes.REFUSAL
        case _ if carrier == _EVENTS:
            shape = game.events
        case _:
            shape = shapes.answer_shapes(game).get(name)
    return Reader(shape)


def _added_to(judge: Judge, carrier: str, name: str, raw: Raw) -> list[Added]:
    if not judge.setup.live_checks:
        return []
    found = _reader(judge.setup.game, carrier, name).additions(raw, judge.state.room_id)
    if found is None:
        return []
    for label in found.names:
        judge.counts.meter.count(Family.DRIFT, label)
    message = f"the refusal of {name}" if carrier == Carrier.REFUSAL else name
    return [Added(message + it.place, it.value, it.about) for it in found.values]


@on(RoomPushed)
def _room_pushed(judge: Judge, it: RoomPushed) -> None:
    if values := _added_to(judge, Carrier.PUSH, "Room", it.raw):
        _wait(judge, judge.state.clients[it.connection].profile, it.connection, values)


@on(Received)
def _received(judge: Judge, it: Received) -> None:
    if values := _added_to(judge, it.carrier, it.name, it.raw):
        _wait(judge, it.profile, it.connection, values)


@on(CallAnswered)
def _answered(judge: Judge, it: CallAnswered) -> None:
    if it.call.connection is None and (values := _added_to(judge, _ANSWER, it.call.name, it.body)):
        _wait(judge, it.call.profile, None, values)


def _wait(
    judge: Judge, profile: str, connection: int | None, values: list[Added], over: bool = False
) -> None:
    """Once a hand is over it has no secrets, so what comes then is held against the next."""
    state, notes = judge.state, judge.notes(AdditionNotes)
    if state.room_id is None or judge.game.hidden is None:
        return
    client, hand = state.clients.get(connection or 0), state.hand
    ahead = 1 if client is not None and client.prompt_since is not None else MOVES_AHEAD
    if over or hand is None or hand.over or hand.closed:
        waiting = Waiting(profile, connection, values, state.latest + 1, ahead - 1, before_the_deal=True)
    else:
        waiting = Waiting(profile, connection, values, hand.number, hand.moves + ahead, before_the_deal=False)
    if waiting not in notes.waiting:
        notes.waiting, notes.busy = [*notes.waiting[-MOST_WAITING:], waiting], True


def _events_add_nothing(judge: Judge) -> bool:
    try:
        return _reader(judge.setup.game, _EVENTS, "View").additions(_encode(judge.push.events)) is None
    except RecursionError:
        return False


@on(ViewPushed)
def _view_pushed(judge: Judge, it: ViewPushed) -> bool:
    if not judge.setup.live_checks:
        return False
    if (hidden := judge.game.hidden) is not None:
        judge.checked[HIDDEN_CARDS] += 1
    elif judge.game.has_secrets:
        own_search.search(judge, it)
    # Where decoding ignored nothing, only the events can add anything.
    plain = type(judge.push) is WholeViewPush and _events_add_nothing(judge)
    values = [] if plain else _added_to(judge, Carrier.PUSH, "View", it.raw)
    notes = judge.notes(AdditionNotes)
    if hidden is not None and (values or notes.busy):
        _pass_on(judge, hidden, notes, it, values)
        return False
    return plain and hidden is not None


def _pass_on(judge: Judge, hidden: Hidden, notes: AdditionNotes, it: ViewPushed, values: list[Added]) -> None:
    """Gives the search what this view adds, and the messages that waited for it."""
    push = judge.push
    client, hand, view = judge.state.clients[it.connection], judge.state.hands.get(it.hand), push.view
    if client.rejections or view.over:
        if values and it.hand == judge.state.latest:
            _wait(judge, client.profile, client.number, values, view.over)
    elif hand is not None and not hand.audited:
        moment = hidden.moment(view, push.events)
        waiting, notes.waiting = notes.waiting, []
        for message in waiting:
            if (message.hand, message.moves) > (hand.number, view.moves):
                notes.waiting.append(message)
            elif message.hand == hand.number:
                sighting = Sighting(message.connection, _seat(hand, message.profile), moment, message.values)
                secrecy.take(judge, hand, sighting, message.before_the_deal)
        if values:
            seat = _seat(hand, client.profile) if view.seat is None else view.seat
            secrecy.take(judge, hand, Sighting(client.number, seat, moment, values))
        notes.busy = secrecy.search(judge, hand) or bool(notes.waiting)


def _seat(hand: Hand, profile: str) -> int | None:
    return hand.profiles.index(profile) if profile in hand.profiles else None
