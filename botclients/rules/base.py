"""The part of `Game` that is the same for all games: house rules, strategies by name, and replays."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import combinations, product
from typing import Any

import msgspec

from botclients.game import (
    Action,
    Card,
    Carry,
    Event,
    Follower,
    Hand,
    IllegalAction,
    InvalidOption,
    Options,
    ReplayFault,
    Step,
    Strategy,
)
from botclients.hidden import Hidden
from botclients.rules.findings import holds, plain, who
from botclients.rules.replay import Move, Replay, UnreadableReplay, read_replay
from botclients.shapes import GameShapes, shapes_of_view
from botclients.user_code import is_users, load


class BaseGame(ABC):
    """A subclass gives the abstract methods and the first four values. `Game` says what each member means."""

    id: str
    versions: Sequence[str]
    view_type: type[Any]
    bots: Mapping[str, Strategy]  # the game's own strategies, by name
    seat_counts: range = range(2, 5)
    house_rules: Mapping[str, Sequence[object]] = {}  # the values that each takes, its default first
    rare_rules: Sequence[str] = ()
    has_secrets: bool = True
    hidden: Hidden | None = None

    @abstractmethod
    def deal(self, seats: int, seed: int, options: Options, carry: Carry) -> Hand: ...
    @abstractmethod
    def follow(self, options: Options, previous: Any | None) -> Follower: ...
    @abstractmethod
    def move_of(self, events: Sequence[Event]) -> tuple[int, Action] | None: ...
    @abstractmethod
    def refusal(self, view: Any, action: object) -> str | None: ...
    @abstractmethod
    def is_timeout_action(self, view: Any, action: Action) -> bool: ...

    @property
    def shapes(self) -> GameShapes:
        return self.hidden.shapes if self.hidden else shapes_of_view(self.view_type, self.options({}))

    @property
    def strategies(self) -> Sequence[str]:
        return tuple(self.bots)

    def strategy(self, name: str) -> Strategy:
        if name in self.bots:
            return self.bots[name]
        if not is_users(name):
            shipped = ", ".join(self.bots)
            raise LookupError(f"there is no strategy {name!r}: choose from {shipped}, or give module:name")
        strategy: Strategy = load(name, "strategy", Callable)
        return strategy

    def options(self, given: Mapping[str, Any], *, variants: bool = True) -> Options:
        options = {name: given.get(name, values[0]) for name, values in self.house_rules.items()}
        for name, value in options.items():
            if not any(type(value) is type(it) and value == it for it in self.house_rules[name]):
                raise InvalidOption(name)
        return options

    def option_sets(self) -> Sequence[Options]:
        sets = [self.options({})]
        choices = [[(name, value) for value in values] for name, values in self.house_rules.items()]
        groups = combinations(choices, min(2, len(choices)))
        for pair in (dict(it) for group in groups for it in product(*group)):
            fitting = (it for it in sets if all(it.get(name, value) == value for name, value in pair.items()))
            if (options := next(fitting, None)) is None:
                sets.append(pair)
            else:
                options.update(pair)
        return [self.options(it) for it in sets]

    def may_act(self, view: Any) -> bool:
        return bool(view.seat == view.turn and not view.over)

    def might_interrupt(self, view: Any, seat: int) -> bool:
        return False

    def same_action(self, one: object, other: object) -> bool:
        return holds(one, other) and holds(other, one)

    def ends_hand(self, view: Any, action: Action) -> bool:
        return False

    def took_effect(self, before: Any, action: Action, after: Any) -> bool | None:
        return False if after.moves == before.moves else None

    def illegal_actions(self, view: Any, rng: random.Random) -> Sequence[Action]:
        return [{}]

    def rules_met(self, view: Any, events: Sequence[Event]) -> Iterable[str]:
        return ()

    def cards_in(self, view: Mapping[str, Any]) -> Mapping[str, Sequence[Card]]:
        return {}

    def draw(self, view: Mapping[str, Any]) -> str:
        return ""

    def explain(self, view: Any, action: object, code: str) -> str:
        return f"{self.move_words(view, view.seat, action, ())}: {code:.60}"

    def move_words(self, before: Any, seat: int | None, action: object, events: Sequence[Event]) -> str:
        """For people. The action may be anything, and has no events if it was refused."""
        return f"{who(seat)} sent {action!r:.80}"

    def result_words(self, result: Any) -> str:
        return "result: " + ", ".join(f"seat {seat} {result.points[seat]:+}" for seat in result.ranking)

    def result_fault(self, right: Any, stored: Any) -> str | None:
        """How a replay's result differs from the referee's, if it does."""
        ours, theirs = plain(right), plain(stored)
        for field, value in ours.items():
            if theirs.get(field) != value:
                return f"the result has {field} {theirs.get(field)!s:.100}; the rules give {value}"
        return None

    def step(self, hand: Any, words: str, seat: int | None, action: object, fault: str | None) -> Step:
        """One moment of a replay, with the hand as it stands."""
        shown = [self.cards_in(plain(hand.view(it))).get("hand") for it in range(hand.view(None).seats)]
        hands = [cards or () for cards in shown] if any(shown) else []
        return Step(words, seat, (), hands, fault, self.draw(plain(hand.view(None))))

    def audit(self, replay: object) -> ReplayFault | None:
        try:
            stored, hand = self._open(replay)
        except UnreadableReplay as error:
            return ReplayFault(str(error))
        for index, move in enumerate(stored.actions):
            try:
                hand.apply(move.seat, move.action)
            except IllegalAction as illegal:
                words = self._refusal_words(stored, hand, move, illegal.code)
                return ReplayFault(f"action {index}: {words} ({illegal.code})", index)
        fault = self._end_fault(stored, hand)
        return ReplayFault(fault) if fault else None

    def narrate(self, replay: Mapping[str, Any]) -> Sequence[Step]:
        """Step 0 is the deal, and step n the state after n moves."""
        try:
            stored, hand = self._open(replay)
        except UnreadableReplay as error:
            return [Step("the deal", None, (), (), str(error))]
        start = f"the deal from seed {stored.seed}" if self.has_secrets else "the start"
        steps = [self.step(hand, f"{start}; seat {hand.turn} leads", None, None, None)]
        for move in stored.actions:
            before, seat = hand.view(None), move.seat if move.seat in range(len(stored.seats)) else None
            try:
                events, fault = hand.apply(move.seat, move.action), None
            except IllegalAction as illegal:
                events, fault = [], self._refusal_words(stored, hand, move, illegal.code)
            words = self.move_words(before, move.seat, move.action, events)
            steps.append(self.step(hand, words, seat, move.action, fault))
            if fault:
                return steps
        words = self.result_words(hand.result) if hand.result else "no result"
        return [*steps, self.step(hand, words, None, None, self._end_fault(stored, hand))]

    @cached_property
    def _result_type(self) -> Any:
        return next((it.type for it in msgspec.structs.fields(self.view_type) if it.name == "result"), Any)

    def _open(self, stored: object) -> tuple[Replay, Hand]:
        replay = read_replay(stored, self.seat_counts, self._result_type)
        if replay.game_id not in (self.id, msgspec.UNSET):
            raise UnreadableReplay(f"a replay of {replay.game_id!r:.60}, not of {self.id}")
        try:
            options = self.options(replay.options)
        except InvalidOption as error:
            raise UnreadableReplay(error) from error
        return replay, self.deal(len(replay.seats), replay.seed, options, replay.carry)

    def _refusal_words(self, replay: Replay, hand: Hand, move: Move, code: str) -> str:
        if move.seat not in range(len(replay.seats)):
            return f"there is no seat {move.seat}"
        return self.explain(hand.view(move.seat), move.action, code)

    def _end_fault(self, replay: Replay, hand: Hand) -> str | None:
        if hand.result is None:
            return f"the hand is not over after its {hand.moves} actions: seat {hand.turn} is on turn"
        return self.result_fault(hand.result, replay.result)
