"""Nobody is sent what they may not know: a table's search of the values that lie outside the contract.

A value is held against what was hidden from its receiver at the time. A whole hand, several cards or the seed
break the check here. Anything less goes on as a glimpse, to the test across the run's hands in `judge/run/`.
"""

from msgspec import Struct

from botclients.hidden import BEYOND_CHANCE, Hidden, Match, Moment, Owned
from botclients.shapes import Added
from harness.formats.deals import Glimpse, Stage
from harness.judge.check import Check, has_secrets
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import HandAudited, HandEnded
from harness.judge.state import Hand

HIDDEN_CARDS = Check(
    "hidden-cards",
    "No seat or watcher is sent another's cards or the seed",
    always_promised=True,
    applies_to=has_secrets,
)

FIRST_LATE_MOVE = 12
MOST_GLIMPSES = 400  # of a hand
MOST_UNSEARCHED = 400  # messages of a hand
MOST_STREAKS = 1000


class Sighting(Struct, array_like=True):
    """What one message added to the contract, and who was sent it."""

    connection: int | None
    seat: int | None
    moment: Moment
    values: list[Added]


class HandNotes(Struct):
    unsearched: list[Sighting] = []  # until the cards are known
    last: dict[str, Added] = {}  # by seat and place, since a value that stays the same is searched once
    counted: dict[str, dict[str, set[int]]] = {}  # the secrets that were matched, by place and reading
    glimpses: dict[str, Glimpse] = {}


class Streak(Struct, array_like=True):
    """How one reading of one place has fared at this table."""

    misses: int = 0
    chance: float = 1.0  # of all the matches since the last miss


class SecrecyNotes(Struct):
    hands: dict[int, HandNotes] = {}
    streaks: dict[str, Streak] = {}


def take(judge: Judge, hand: Hand, sighting: Sighting, before_the_deal: bool = False) -> None:
    hands = judge.notes(SecrecyNotes).hands
    if hand.number not in hands:
        for forgotten in hands.keys() - judge.state.hands.keys():
            del hands[forgotten]
    notes = hands.setdefault(hand.number, HandNotes())
    _keep_glimpses(notes, hand, sighting, before_the_deal)
    changed = []
    for added in sighting.values:
        key = f"{sighting.seat} {added.place}"
        if notes.last.get(key) != added:
            changed.append(added)
            if key in notes.last or len(notes.last) < MOST_GLIMPSES:
                notes.last[key] = added
    if changed and len(notes.unsearched) < MOST_UNSEARCHED and HIDDEN_CARDS.name not in hand.broken:
        notes.unsearched.append(Sighting(sighting.connection, sighting.seat, sighting.moment, changed))


def _keep_glimpses(notes: HandNotes, hand: Hand, sighting: Sighting, before_the_deal: bool) -> None:
    seat, moves = sighting.seat, sighting.moment.moves
    stage = Stage.DEAL if moves == 0 else Stage.EARLY if moves < FIRST_LATE_MOVE else Stage.LATE
    stage = Stage.BEFORE if before_the_deal else stage
    named = [(added, _seat_of(hand, added.about)) for added in sighting.values]
    # Where a place has a value for each seat, that of the receiver's own seat would show nothing.
    for added, about in sorted(named, key=lambda it: seat is not None and it[1] == seat):
        key = f"{seat} {stage} {added.place}"
        is_new = key not in notes.glimpses and len(notes.glimpses) < MOST_GLIMPSES
        if is_new and not isinstance(added.value, list):
            notes.glimpses[key] = Glimpse(added.place, stage, seat, added.value, about, sighting.moment)


def _seat_of(hand: Hand, about: int | str | None) -> int | None:
    if about is None:
        return None
    seats = enumerate(hand.profiles)
    return next((seat for seat, profile in seats if about in (seat, str(seat), profile)), None)


def search(judge: Judge, hand: Hand, at_the_end: bool = False) -> bool:
    """Returns whether it must be called again, since a server bot's cards are not known before the end."""
    notes, follower = judge.notes(SecrecyNotes).hands.get(hand.number), judge.followers.get(hand.number)
    if notes is None or follower is None or not notes.unsearched or (hidden := judge.game.hidden) is None:
        return False
    owned = follower.owned()
    if not at_the_end and not hidden.is_all_known(owned, notes.unsearched[0].moment):
        return True
    sightings, notes.unsearched = notes.unsearched, []
    for sighting in sightings:
        if (violation := _leak_in(judge, hidden, hand, notes, sighting, owned)) is not None:
            judge.report_once(hand, violation)
            break
    return False


def _leak_in(
    judge: Judge, hidden: Hidden, hand: Hand, notes: HandNotes, it: Sighting, owned: Owned
) -> Violation | None:
    streaks = judge.notes(SecrecyNotes).streaks
    for added in it.values:
        counted = notes.counted.get(added.place, {})
        for match in hidden.matches(added, it.seat, it.moment, owned, counted):
            key = f"{added.place} {match.reading}"
            streak = streaks.setdefault(key, Streak()) if len(streaks) < MOST_STREAKS else streaks.get(key)
            if _is_beyond_chance(streak or Streak(MOST_STREAKS), match):
                whom = "someone with no seat" if it.seat is None else f"seat {it.seat}"
                problem = f"{whom} was sent {match.words} in {added.place!r:.120}"
                where = (it.connection, hand.number, it.moment.moves)
                return Violation(HIDDEN_CARDS, problem, None, added.value, *where)
            if match.chance is not None:
                counted.setdefault(match.reading, set()).update(match.secrets)
                notes.counted[added.place] = counted
    return None


def _is_beyond_chance(streak: Streak, match: Match) -> bool:
    """The streak after n misses gets 2/((n+1)(n+2)) of the rate, so all of them together get it twice."""
    if match.chance is None:
        streak.misses, streak.chance = streak.misses + 1, 1.0
        return False
    streak.chance *= match.chance
    return streak.chance * (streak.misses + 1) * (streak.misses + 2) / 2 <= BEYOND_CHANCE


def glimpses_of(judge: Judge, hand: Hand) -> list[Glimpse]:
    notes = judge.notes(SecrecyNotes).hands.get(hand.number)
    return [] if notes is None else list(notes.glimpses.values())


@on(HandEnded)
def _hand_ended(judge: Judge, it: HandEnded) -> None:
    if (hand := judge.state.hands.get(it.hand)) is not None:
        search(judge, hand, at_the_end=True)


@on(HandAudited)
def _forget(judge: Judge, it: HandAudited) -> None:
    judge.notes(SecrecyNotes).hands.pop(it.hand, None)
