"""What can be judged of a walker's views and replays without following the hand.

Walkers are in roles and rooms that tables never are, such as a watcher who had a seat, or a changed timer.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from msgspec import Struct

from botclients.game import Game, Mismatch, options_of
from botclients.rooms import Room, ViewPush
from botclients.rooms.models import ReplaySeat
from harness.judge.room.blame import Problem, Subject
from harness.judge.room.log import Person
from harness.judge.tolerances import least_turn_ms


class HandShown(Struct, gc=False):
    """What the last Room on a connection said of the hand."""

    number: int
    seats: list[int]
    players: list[bool]  # by game seat: whether no server bot plays it
    turn_ms: int


def hand_shown(room: Room) -> HandShown:
    people = [it.seat for it in room.seat_list if it.bot is None]
    return HandShown(
        room.hand, room.hand_seats, [it in people for it in room.hand_seats], 1000 * room.turn_seconds
    )


def judge_view(game: Game, view: Any) -> Iterator[Problem]:
    options = options_of(view)
    if options is not None and (found := game.follow(options, None).observe(view, ())):
        subject = Subject.HIDDEN if found.kind is Mismatch.LEAK else Subject.REFEREE
        yield Problem(subject, found.message, found.expected, found.seen, None, subject is Subject.REFEREE)


def judge_new_turn(hand: HandShown, push: ViewPush) -> Iterator[Problem]:
    """A takeover can end unannounced, so only a player's turn is judged."""
    turn, given = push.view.turn, push.turn_ms
    if push.view.over or not 0 <= turn < len(hand.players) or not hand.players[turn]:
        return
    due = hand.turn_ms or None
    if not (given is None if due is None else given is not None and least_turn_ms(due) <= given <= due):
        words = f"a new turn of a player has a turnMs of {given}, where {due} was due"
        yield Problem(Subject.TURN_TIMER, words, due, given)


def judge_replay(game: Game, stored: Mapping[str, Any], people: Mapping[str, Person]) -> Iterator[Problem]:
    """`people` holds those whose names the replay must give."""
    if fault := game.audit(stored):
        yield Problem(Subject.REPLAY, f"the replay is wrong: {fault.reason}", of_rules=True)
    for seat in msgspec.convert(stored["seats"], list[ReplaySeat]):
        person = people.get(seat.profile_id or "", Person())
        due, seen = (person.name or seat.name, person.avatar or seat.avatar), (seat.name, seat.avatar)
        if seen != due:
            yield Problem(
                Subject.REPLAY, f"a replay's seat has the name and avatar {seen}, not {due}", due, seen
            )
