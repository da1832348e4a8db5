"""Runs the checks that a user names as `module:name`, so that a mistake in one is nobody else's fault."""

import inspect
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

import msgspec

from botclients.game import Game
from botclients.rooms import Room, RoomsApi, RoomsHub, ViewPush
from botclients.user_code import MISTAKES, CannotLoad, describe_mistake, load
from harness.judge.check import CHECKS, Check
from harness.judge.judge import USERS_HANDLERS, Judge, handlers_of
from harness.judge.observations import OBSERVATIONS, Observation, OnCall, Role

T = TypeVar("T")
# A check's name becomes a file's name and a metric's label.
_NAME = re.compile(r"[A-Za-z0-9][\w-]{0,47}", re.ASCII)
_SHIPPED = frozenset(CHECKS)
_SUBJECTS = frozenset([*vars(RoomsApi), *vars(RoomsHub), *Role])
_listening: list[tuple[list[Any], object]] = []


class TableJudge:
    """The part of a table's judge that a user's check is given."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._notes_used: set[str] = set()

    @property
    def game(self) -> Game:
        return self._judge.game

    @property
    def room(self) -> Room | None:
        """The furthest that any of the table's connections has heard."""
        return self._judge.state.room

    @property
    def push(self) -> ViewPush:
        """The `ViewPushed` that is being judged, decoded."""
        return self._judge.push

    def require(
        self, holds: object, check: Check, problem: str, expected: object = None, seen: object = None
    ) -> bool:
        """Counts the check as run, and reports a violation unless it holds."""
        if not isinstance(check, Check) or not isinstance(problem, str):
            raise TypeError("require takes whether it holds, then the Check, then the problem in words")
        # A module may have more checks than the run has named.
        if CHECKS.get(check.name) is check:
            self._judge.require(bool(holds), check, problem, expected, seen)
        return bool(holds)

    def notes(self, kind: type[T]) -> T:
        """The table's instance of a msgspec Struct in which a check keeps state. Histories store it."""
        all_notes, key = self._judge.state.notes, f"{kind.__module__}:{kind.__qualname__}"
        self._notes_used.add(key)
        notes = all_notes.get(key)
        if not isinstance(notes, kind):
            notes = all_notes[key] = msgspec.convert(notes or {}, kind, str_keys=True)
        return notes

    def _run(self, handler: Callable[[Any, Any], None], seen: Observation) -> None:
        try:
            try:
                handler(self, seen)
            finally:
                self._require_storable_notes()
        except MISTAKES as error:
            self._judge.counts.mistake(f"a check failed: {describe_mistake(error, handler)}")

    def _require_storable_notes(self) -> None:
        """Otherwise the next snapshot would fail, far from the line that is to blame."""
        all_notes = self._judge.state.notes
        used = {key: all_notes.pop(key) for key in self._notes_used if key in all_notes}
        msgspec.json.encode(used)
        all_notes.update(used)


def use_checks(names: Iterable[str]) -> dict[str, Check]:
    """From now on, this process judges these beside the shipped ones. Raises CannotLoad."""
    named = {name: _loaded(name) for name in names}
    # A check lists itself as its module is imported, whether it has been named or not.
    for name in CHECKS.keys() - _SHIPPED:
        del CHECKS[name]
    for handlers, guarded in _listening:
        handlers.remove(guarded)
    _listening.clear()
    for name, check in named.items():
        if CHECKS.setdefault(check.name, check) is not check:
            raise CannotLoad(f"two checks are named {check.name}; one is {name!r}")
    for kind, subjects, handler in USERS_HANDLERS if named else ():
        _require_callable_with(kind, subjects, handler)
        for handlers in handlers_of(kind, subjects):
            handlers.append(partial(_guarded, handler))
            _listening.append((handlers, handlers[-1]))
    return named


def _loaded(name: str) -> Check:
    if ":" not in name:
        raise CannotLoad(f"{name!r} is not module:name; a shipped check is always judged")
    check: Check = load(name, "Check", Check)
    if not (isinstance(check.name, str) and _NAME.fullmatch(check.name) and isinstance(check.promise, str)):
        raise CannotLoad(f"the check {name!r} needs a name of up to 48 letters, digits and -, and a sentence")
    return check


def _require_callable_with(kind: Any, subjects: tuple[object, ...], handler: Callable[..., None]) -> None:
    """Each of these would otherwise never run, and say nothing."""
    if kind not in OBSERVATIONS:
        problem = f"{getattr(kind, '__name__', kind)} is no kind of observation that is ever made"
    elif subjects and not (issubclass(kind, OnCall) and all(isinstance(it, str) for it in subjects)):
        problem = "only a call's observation can be narrowed, and by the call's name as text"
    elif unknown := [it for it in subjects if it not in _SUBJECTS]:
        problem = f"{unknown[0]!r} is no method of RoomsApi or RoomsHub"
    elif inspect.iscoroutinefunction(handler) or inspect.isgeneratorfunction(handler):
        problem = "a check cannot wait, so it must be a plain function"
    else:
        return
    raise CannotLoad(f"a check cannot be loaded: {describe_mistake(TypeError(problem), handler)}")


def _guarded(handler: Callable[[Any, Any], None], judge: Judge, seen: Observation) -> None:
    TableJudge(judge)._run(handler, seen)
