"""Holds a finished hand's replay against the rules, and against what the table saw."""

import zlib
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from botclients.game import Mismatch
from botclients.hidden import SEEDS
from botclients.rooms.codes import LONGEST_HISTORY, NOT_FOUND
from botclients.rooms.models import Replay, ReplayMove
from harness.base.meter import Family
from harness.judge.check import Check
from harness.judge.checks import actions, deals, easy_bots, referee, scores
from harness.judge.checks.actions import ACTION_KEPT, ACTION_ONCE
from harness.judge.checks.calls import body_of
from harness.judge.checks.connections import CONTRACT
from harness.judge.checks.progress import count_end_near_kill
from harness.judge.checks.refusals import explains
from harness.judge.excuses import SERVER_BOT, UNWATCHED_MOVE
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import Call, CallAnswered, CallRefused, HandEnded
from harness.judge.state import Hand
from harness.judge.tolerances import CLOCK_SKEW_S

REPLAY = Check(
    "replay",
    "A finished hand's replay exists, follows from its seed, matches the play and never changes",
)
KEPT_CHECKSUMS = LONGEST_HISTORY
# The seats are left out, since they name people and depend on who asks.
_LASTING_FIELDS = ("gameId", "gameVersion", "finishedAt", "seed", "options", "carry", "actions", "result")


class ReplayNotes(Struct):
    checksums: dict[int, int] = {}  # by hand


@on(HandEnded)
def _hand_ended(judge: Judge, it: HandEnded) -> None:
    if (hand := judge.state.hands.get(it.hand)) is not None:
        hand.ended_at = it.at


def _hand_audited_by(judge: Judge, call: Call) -> Hand | None:
    room_id, number = call.arguments
    hand = judge.state.hands.get(number) if room_id == judge.state.room_id else None
    ended = hand is not None and hand.ended_at is not None and hand.ended_at <= call.first_sent_at
    return hand if hand and ended and not hand.audited else None


@explains("replay")
def _missing(judge: Judge, it: CallRefused) -> bool:
    if it.code != NOT_FOUND or (hand := _hand_audited_by(judge, it.call)) is None:
        return False
    judge.ran(REPLAY)
    judge.counts.refusal(Family.UNEXPLAINED, it.code, it.words)
    problem = f"hand {hand.number} is over, and a player who finished it gets no replay"
    judge.report(Violation(REPLAY, problem, hand=hand.number, trace_id=it.trace_id))
    return True


@on(CallAnswered, "replay")
def _replay_read(judge: Judge, it: CallAnswered) -> None:
    room_id, number = it.call.arguments
    if room_id != judge.state.room_id:
        return
    stored = body_of(it, dict[str, Any])
    if (hand := _hand_audited_by(judge, it.call)) is not None:
        _audit(judge, hand, stored, it.call.profile)
    _judge_unchanged(judge, number, stored)


def _audit(judge: Judge, hand: Hand, stored: dict[str, Any], reader: str) -> None:
    """Each part is judged whatever the others show, so that allowing one check hides no other."""
    judge.counts.meter.count(Family.HANDS, "audited")
    judge.ran(REPLAY)
    count_end_near_kill(judge, hand)
    try:
        replay = msgspec.convert(stored, Replay)
    except msgspec.ValidationError as error:
        judge.report(Violation(CONTRACT, f"the replay does not fit: {error}", hand=hand.number))
        return
    is_of_this_hand = _judge_kept(judge, hand, replay.actions) and _judge_unseen(judge, hand, replay.actions)
    _judge_names(judge, hand, replay, reader)
    if not 0 <= replay.seed < SEEDS:
        problem = "the replay's seed is not a whole number below 2**31"
        judge.report(Violation(REPLAY, problem, seen=replay.seed, hand=hand.number))
    if fault := judge.game.audit(stored):
        move = None if fault.action is None else fault.action + 1
        problem = f"the replay is wrong: {fault.reason}"
        judge.report(Violation(REPLAY, problem, hand=hand.number, move=move, of_rules=True))
    elif is_of_this_hand and (follower := judge.followers.get(hand.number)) is not None:
        if judge.game.has_secrets:
            judge.ran(referee.SAME_DEAL)
        if found := follower.compare(stored):
            check = referee.SAME_DEAL if found.kind is Mismatch.DEAL else REPLAY
            words, of_rules = (found.message, found.expected, found.seen), found.kind is Mismatch.RULES
            judge.report_once(hand, Violation(check, *words, hand=hand.number, of_rules=of_rules))
            is_of_this_hand = False
    if fault is None and is_of_this_hand:
        deals.hand_on(judge, hand, replay)
        easy_bots.judge_turns(judge, hand, replay)
    # The scores are held against a wrong replay only if no view gave the result.
    if (fault is None and is_of_this_hand) or not hand.over:
        scores.note_result(judge, hand, replay.result)


