"""Plays a game of the user's against itself, so that one which disagrees with itself accuses no server."""

import random
from typing import Any

import msgspec

from botclients.game import Action, Carry, Event, Follower, Hand, Options, decide
from botclients.rules.findings import plain
from botclients.rules.guard import GameMistake, GuardedGame
from botclients.user_code import MISTAKES

LONGEST_HAND = 5000
OPTION_SETS = 2
# One in this many moves is the timer's, or comes with the game's illegal actions, or is heard after a gap.
NOW_AND_THEN = 5


def try_out(game: GuardedGame) -> None:
    """Raises GameMistake. The second hand of each table starts from what the first carries out."""
    rng = random.Random(0)
    try:
        for seats in {game.seat_counts[0], game.seat_counts[-1]}:
            for options in game.option_sets()[:OPTION_SETS] or [game.options({})]:
                carry, last = _Trial(game, rng, seats, options, None, None).play()
                _Trial(game, rng, seats, options, carry, last).play()
    except GameMistake as mistake:
        # Only the stand-in and this trial need `deal`, so a game for a real server may do without.
        if not isinstance(mistake.__cause__, NotImplementedError):
            raise
    except MISTAKES as error:
        raise game.mistake(error, None) from error


class _Trial:
    def __init__(
        self, game: GuardedGame, rng: random.Random, seats: int, options: Options, carry: Carry, last: object
    ) -> None:
        self._game, self._rng, self._seats, self._options = game, rng, seats, options
        self._header = {"seed": rng.getrandbits(31), "options": options, "carry": plain(carry)}
        self._hand: Hand = game.deal(seats, self._header["seed"], options, self._header["carry"])
        self._follower: Follower = game.follow(options, last)
        self._actions: list[dict[str, Any]] = []

    def _require(self, holds: object, problem: str, *members: str) -> None:
        """Names the first of the members that the user wrote."""
        if not holds:
            found = (getattr(self._game.unguarded, it, None) for it in members)
            own = (it for it in found if it and not it.__module__.startswith("botclients."))
            where = f"at move {len(self._actions)} of a trial hand against itself"
            raise self._game.mistake(f"{where}, {problem}; see the code", next(own, None))

    def play(self) -> tuple[Carry, object]:
        game, hand = self._game, self._hand
        views = self._show([])
        while not hand.over:
            self._require(hand.moves < LONGEST_HAND, "there is no end in sight", "play", "deal")
            seat, view = hand.turn, views[hand.turn]
            self._require(game.may_act(view), "the seat on turn may not act", "may_act")
            action = self._choose(view)
            events = plain(hand.apply(seat, action))
            self._actions.append({"seat": seat, "action": action})
            self._require(hand.moves == len(self._actions), "`moves` has not risen by one", "play", "deal")
            move = game.move_of(events)
            is_it = move and len(move) == 2 and move[0] == seat and game.same_action(move[1], action)
            self._require(is_it, f"seat {seat} played {action}, but `move_of` gives {move}", "move_of")
            views = self._show(events)
            self._require(
                game.took_effect(view, action, views[seat]) is not False,
                "an action seems lost",
                "took_effect",
                "play",
            )
        self._audit()
        return hand.carry_out(), views[None]

    def _choose(self, view: Any) -> Action:
        game, hand = self._game, self._hand
        if hand.moves % NOW_AND_THEN == 1:
            self._try_illegal_actions(view)
            action: Action = plain(hand.timeout_action())
            is_known = game.is_timeout_action(view, action)
            self._require(is_known, f"the timer's {action} is not known as such", "is_timeout_action")
        else:
            # Only the usual strategy is sure to be quick, so each other one makes a move or two.
            name = dict(enumerate(game.strategies)).get(hand.moves // 2, "normal")
            action = plain(decide(game.strategy(name), view, self._rng))
        refused = hand.refusal(hand.turn, action)
        self._require(not refused, f"{action} is legal by the view, and refused with {refused}", "refusal")
        game.ends_hand(view, action)
        return action

    def _try_illegal_actions(self, view: Any) -> None:
        actions = plain(self._game.illegal_actions(view, self._rng))
        self._require(actions, "there is no illegal action to try", "illegal_actions")
        for action in actions:
            ours, theirs = self._game.refusal(view, action), self._hand.refusal(view.seat, action)
            self._require(ours == theirs, f"{action} is refused with {ours} and with {theirs}", "refusal")
            self._require(
                ours, f"{action} must be refused, as one of `illegal_actions`", "illegal_actions", "play"
            )
            self._game.explain(view, action, ours)

    def _show(self, events: list[Event]) -> dict[int | None, Any]:
        """Every seat's view and a watcher's, as they are after the wire."""
        game, decode = self._game, msgspec.json.Decoder(self._game.view_type).decode
        views = {it: decode(msgspec.json.encode(self._hand.view(it))) for it in (*range(self._seats), None)}
        source = ("play" if events else "start", "follow")
        for seat, view in views.items():
            counted = (view.seat, view.seats, view.moves) == (seat, self._seats, len(self._actions))
            self._require(counted, "a view's seat, seats or moves is wrong", *source)
            found = self._follower.observe(view, events)
            self._require(
                found is None, f"the referee rejects its own view: {found and found.message}", *source
            )
        if len(self._actions) % NOW_AND_THEN == 2 or self._hand.over:
            found = game.follow(self._options, None).observe(views[0], ())
            problem = f"the referee rejects its own view after a gap: {found and found.message}"
            self._require(found is None, problem, "moves_in", "follow")
        unlisted = set(game.rules_met(views[0], events)) - set(game.rare_rules)
        self._require(not unlisted, f"`rare_rules` lacks {sorted(unlisted)}", "rules_met")
        return views

    def _audit(self) -> None:
        game, seats = (
            self._game,
            [{"profileId": None, "name": None, "avatar": None, "bot": "normal"}] * self._seats,
        )
        replay = self._header | {"gameId": game.id, "gameVersion": game.versions[-1], "roomId": "", "hand": 1}
        replay |= {"seats": seats, "actions": self._actions, "result": plain(self._hand.result)}
        fault = game.audit(replay)
        self._require(fault is None, f"its own replay is wrong: {fault and fault.reason}", "audit", "start")
        found = self._follower.compare(replay)
        self._require(found is None, f"its own replay differs: {found and found.message}", "follow", "start")
        game.narrate(replay)
