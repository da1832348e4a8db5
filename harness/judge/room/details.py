"""The fields of a Room that no order of events changes: its code, its people, and the scores of each hand."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from botclients.rooms import Room
from harness.judge.room.blame import Problem, Subject
from harness.judge.room.log import Person
from harness.judge.room.state import PLAYING

CODE_DIGITS = 6
KEPT_HANDS = 8


class Series(Struct, gc=False):
    """By the number of finished hands, and then by room seat. A seat that a smaller room hides is kept."""

    scores: dict[int, dict[int, int]] = {}
    points: dict[int, dict[int, int]] = {}  # what that hand gave


def judge_code(room: Room) -> Iterator[Problem]:
    if not (len(room.code) == CODE_DIGITS and room.code.isascii() and room.code.isdigit()):
        yield Problem(Subject.ROOM, f"a room's code is not {CODE_DIGITS} digits", None, room.code)


def judge_options(room: Room, unknown: set[str]) -> Iterator[Problem]:
    if kept := sorted(unknown & room.options.keys()):
        yield Problem(
            Subject.ROOM, "a room keeps a house rule that its game does not have", [], kept, None, True
        )


def judge_people(room: Room, people: dict[str, Person]) -> Iterator[Problem]:
    """What is not known of a profile is learnt from its first seat."""
    for number, seat in enumerate(room.seat_list):
        due: tuple[object, ...] = (number, None, None)
        if seat.profile_id is not None:
            person = people.setdefault(seat.profile_id, Person())
            person.name, person.avatar = person.name or seat.name, person.avatar or seat.avatar
            due = (number, person.name or "a name", person.avatar or "an avatar")
        if (seen := (seat.seat, seat.name, seat.avatar)) != due:
            yield Problem(Subject.ROOM, f"a seat's number, name and avatar are {seen}, not {due}", due, seen)


def judge_scores(room: Room, series: Series, locked: bool) -> Iterator[Problem]:
    """`locked` says that the server read the room under its lock, and so not while a hand was ending."""
    if len(room.scores) != room.seats:
        words = f"a room of {room.seats} seats has {len(room.scores)} scores"
        yield Problem(Subject.SCORES, words, room.seats, room.scores)
    elif locked or room.status != PLAYING:
        hands = room.hand - (room.status == PLAYING)
        known = series.scores.setdefault(hands, {})
        due = [known.setdefault(seat, score if hands else 0) for seat, score in enumerate(room.scores)]
        if due != room.scores:
            words = f"after {hands} hands the room's scores are {room.scores}, not {due}"
            yield Problem(Subject.SCORES, words, due, room.scores)
        yield from _judge_sum(series, hands)
        series.scores.pop(hands - KEPT_HANDS, None)


def judge_points(series: Series, hand: int, seats: Sequence[int], points: Sequence[int]) -> Iterator[Problem]:
    series.points.setdefault(hand, dict(zip(seats, points, strict=False)))
    return _judge_sum(series, hand)


def _judge_sum(series: Series, hand: int) -> Iterator[Problem]:
    if (points := series.points.get(hand)) is not None:
        before, after = series.scores.get(hand - 1, {}), series.scores.get(hand, {})
        due = {seat: score + points.get(seat, 0) for seat, score in before.items()}
        seen = {seat: after.setdefault(seat, score) for seat, score in due.items()}
        if seen != due:
            words = f"after hand {hand} the room's scores by seat are {seen}, not {due}"
            yield Problem(Subject.SCORES, words, list(due.values()), list(seen.values()))
        series.scores.setdefault(hand, after)
