"""Referees a live hand from the views of its seats and watchers.

Nearly every view repeats one of the last few moves or is the next one, and costs one comparison. Any other
view, and any that fails that comparison, goes through `_examine`, which alone decides on a finding.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from botclients.game import Event, Finding, Mismatch, Options
from botclients.tienlen import holdings
from botclients.tienlen.actions import move_of
from botclients.tienlen.cards import SEAT_COUNTS, Cards, names
from botclients.tienlen.comparison import check_replay
from botclients.tienlen.deal import carry_after
from botclients.tienlen.events import known_events, public_state
from botclients.tienlen.findings import Contradiction, require
from botclients.tienlen.leaks import find_leak
from botclients.tienlen.options import differing_rules
from botclients.tienlen.referee import Referee, snapshot
from botclients.tienlen.timeline import Timeline
from botclients.tienlen.view import View, plain

_RECENT_MOVES = 4
_PASSES = [(seat, None) for seat in range(max(SEAT_COUNTS))]
_encode = msgspec.json.Encoder().encode


class _Moment(msgspec.Struct, gc=False):
    referee: Referee  # its state doubles as the view to compare with, so its seat and hand mean nothing
    events: bytes  # as JSON, in which true is not 1


class HandFollower:
    """A view with a finding teaches the follower nothing, so one bad view does not spoil later ones."""

    __slots__ = (
        *("_carry", "_certain", "_held", "_latest", "_options", "_recent", "_timeline"),
        *("_shown", "_shown_events", "_shown_hands"),
    )
    _shown: View  # a copy of the view that made the latest move known
    _shown_hands: list[Cards]

    def __init__(self, options: Options, previous: View | None) -> None:
        self._options = options
        self._carry = carry_after(previous) if previous else None
        self._timeline = Timeline()
        self._held: Sequence[Cards] = [()] * max(SEAT_COUNTS)
        self._recent: dict[int, _Moment] = {}
        self._latest = -1
        self._certain: frozenset[int] = frozenset()
        self._shown_events: Sequence[Event] | None = None

    def observe(self, view: View, events: Sequence[Event]) -> Finding | None:
        if events is self._shown_events and view.seat in self._certain:
            # The views of one move share their parts, and a part is compared with itself at no cost.
            shown = self._shown
            shown.seat, shown.hand = view.seat, self._shown_hands[view.seat]
            if shown == view:
                return None
        moment = self._recent.get(view.moves)
        if moment is None:
            if view.moves == self._latest + 1 and self._advance(view, events):
                return None
        elif self._agrees(moment, view, events):
            return None
        try:
            self._examine(view, events)
        except Contradiction as contradiction:
            return contradiction.finding
        return None

    def owned(self) -> holdings.Owned:
        return holdings.gather(self._held, self._timeline)

    def leak(self, message: bytes, seat: int | None) -> Finding | None:
        return find_leak(message, seat, self.owned())

    def compare(self, replay: Mapping[str, Any]) -> Finding | None:
        try:
            check_replay(replay, self._options, self._timeline, self.owned())
        except Contradiction as contradiction:
            return contradiction.finding
        return None

    def _agrees(self, moment: _Moment, view: View, events: Sequence[Event]) -> bool:
        referee, expected_events = moment.referee, moment.events
        state, seat = referee.state, view.seat
        if seat in self._certain:
            state.hand = referee.hands[seat]
        elif seat is None:
            state.hand = ()
        else:
            return False
        state.seat = seat
        if state != view:
            return False
        try:
            if not events or _encode(events) == expected_events:
                return True
            known = known_events(events)
        except (ValueError, RecursionError):
            return False
        return not known or _encode(known) == expected_events

    def _advance(self, view: View, events: Sequence[Event]) -> bool:
        """Takes the next move if the view and its events are exactly the referee's."""
        latest, move = self._recent.get(self._latest), move_of(events)
        if latest is None or move is None:
            return False
        seat, action = move
        combo = latest.referee.judge(seat, action)
        if isinstance(combo, str):
            return False
        state = latest.referee.state
        # Hidden seats share one pool of cards, and the end shows what they really held.
        cards = combo.cards if combo is not None and len(self._certain) < state.seats else ()
        if cards and (view.over or len(cards) > state.counts[seat] or set(cards) & set(state.played)):
            return False
        referee = Referee(state, latest.referee.hands)
        moment = _Moment(referee, _encode(referee.advance(seat, combo)))
        if not self._agrees(moment, view, events):
            return False
        self._latest = number = view.moves
        self._recent[number] = moment
        self._recent.pop(number - _RECENT_MOVES, None)
        self._timeline.moves[number] = (seat, combo) if combo else _PASSES[seat]
        self._timeline.revealed = view.revealed
        self._shown, self._shown_events, self._shown_hands = snapshot(view), events, referee.hands
        return True

    def _examine(self, view: View, events: Sequence[Event]) -> None:
        seat = view.seat
        _check_audience(view)
        if seat is not None:
            holdings.check_same_deal(self.owned(), seat, view)
        timeline = self._timeline.copy()
        timeline.add(public_state(view), _readable(events, view.moves))
        if not self._recent and (rules := differing_rules(self._options, plain(view.options))):
            message = f"the hand is not played by the room's house rules: {', '.join(rules)} differs"
            raise Contradiction(Mismatch.RULES, message, self._options, view.options)
        owned = holdings.gather(self._held, timeline)
        if seat is not None:
            require(holdings.hand_rules(view, seat), view)
            owned[seat].update(view.hand)
        holdings.check_holdings(owned, timeline)
        earliest = timeline.anchors[min(timeline.anchors)].state
        holdings.check_opening(owned, earliest, self._carry)

        self._timeline, self._held = timeline, [tuple(cards) for cards in owned]
        latest = timeline.latest()
        if latest != self._latest or (seat is not None and seat not in self._certain):
            state, latest_events = timeline.at(latest)
            hands, self._certain = holdings.hands_at(owned, state)
            self._latest, self._shown_events = latest, None
            self._recent = {latest: _Moment(Referee(state, hands), _encode(latest_events))}


def _check_audience(view: View) -> None:
    if view.revealed is not None and not view.over:
        message = f"at move {view.moves} the hands are revealed before the end"
        raise Contradiction(Mismatch.LEAK, message, None, view.revealed)
    if view.seat is None:
        if view.hand:
            raise Contradiction(Mismatch.LEAK, f"a watcher is shown {names(view.hand)}", [], view.hand)
    elif not 0 <= view.seat < min(view.seats, max(SEAT_COUNTS)):
        message = f"a view is for seat {view.seat} at a table of {view.seats}"
        raise Contradiction(Mismatch.RULES, message, seen=view.seat)


def _readable(events: Sequence[Event], move: int) -> list[Event]:
    try:
        return known_events(events) if events else []
    except ValueError as error:
        message = f"at move {move} an event is malformed: {error!s:.200}"
        raise Contradiction(Mismatch.RULES, message, seen=f"{events!r:.1000}") from error
