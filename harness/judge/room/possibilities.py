"""Carries the search along a growing log, and forgets what it no longer needs.

The search guesses: at what a timer did while nobody listened, say. A guess about a room stays open until the
room has been shown again, after some further events and after every timer that it may have started.
"""

from bisect import bisect_left

from msgspec.structs import replace

from harness.judge.room.delivery import UNDECIDED, Undecided
from harness.judge.room.faults import Fault
from harness.judge.room.log import Heard, Log, Op
from harness.judge.room.one_room import OneRoom
from harness.judge.room.search import DEPLOY, Outcome, Position, Search, event_at
from harness.judge.room.shown import RoomShown
from harness.judge.room.step import Rules
from harness.judge.room.timers import Cause, unasked
from harness.judge.tolerances import FOLLOW_UP_S

GUESS_EVENTS = 60
# A call in doubt that has not shown by then is taken not to have run.
DOUBT_EVENTS = 300


def advance(log: Log, positions: list[Position], rules: Rules, complete: bool) -> Outcome:
    """Moves the last position on. The first is where the search goes back to, so it stands for all others."""
    outcome = Search(log, rules, complete, positions[-1]).run()
    stuck = not outcome.undecided
    one_room = OneRoom(log, rules, complete, positions[0], outcome.furthest)
    # Going back is slow, and no other guess gives what some of the known faults show.
    if stuck and (fault := one_room.unmistakable_fault()) is not None:
        _put_down_to(outcome, fault)
    elif stuck and rules.with_hands and one_room.is_unexplained():
        outcome.exhausted = False
    elif stuck and len(positions) > 1 and not _admits_nobody(log, outcome):
        open_since = _open_since(log, outcome.furthest, _doubtful_s(log, rules, outcome.furthest))
        needed = min(open_since.values(), default=outcome.furthest.next - GUESS_EVENTS)
        back = max((number for number, it in enumerate(positions[:-1]) if it.next <= needed), default=0)
        again = _go_back(log, Search(log, rules, complete, positions[back]), open_since, outcome.furthest)
        if again.furthest.next > outcome.furthest.next:
            del positions[back + 1 :]
            outcome = again
        else:
            outcome.undecided, outcome.exhausted = again.undecided, again.exhausted
    if outcome.exhausted:
        again = Search(log, rules, complete, positions[0]).run_narrowly()
        if again.furthest.next > outcome.furthest.next:
            del positions[1:]
            outcome = again
    if not (outcome.undecided or outcome.exhausted or outcome.fault):
        if outcome.furthest is not one_room.stuck:
            one_room = OneRoom(log, rules, complete, positions[0], outcome.furthest)
        fault = one_room.known_fault()
        if fault is None and _hand_may_be_recorded_early(one_room):
            fault = Fault.SERIES_DRIFT
        _put_down_to(outcome, fault)
        outcome.lacks_lobby_push = not (outcome.undecided or outcome.fault) and one_room.lacks_lobby_push()
    _keep(log, positions, rules, outcome.furthest)
    _forget(log, positions)
    return outcome


def _hand_may_be_recorded_early(it: OneRoom) -> bool:
    """A history can be the first to show a hand that a kill left open, and one room's search reads none."""
    if Fault.SERIES_DRIFT not in it.log.suspects.keys() - it.log.faults or it.is_unexplained():
        return False
    log = replace(it.log, faults=it.log.faults | {Fault.SERIES_DRIFT})
    search = Search(log, it.rules, it.complete, it.start, until=it.stuck.next + 1)
    reached = _go_back(log, search, _open_since(log, it.stuck, 0), it.stuck).furthest
    return reached.next > it.stuck.next and reached.world.times_met(Fault.SERIES_DRIFT) > 0


def _put_down_to(outcome: Outcome, fault: Fault | Undecided | None) -> None:
    outcome.undecided, outcome.exhausted = fault is UNDECIDED, False
    outcome.fault = fault if isinstance(fault, Fault) else None


def _admits_nobody(log: Log, outcome: Outcome) -> bool:
    """Whether a caller who is no profile got a wrong answer, which no other guess about a room would mend."""
    op, deleted = event_at(log, outcome.furthest), outcome.furthest.world.deleted
    if type(op) is not Op or not any(it.source is op for it in outcome.attempts):
        return False
    in_doubt = any(it.name == "delete_profile" for it in log.doubts.values())
    return op.claim is not None or (op.profile in deleted and not in_doubt)


