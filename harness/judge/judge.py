"""The judge of one table. It passes each observation to the functions in `checks/` that asked for it."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

import msgspec

from botclients.game import Follower, knows_rules
from botclients.games import game_named
from botclients.rooms import PushDecoder, ViewPush
from harness.base.meter import LONGEST_LABEL, Family
from harness.base.shipped import is_shipped
from harness.formats.summary import Ground
from harness.judge.check import Check
from harness.judge.copies import JudgedMove
from harness.judge.excuses import ALREADY_REPORTED, OTHER_VERSION, Excuse
from harness.judge.findings import Counts, GiveUp, Listener, Violation
from harness.judge.observations import ActionAnswered, ActionSent, Observation, ViewPushed
from harness.judge.room.model import RoomModel
from harness.judge.state import Hand, Setup, TableState

T = TypeVar("T")
Handler = TypeVar("Handler", bound=Callable[[Any, Any], object])
_HANDLERS: defaultdict[object, list[Callable[["Judge", Any], object]]] = defaultdict(list)
# Each with its kind and its subjects. `users_checks` adds them to the others once a run names a user's check.
USERS_HANDLERS: list[tuple[Any, tuple[str, ...], Callable[[Any, Any], Any]]] = []
_VIEW_HANDLERS = _HANDLERS[ViewPushed]


def on(kind: type[Observation], *subjects: str) -> Callable[[Handler], Handler]:
    """Has the function called with each observation of this kind, in the order of registration.

    For a call, `subjects` narrows that to the named calls or, if the call was made in a role, to those roles.
    For a view, the function may return True to say that it need not see that view's copies; see `copies.py`.
    """

    def register(handler: Handler) -> Handler:
        if is_shipped(handler):
            for handlers in handlers_of(kind, subjects):
                handlers.append(handler)
        else:
            USERS_HANDLERS.append((kind, subjects, handler))
        return handler

    return register


def handlers_of(kind: type, subjects: tuple[str, ...]) -> list[list[Callable[["Judge", Any], object]]]:
    return [_HANDLERS[kind, subject] for subject in subjects] or [_HANDLERS[kind]]


@cache
def push_decoder(game_id: str) -> PushDecoder:
    return PushDecoder(game_named(game_id).view_type, share=True)


class Judge:
    __slots__ = (
        *("checked", "counts", "followers", "game", "listener", "move", "push", "room_model"),
        *("setup", "state"),
    )
    push: ViewPush  # the ViewPushed that is being judged, decoded

    def __init__(self, setup: Setup, state: TableState, counts: Counts, listener: Listener) -> None:
        self.setup = setup
        self.state = state
        self.counts = counts
        self.checked = counts.checked
        self.listener = listener
        self.game = game_named(setup.game)
        self.room_model: RoomModel | None = None  # made from its notes when it is first needed
        self.move: JudgedMove | None = None
        # The referees of the open hands. They are no part of a snapshot, and can start from any move.
        self.followers: dict[int, Follower] = {
            hand.number: self._follow_from_last_views(hand)
            for hand in state.hands.values()
            if setup.live_checks and not hand.audited
        }

    def _follow_from_last_views(self, hand: Hand) -> Follower:
        """A snapshot holds each connection's last view, from which a new referee learns the cards."""
        follower = self.game.follow(hand.options, None)
        views = [it.view for it in self.state.clients.values() if it.view and it.view_hand == hand.number]
        for view in sorted(views, key=lambda view: -view.moves):
            follower.observe(view, ())
        return follower

    def observe(self, seen: Observation) -> None:
        # This runs for every action, and `isinstance` is slow for structs.
        kind = type(seen)
        if kind is ViewPushed:
            assert isinstance(seen, ViewPushed)
            push = push_decoder(self.setup.game).decode("View", seen.raw)
            assert isinstance(push, ViewPush)
            self.observe_view(seen, push)
            return
        self.state.now = seen.at
        # An action and its answer come between the views of a move, and change nothing that those must be.
        if kind is not ActionAnswered and kind is not ActionSent:
            self.move = None
            if (call := getattr(seen, "call", None)) is not None:
                for handler in _HANDLERS[kind, call.role or call.name]:
                    handler(self, seen)
        for handler in _HANDLERS[kind]:
            handler(self, seen)

    def observe_view(self, seen: ViewPushed, push: ViewPush) -> None:
        """For a caller that has already decoded the push. It may offer the move's other views to `move`."""
        self.state.now, self.push, self.move = seen.at, push, None
        copies_wanted = False
        for handler in _VIEW_HANDLERS:
            if handler(self, seen) is not True:
                copies_wanted = True
        if copies_wanted:
            self.move = None

    def notes(self, kind: type[T]) -> T:
        """The table's instance of a struct in which a check keeps state of its own. Snapshots hold it."""
        notes = self.state.notes.get(kind.__name__)
        if not isinstance(notes, kind):
            notes = self.state.notes[kind.__name__] = msgspec.convert(notes or {}, kind, str_keys=True)
        return notes

    def ran(self, check: Check) -> None:
        self.checked[check] += 1

    def require(self, holds: bool, check: Check, problem: str, expected: object, seen: object) -> bool:
        self.ran(check)
        if not holds:
            self.report(Violation(check, problem, expected, seen))
        return holds

    def report(self, violation: Violation) -> None:
        version, game, name = self.state.version_played, self.game, violation.check.name
        if (
            violation.of_rules
            and version is not None
            and not (self.setup.same_rules or knows_rules(game, version))
        ):
            violation = replace(violation, other_version=True)
            self.grant(OTHER_VERSION)
            self.counts.meter.count(Family.OTHER_VERSION, name)
            self.counts.doubt(
                Ground.RULES_VERSION,
                f"the server disagrees with our referee ({name}), but it plays {game.id} "
                f"{version[:LONGEST_LABEL]} and the referee knows {game.versions[-1]}; "
                "if the rules are the same, say so with --same-rules",
            )
        self.counts.meter.count(Family.VIOLATIONS, name)
        self.listener.on_violation(violation)

    def report_once(self, hand: Hand, violation: Violation) -> None:
        """For a fault that every later view of the hand might repeat. Other checks go on as before."""
        if violation.check.name in hand.broken:
            self.grant(ALREADY_REPORTED)
        else:
            hand.broken |= {violation.check.name}
            self.report(violation)

    def give_up(self, reason: str, check: Check | None = None) -> None:
        if not self.state.lost:
            self.state.lost = True
            self.listener.on_request(GiveUp(reason, check))

    def report_and_give_up(self, violation: Violation) -> None:
        self.report(violation)
        self.give_up(violation.message, violation.check)

    def grant(self, excuse: Excuse) -> None:
        self.counts.meter.count(Family.EXCUSED, excuse.name)

    def grant_once(self, what: str, since: float, excuse: Excuse) -> None:
        """For a deadline, which is looked at again on every tick."""
        if self.state.excused_deadlines.get(what) != since:
            self.state.excused_deadlines[what] = since
            self.grant(excuse)

    def excuses(self, since: float, *excuses: Excuse) -> bool:
        """Grants the first of the excuses that held at any time from `since` on, if one did."""
        for excuse in excuses:
            if since <= excuse.until(self.state, self.setup):
                self.grant(excuse)
                return True
        return False

    def deadline_start(self, since: float, excuses: tuple[Excuse, ...]) -> float:
        return max(since, *(excuse.until(self.state, self.setup) for excuse in excuses))

    def overdue(self, what: str, since: float, allowed_s: float, excuses: tuple[Excuse, ...]) -> bool:
        """Whether a deadline has passed, given that each of the excuses makes it start again."""
        state = self.state
        if state.now - since <= allowed_s:
            return False
        if state.now - self.deadline_start(since, excuses) > allowed_s:
            return True
        excuse = next(it for it in excuses if state.now - it.until(state, self.setup) <= allowed_s)
        self.grant_once(what, since, excuse)
        return False
