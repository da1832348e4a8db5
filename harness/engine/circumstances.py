"""Notes what had lately happened at a table, both when a check broke and on each occasion when none did."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from harness.formats import story
from harness.formats.causes import DURING, WINDOWS_S, Broke, Circumstance, Held, Occasion, Situation, Subject
from harness.judge import observations as seen
from harness.judge.state import LONG_AGO, TableState

# Violations of a check at one table that are closer than this, with nothing done in between, are repeats.
APART_S = 2.0
DEALING_S = 0.25
CHANGING_CALLS = frozenset({"change_room", "set_seat", "leave"})

_Mark = tuple[Subject, str]
_OCCASIONS: dict[type, Occasion] = {
    seen.ActionAnswered: Occasion.ACTION,
    seen.ActionUnanswered: Occasion.ACTION,
    seen.Tick: Occasion.SECOND,
    **dict.fromkeys((seen.CallAnswered, seen.CallRefused, seen.CallFailed, seen.CallDropped), Occasion.CALL),
}


def _deploy_name(event: story.Deployed) -> str:
    return f"{event.service} {event.how}" if event.service else event.how


class CircumstanceCounts:
    """What the tables of one engine have counted since its last batch."""

    def __init__(self) -> None:
        self.occasions: defaultdict[Occasion, int] = defaultdict(int)
        self.marked: defaultdict[tuple[Occasion, _Mark, float], int] = defaultdict(int)
        self.broke: Counter[tuple[str, Situation]] = Counter()
        self.apart: Counter[tuple[str, Situation]] = Counter()

    def drain(self) -> tuple[list[Broke], list[Held]]:
        broke = [Broke(*key, times, self.apart[key]) for key, times in self.broke.items()]
        held = [Held(occasion, None, times) for occasion, times in self.occasions.items()]
        held += [
            Held(occasion, Circumstance(*mark, within_s), times)
            for (occasion, mark, within_s), times in self.marked.items()
        ]
        for counts in (self.occasions, self.marked, self.broke, self.apart):
            counts.clear()
        return broke, held


class Circumstances:
    """One table's. It is given the table's observations, and the events of its story."""

    __slots__ = ("_broke_at", "_counted", "_counts", "_during", "_marks", "_progress", "_spoilt", "_walk")

    def __init__(self, counts: CircumstanceCounts) -> None:
        self._walk = False
        self._counts = counts
        self._marks: dict[_Mark, float] = {}  # when each last happened
        self._during: dict[Subject, _Mark] = {}
        self._progress: tuple[int, str] | None = None
        self._counted: tuple[Occasion, float] | None = None  # the latest
        self._spoilt: set[Occasion] = set()  # the next of these has already broken a check
        self._broke_at: dict[str, float] = {}

    def take(self, it: seen.Observation) -> None:
        if (occasion := _OCCASIONS.get(type(it))) is None:
            if type(it) is seen.BehaviourEnded:
                self._during.pop(Subject.BEHAVIOUR, None)
            elif type(it) is seen.BotAssigned:
                self._walk = it.role in seen.WALKER_ROLES
        elif not self._walk:
            self._count(occasion, it.at)
        elif occasion is Occasion.SECOND:
            self._count(Occasion.WALK, it.at)

    def take_event(self, event: story.AnyEvent) -> None:
        behaviour, at = self._during.get(Subject.BEHAVIOUR), event.at_s
        match event:
            case story.Deployed(stage=story.DeployStage.BEGAN):
                self._during[Subject.DEPLOY] = Subject.DEPLOY, _deploy_name(event)
            case story.Deployed(stage=story.DeployStage.SERVER_BACK):
                self._during.pop(Subject.DEPLOY, None)
                self._marks[Subject.DEPLOY, _deploy_name(event)] = at
            case story.Paused():
                self._marks[Subject.PAUSE, ""] = at
            case _ if self._walk:
                pass
            case story.Behaved():
                self._during[Subject.BEHAVIOUR] = Subject.BEHAVIOUR, event.name
                self._marks[Subject.BEHAVIOUR, event.name] = at
            case story.Socket() if behaviour is not None:
                if event.by_us or event.change is story.SocketChange.RESUMED:
                    self._marks[behaviour] = at
            case story.Socket(change=story.SocketChange.CUT | story.SocketChange.ENDED, by_us=False):
                if Subject.DEPLOY not in self._during:
                    self._marks[Subject.SOCKET_LOST, ""] = at
            case story.Called() if behaviour is None and event.name in CHANGING_CALLS:
                self._marks[Subject.CALL, event.name] = at
            case story.RoomShown(status="playing" | "between") if self._progress != (
                event.hand,
                event.status,
            ):
                self._progress = event.hand, event.status
                self._count(Occasion.DEAL, at)

    @classmethod
    def at_time(cls, at: float, events: Iterable[story.AnyEvent]) -> list[tuple[_Mark, float]]:
        """The circumstances of an earlier moment, from the story's events until then."""
        then, behaviour_ends = cls(CircumstanceCounts()), math.inf
        for event in events:
            if event.at_s > behaviour_ends:
                then._during.pop(Subject.BEHAVIOUR, None)
            if isinstance(event, story.Behaved):
                behaviour_ends = math.inf if event.took_s is None else event.at_s + event.took_s
            then.take_event(event)
        if at > behaviour_ends:
            then._during.pop(Subject.BEHAVIOUR, None)
        return list(then._at(at))

    def note_violation(
        self,
        check: str,
        state: TableState,
        last: seen.Observation | None,
        of_move: list[tuple[_Mark, float]] | None = None,
    ) -> Situation:
        """`last` is the observation that was being judged.

        A violation that is about an earlier move has that move's circumstances, and is compared with actions.
        """
        now, occasion = state.now, self._occasion_of(state, last)
        # The occasion that broke a check is not one of the others, whether or not it has been counted yet.
        if self._counted == (occasion, now):
            self._add(occasion, now, -1)
            self._counted = None
        elif now not in self._broke_at.values():
            self._spoilt.add(occasion)
        found = sorted(self._at(now) if of_move is None else of_move, key=lambda it: it[1])
        if isinstance(last, seen.SocketLost | seen.ConnectionEnded):
            found = [
                it for it in found if it[0][0] is not Subject.SOCKET_LOST
            ]  # that is the violation itself
        # A server that cannot be reached fails whichever call comes next.
        unreached = isinstance(last, seen.CallFailed) and last.failure.kind is seen.FailureKind.UNREACHABLE
        situation = Situation(
            occasion if of_move is None else Occasion.ACTION,
            last.call.name if isinstance(last, seen.OnCall) and not unreached else None,
            tuple(Circumstance(*mark, within_s) for mark, within_s in found),
        )
        before = self._broke_at.get(check, LONG_AGO)
        self._broke_at[check] = now
        self._counts.broke[check, situation] += 1
        done_between = any(
            at > before for (subject, _), at in self._marks.items() if subject is Subject.BEHAVIOUR
        )
        self._counts.apart[check, situation] += now - before >= APART_S or done_between
        return situation

    def _occasion_of(self, state: TableState, last: seen.Observation | None) -> Occasion:
        if self._walk:
            return Occasion.WALK
        if isinstance(last, seen.OnCall | seen.Received):
            return Occasion.CALL
        if not isinstance(last, seen.OnConnection):
            return Occasion.SECOND
        hand = state.hand
        just_dealt = hand is None or (hand.moves <= 0 and state.now - hand.dealt_at < DEALING_S)
        in_play = hand is not None and not (just_dealt or hand.over or hand.closed)
        answer = isinstance(last, seen.ActionAnswered | seen.ConnectionFailed)
        return Occasion.ACTION if in_play or answer else Occasion.DEAL

    def _count(self, occasion: Occasion, now: float) -> None:
        if self._spoilt and occasion in self._spoilt:
            self._spoilt.remove(occasion)
        else:
            self._counted = occasion, now
            self._add(occasion, now, 1)

    def _add(self, occasion: Occasion, now: float, times: int) -> None:
        self._counts.occasions[occasion] += times
        if self._marks or self._during:
            for mark, within_s in self._at(now):
                self._counts.marked[occasion, mark, within_s] += times

    def _at(self, now: float) -> Iterator[tuple[_Mark, float]]:
        for mark, at in list(self._marks.items()):
            if (window := bisect_left(WINDOWS_S, now - at)) < len(WINDOWS_S):
                yield mark, WINDOWS_S[window]
            else:
                del self._marks[mark]
        for mark in self._during.values():
            yield mark, DURING
