"""Holds a stored replay against what was seen of its hand."""

from collections.abc import Mapping
from typing import Any

from botclients.game import IllegalAction, Mismatch, Options
from botclients.tienlen.actions import cards_of, pass_action, play_action
from botclients.tienlen.cards import names
from botclients.tienlen.events import known_result
from botclients.tienlen.findings import Contradiction, require_state
from botclients.tienlen.holdings import Owned
from botclients.tienlen.options import differing_rules
from botclients.tienlen.replay import Replay, UnreadableReplay, open_replay
from botclients.tienlen.timeline import Timeline
from botclients.tienlen.words import move_words


def check_replay(stored: Mapping[str, Any], options: Options, timeline: Timeline, owned: Owned) -> None:
    try:
        replay, referee = open_replay(stored)
    except UnreadableReplay as error:
        raise Contradiction(Mismatch.RULES, str(error)) from error
    for seat, seen in enumerate(owned):
        dealt = referee.hands[seat] if seat < len(referee.hands) else ()
        if strangers := seen.difference(dealt):
            message = (
                f"the replay's seed does not deal seat {seat} the {names(sorted(strangers))} that it had"
            )
            raise Contradiction(Mismatch.DEAL, message, sorted(seen), dealt)
    if rules := differing_rules(options, replay.options):
        message = f"the replay does not have the room's house rules: {', '.join(rules)} differs"
        raise Contradiction(Mismatch.RULES, message, options, replay.options)
    _check_moves(replay, timeline)
    for number, (state, _) in sorted(timeline.anchors.items()):
        try:
            for entry in replay.actions[referee.moves : number]:
                referee.apply(entry.seat, entry.action)
        except IllegalAction as error:
            raise Contradiction(Mismatch.RULES, f"the replay has an illegal action: {error.code}") from error
        referee.state.options = state.options  # equal in meaning, perhaps not in order
        require_state(state, referee.state, "the table saw")
    if timeline.revealed is not None:
        result = timeline.at(timeline.latest())[0].result
        if result != known_result(replay.result):
            message = "the replay's result is not the one that the table saw"
            raise Contradiction(Mismatch.RULES, message, result, replay.result)


def _check_moves(replay: Replay, timeline: Timeline) -> None:
    stored, seen = len(replay.actions), timeline.latest()
    if stored < seen or (stored > seen and timeline.revealed is not None):
        message = f"the replay has {stored} moves, but the table saw {seen}"
        raise Contradiction(Mismatch.RULES, message, seen, stored)
    for number, (seat, combo) in sorted(timeline.moves.items()):
        entry = replay.actions[number - 1]
        if (entry.seat, cards_of(entry.action)) != (seat, combo.cards if combo else ()):
            action = play_action(combo.cards) if combo else pass_action()
            message = (
                f"at move {number} {move_words(seat, action, None)}, "
                f"but in the replay {move_words(entry.seat, entry.action, None)}"
            )
            raise Contradiction(Mismatch.RULES, message, {"seat": seat, "action": action}, entry)
