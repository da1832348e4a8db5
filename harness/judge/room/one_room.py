"""Searches one room's events alone, which takes far fewer steps than a search of a walker's whole log.

Leaving events out can only make the rest easier to explain. So what one room's own events cannot explain, no
guess about the other rooms can.
"""

from msgspec.structs import replace

from harness.judge.room.log import Heard, Log, Op
from harness.judge.room.search import DEPLOY, Outcome, Position, Search, event_at
from harness.judge.room.shown import RoomShown
from harness.judge.room.step import Rules

_ON_EVERY_ROOM = frozenset({DEPLOY, "delete_profile"})
_ON_THE_LOBBY = frozenset({"watch_lobby", "unwatch_lobby"})


def _search(
    log: Log, start: Position, rules: Rules, complete: bool, stuck: Position, with_lobby: bool
) -> Outcome:
    """It ends once it is past the event at which the whole search is `stuck`."""
    if (room := event_at(log, stuck).room) is None:
        return Outcome(stuck, undecided=True)
    names = _ON_EVERY_ROOM | _ON_THE_LOBBY if with_lobby else _ON_EVERY_ROOM

    def matters(it: Op | Heard) -> bool:
        if isinstance(it, Heard) or it.room is not None:
            return it.room == room
        created = it.name == "create_room" and isinstance(it.answer, RoomShown) and it.answer.id == room
        return created or it.name in names

    events = [*enumerate(log.events[start.next - log.first :], start.next), *log.doubts.items()]
    world = replace(
        start.world,
        rooms=tuple(it for it in start.world.rooms if it.id == room),
        lobby_lines=start.world.lobby_lines if with_lobby else (),
    )
    alone = start.after(world, [number for number, it in events if not matters(it)])
    return Search(log, rules, complete, alone, until=stuck.next + 1).run()


def is_unexplained(log: Log, start: Position, rules: Rules, complete: bool, stuck: Position) -> bool:
    outcome = _search(log, start, rules, complete, stuck, with_lobby=True)
    return outcome.furthest.next == stuck.next and not (outcome.undecided or outcome.exhausted)


def lacks_lobby_push(log: Log, start: Position, rules: Rules, complete: bool, stuck: Position) -> bool:
    """Whether a missing LobbyChanged is all that is wrong.

    The search may get round one by taking a change for earlier than it was, and is then stuck elsewhere.
    """
    outcome = _search(log, start, rules, complete, stuck, with_lobby=False)
    return outcome.furthest.next > stuck.next and is_unexplained(log, start, rules, complete, stuck)
