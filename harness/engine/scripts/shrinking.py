"""Makes a script that breaks a check as short and as plain as it can be, by playing smaller ones."""

import itertools
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from harness.engine.walker.writer import room_of
from harness.formats.script import (
    ANSWERED,
    AnyStep,
    Await,
    Call,
    Deploy,
    HangUp,
    Pause,
    Play,
    Relative,
    account_of,
    accounts_in,
    people_in,
)

Steps = list[AnyStep]
# Plays them all at once. For each it gives the steps up to the violation, no steps if the check held, or None
# if it was stopped first.
Trial = Callable[[Sequence[Steps]], Awaitable[Sequence[Steps | None]]]

ROUNDS_TO_BREAK_AGAIN = 3
_READS = {"get_room", "room_by_code", "list_rooms", "my_rooms", "history", "stats", "replay", "invites"}
_PRESENCE = {"enter", "exit", "react", "watch_lobby", "unwatch_lobby"}
# With no server bots and no turn timer, a hand is over in a moment and waits for our moves.
_PLAIN_ROOM = {"botsFill": False, "turnSeconds": 0}
# A room that is not for everybody is seldom so by chance.
_KEPT = [("entry", "account"), ("entry", "own")]


class Shrinker:
    """A script can break a check by luck, as with an instant win. So `steps` are the smallest that broke
    it twice, and it can be stopped at any time.
    """

    def __init__(self, steps: Steps, trial: Trial, width: int) -> None:
        self.steps = steps
        self.broke_again = False  # these steps have, or some of them
        self._trial, self._width = trial, width
        self._tried: set[bytes] = set()
        self._held: list[Steps] = []

    async def run(self, goes_on: Callable[[], bool]) -> None:
        for smaller in (self._promising, _shorter, _with_plainer_steps):
            await self._reduce(smaller, goes_on)
            if not self.broke_again:
                return

    def _promising(self, steps: Steps) -> Iterator[Steps]:
        """A part of a script in which the check held seldom breaks it, so those are left until later."""
        for candidate in _shorter(steps):
            part = [_unanswered(it) for it in _coherent(candidate)]
            if not any(_is_part_of(part, whole) for whole in self._held):
                yield candidate

    async def _reduce(self, smaller: Callable[[Steps], Iterator[Steps]], goes_on: Callable[[], bool]) -> None:
        best, ahead, rounds = self.steps, list[Steps](), 0
        while goes_on() and (self.broke_again or rounds < ROUNDS_TO_BREAK_AGAIN):
            # The smallest so far is played again beside the next ones, which are made from it.
            again = [best] if best is not self.steps or not self.broke_again else []
            batch = self._fresh(itertools.chain(ahead, smaller(best)), best, self._width - len(again))
            if not again + batch:
                return
            results = list(await self._trial(again + batch))
            self.broke_again, rounds = self.broke_again or any(results), rounds + 1
            if again and (repeated := results.pop(0)):
                self.steps = repeated
            elif again and repeated is not None and best is not self.steps:
                self._tried -= set(map(_key, batch))
                best, ahead = self.steps, []
                continue
            self._tried -= {_key(it) for it, result in zip(batch, results, strict=True) if result is None}
            self._held += [
                [*map(_unanswered, it)] for it, result in zip(batch, results, strict=True) if result == []
            ]
            # What could be left out alone can mostly be left out together.
            ahead = list(_combined(best, [it for it, result in zip(batch, results, strict=True) if result]))
            settled = self.steps if not again or repeated else best
            best = min(filter(None, results), key=_size, default=settled)

    def _fresh(self, candidates: Iterable[Steps], best: Steps, most: int) -> list[Steps]:
        batch: list[Steps] = []
        for steps in map(_coherent, candidates):
            if len(batch) >= most:
                break
            if steps and _size(steps) < _size(best) and (key := _key(steps)) not in self._tried:
                self._tried.add(key)
                batch.append(steps)
        return batch


def _unanswered(step: AnyStep) -> AnyStep:
    return replace(step, answer=None) if isinstance(step, Call) else step


def _is_part_of(part: Steps, whole: Steps) -> bool:
    rest = iter(whole)
    return all(step in rest for step in part)


def _key(steps: Steps) -> bytes:
    return msgspec.json.encode([_unanswered(it) for it in renumbered(steps)])


def _size(steps: Steps) -> tuple[int, int, int]:
    slow = sum(
        _is_opening(it) and not _PLAIN_ROOM.items() <= it.fields.items()
        for it in steps
        if isinstance(it, Call)
    )
    return len(steps), slow + len({who for it in steps for who in people_in(it)}), len(_key(steps))


def _is_opening(step: AnyStep) -> bool:
    return isinstance(step, Call) and step.name == "create_room" and step.room is not None


def _coherent(steps: Steps) -> Steps:
    """Without the steps in a room that is no longer opened, and with pauses that have met as one."""
    opened = {None, *(room_of(it) for it in steps if _is_opening(it))}
    kept: Steps = []
    for step in [it for it in steps if room_of(it) in opened]:
        if kept and isinstance(step, Pause) and isinstance(last := kept[-1], Pause):
            kept[-1] = Pause(seconds=round(last.seconds + step.seconds, 2))
        else:
            kept.append(step)
    return kept