def _judge_unchanged(judge: Judge, number: int, stored: dict[str, Any]) -> None:
    checksums = judge.notes(ReplayNotes).checksums
    checksum = zlib.crc32(msgspec.json.encode([stored.get(name) for name in _LASTING_FIELDS], order="sorted"))
    if checksums.setdefault(number, checksum) != checksum:
        problem = f"the replay of hand {number} has changed since it was first read"
        judge.report(Violation(REPLAY, problem, hand=number))
    if len(checksums) > KEPT_CHECKSUMS:
        del checksums[min(checksums)]


def _judge_kept(judge: Judge, hand: Hand, moves: Sequence[ReplayMove]) -> bool:
    judge.ran(ACTION_KEPT)
    for place, (seat, action) in hand.placed.items():
        stored = moves[place - 1] if 0 < place <= len(moves) else None
        if stored is None or stored.seat != seat or not judge.game.same_action(stored.action, action):
            problem = f"seat {seat}'s acknowledged action is not move {place} of the replay"
            judge.report(Violation(ACTION_KEPT, problem, action, stored, hand=hand.number, move=place))
            return False
    return True


def _judge_unseen(judge: Judge, hand: Hand, moves: Sequence[ReplayMove]) -> bool:
    """Explains each move of our seats that no view showed, and finds each accepted action that none did."""
    judge.ran(ACTION_ONCE)
    for place, stored in enumerate(moves, start=1):
        move = (stored.seat, stored.action)
        if place in hand.seen_places or stored.seat not in hand.ours:
            continue
        if actions.spend(judge, hand, place, move, accepted=True):
            continue
        if stored.seat in hand.covered:
            judge.grant(SERVER_BOT)
        elif _timer_could_have_run(judge, hand, place):
            judge.grant(UNWATCHED_MOVE)
        elif not actions.spend(judge, hand, place, move, accepted=False):
            problem = f"move {place} of the replay, by seat {stored.seat}, has no call to explain it"
            judge.report(Violation(ACTION_ONCE, problem, None, stored, hand=hand.number, move=place))
            return False
    for attempt in [it for it in hand.unplaced if it.accepted_at is not None]:
        actions.report_unplayed(judge, hand, attempt, "the replay does not have it")
    return True


def _timer_could_have_run(judge: Judge, hand: Hand, place: int) -> bool:
    """Whether the unwatched stretch that holds this move was long enough for a turn timer or a takeover."""
    if (unwatched := hand.unwatched_s(place)) is None:
        return not hand.over  # it is past the last view that we saw
    grace = judge.setup.timers.grace
    return unwatched + CLOCK_SKEW_S >= min(grace, hand.turn_ms / 1000 or grace)


def _judge_names(judge: Judge, hand: Hand, replay: Replay, reader: str) -> None:
    holders = [seat.profile_id for seat in replay.seats]
    expected = (judge.state.room_id, hand.number, hand.profiles.index(reader))
    seen = (replay.room_id, replay.hand, replay.my_seat)
    strangers = len(holders) != len(hand.profiles) or any(
        holders[seat] != hand.profiles[seat] for seat in hand.ours - hand.covered
    )
    if seen != expected or strangers:
        problem = "the replay names another room, hand, seat or player"
        judge.report(
            Violation(REPLAY, problem, (*expected, hand.profiles), (*seen, holders), hand=hand.number)
        )