def _timers_s(rules: Rules) -> float:
    return rules.timers.longest_absence + rules.timers.next_hand + FOLLOW_UP_S


def _doubtful_s(log: Log, rules: Rules, stuck: Position) -> float:
    """An old guess can only have started a timer wrongly. Trying it again for any other fault would use up
    the search's steps, and so hide that fault.
    """
    now = _time_of(event_at(log, stuck))
    return _timers_s(rules) if any(it.latest < now for it in unasked(stuck.world, rules, log)) else 0


def _go_back(log: Log, search: Search, open_since: dict[str, int], stuck: Position) -> Outcome:
    """Rooms do not act on each other, so other guesses about the other rooms would only multiply the work."""
    room = event_at(log, stuck).room
    concerned = open_since if room is None else {room: open_since.get(room, stuck.next - GUESS_EVENTS)}

    def is_settled(number: int) -> bool:
        rooms = search.rooms_concerned(number)
        return not any(
            since <= number and not rooms.isdisjoint((it, None)) for it, since in concerned.items()
        )

    outcome = search.run(is_settled)
    return outcome if outcome.furthest.next >= stuck.next else search.run()


def _open_since(log: Log, position: Position, timers_s: float) -> dict[str, int]:
    """For each open room, the first event at which a wrong guess about it may have been made."""
    shown = {room.id: log.first for room in position.world.open_rooms}
    for number, event in enumerate(log.events[: position.next - log.first], log.first):
        if (
            event.room in shown
            and type(event.push if isinstance(event, Heard) else event.answer) is RoomShown
        ):
            shown[event.room] = number

    def since(number: int) -> int:
        long_ago = _time_of(log.events[number - log.first]) - timers_s
        return min(number - GUESS_EVENTS, log.first + bisect_left(log.events, long_ago, key=_time_of))

    return {room: since(number) for room, number in shown.items()}


def _time_of(event: Op | Heard) -> float:
    return event.at or 0


def _keep(log: Log, positions: list[Position], rules: Rules, furthest: Position) -> None:
    if _is_certain(log, rules, furthest):
        positions[:] = [Position(furthest.world, furthest.next)]
        return
    if len(positions) > 1 and positions[-1].next - positions[-2].next < GUESS_EVENTS:
        positions.pop()
    positions.append(furthest)
    needed = min(_open_since(log, furthest, _timers_s(rules)).values(), default=furthest.next - GUESS_EVENTS)
    while positions[1].next <= needed:
        del positions[0]


def _is_certain(log: Log, rules: Rules, position: Position) -> bool:
    """Whether every step so far was heard by a connection that is still there."""
    if position.next < log.end or log.open or log.doubts:
        return False
    if any(type(it) is Op and it.name == DEPLOY for it in log.events):
        return False
    # A countdown that ended while no hand could be dealt pushed nothing. And the push of a disconnect does
    # not say when it was sent, so the start of a grace period is a guess.
    if any(it.cause in (Cause.COUNTDOWN, Cause.TAKEOVER) for it in unasked(position.world, rules, log)):
        return False
    lines = [[log.lines[entry.line] for entry in room.entries] for room in position.world.open_rooms]
    return all(in_room and all(it.ended_at is None for it in in_room) for in_room in lines)


def _forget(log: Log, positions: list[Position]) -> None:
    first = positions[0].next
    del log.events[: first - log.first]
    log.first = first
    log.doubts = {number: op for number, op in log.doubts.items() if first - op.after < DOUBT_EVENTS}
    events = [*log.events, *log.open.values(), *log.doubts.values()]
    needed = {it.line for it in events}
    for position in positions:
        needed.update(position.world.lobby_lines)
        needed.update(entry.line for room in position.world.rooms for entry in room.entries)
    log.lines = {number: it for number, it in log.lines.items() if it.ended_at is None or number in needed}
    since = min((it.began if type(it) is Op else it.at or 0 for it in events), default=None)
    for line in log.lines.values():
        changes = line.lobby_changes
        while len(changes) > 1 and (since is None or changes[1][0] < since):
            del changes[0]