def _at_a_stroke(steps: Steps) -> Iterator[Steps]:
    """Without whole kinds of step that seldom matter, the boldest guess first. The last step always stays."""

    def is_idle(it: AnyStep) -> bool:
        refused = isinstance(it, Call) and it.answer not in (None, ANSWERED)
        return refused or (isinstance(it, Call) and (it.name in _READS or it.role is not None))

    def is_presence(it: AnyStep) -> bool:
        return isinstance(it, HangUp | Pause) or (isinstance(it, Call) and it.name in _PRESENCE | {"act"})

    last_room = next((room for it in reversed(steps) if (room := room_of(it)) is not None), None)
    kinds: list[Callable[[AnyStep], bool]] = [
        is_idle,
        lambda it: room_of(it) not in (None, last_room),
        is_presence,
        lambda it: isinstance(it, Deploy),
        lambda it: isinstance(it, Play | Await) or (isinstance(it, Call) and it.name in ("start", "next")),
    ]
    for chosen in ((0, 1, 2, 3, 4), (0, 1, 2, 3), (0, 1, 2), (0, 1, 3), (0, 1), (0,), (1,), (2,), (3,)):
        yield [it for it in steps[:-1] if not any(kinds[kind](it) for kind in chosen)] + steps[-1:]


def _shorter(steps: Steps) -> Iterator[Steps]:
    yield from _plain_rooms(steps)
    yield from _at_a_stroke(steps)
    yield [replace(it, moves=None) if isinstance(it, Play) else it for it in steps]
    length = len(steps) // 4
    while length > 1:
        for at in range(1, len(steps), length):
            # A timer may need all the time that passed, whatever was done in it.
            pauses = [it for it in steps[at : at + length] if isinstance(it, Pause)]
            yield [*steps[:at], *pauses, *steps[at + length :]]
        length //= 2
    yield from (steps[:at] + steps[at + 1 :] for at in reversed(range(len(steps))))
    people = list(dict.fromkeys(who for it in steps for who in people_in(it)))
    for who in people[1:]:
        yield [it for it in steps if not (isinstance(it, Call | HangUp) and who in people_in(it))]
        # An account's profiles differ in more than their numbers.
        if not (account_of(who) or account_of(people[0])):
            yield from _taking_over(steps, who, people[0])
    for length in (2, 3):
        yield from (steps[:at] + steps[at + length :] for at in range(1, len(steps) - length + 1))


def _with_plainer_steps(steps: Steps) -> Iterator[Steps]:
    for at, step in enumerate(steps):
        yield from ([*steps[:at], it, *steps[at + 1 :]] for it in _plainer(step))


def _combined(before: Steps, broke: list[Steps]) -> Iterator[Steps]:
    """Leaves out what each of several smaller scripts left out: all of them, then fewer and fewer."""
    kept = [{id(it) for it in steps} for steps in broke if {*map(id, steps)} <= {*map(id, before)}]
    for count in range(len(kept), 1, -1):
        yield [it for it in before if all(id(it) in each for each in kept[:count])]


def _plain_rooms(steps: Steps) -> Iterator[Steps]:
    for keeps in (False, True):
        yield [
            replace(
                it,
                fields={key: value for key, value in it.fields.items() if keeps or (key, value) in _KEPT}
                | _PLAIN_ROOM,
            )
            if isinstance(it, Call) and _is_opening(it)
            else it
            for it in steps
        ]


def _taking_over(steps: Steps, who: int, first: int) -> Iterator[Steps]:
    """The room's opener does what another did, or swaps parts with one who became its host after a leave."""
    yield _renamed(steps, {who: first})
    leaves = (
        at for at, it in enumerate(steps) if isinstance(it, Call) and (it.name, it.who) == ("leave", first)
    )
    if (at := next(leaves, None)) is not None:
        yield steps[:at] + _renamed(steps[at + 1 :], {who: first, first: who})


def _plainer(step: AnyStep) -> Iterator[AnyStep]:
    match step:
        case Call():
            yield replace(step, together=False, line=0)
            for name in step.fields if len(step.fields) > 1 else ():
                if not (_is_opening(step) and name in _PLAIN_ROOM):
                    yield replace(step, fields={key: it for key, it in step.fields.items() if key != name})
            if isinstance(options := step.fields.get("options"), dict):
                for half in (list(options.items())[::2], list(options.items())[1::2]):
                    yield replace(step, fields=step.fields | {"options": dict(half)})
        case Play():
            yield replace(step, away=[])
        case HangUp():
            yield replace(step, abruptly=False)
        case Deploy():
            yield Deploy()


def _renamed(steps: Steps, people: dict[int, int], rooms: dict[Any, int] | None = None) -> Steps:
    def one(step: AnyStep) -> AnyStep:
        changes: dict[str, Any] = (
            {"room": rooms[room]} if rooms and (room := room_of(step)) is not None else {}
        )
        if isinstance(step, Call | HangUp):
            changes["who"] = people.get(step.who, step.who)
        if isinstance(step, Call) and step.whom is not None:
            changes["whom"] = people.get(step.whom, step.whom)
        elif isinstance(step, Play):
            changes["away"] = [people.get(it, it) for it in step.away]
        elif isinstance(step, Await) and step.takeover_of is not None:
            changes["takeover_of"] = people.get(step.takeover_of, step.takeover_of)
        return replace(step, **changes)

    return [one(it) for it in steps]


def renumbered(steps: Steps) -> Steps:
    """People, accounts and rooms are numbered in the order in which they come."""
    on_devices = dict.fromkeys(who for it in steps for who in people_in(it) if not account_of(who))
    people = dict(zip(on_devices, itertools.count()))
    for new, old in enumerate(accounts_in(steps), 1):
        people |= {it.of(old): it.of(new) for it in Relative}
    rooms = dict.fromkeys(room for it in steps if (room := room_of(it)) is not None)
    return _renamed(steps, people, dict(zip(rooms, itertools.count())))
