"""Holds what the server stored about a finished hand against what the table saw."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from botclients.rooms import HistoryEntry, Stats, Totals
from harness.checks.actions import CLOCK_SKEW_S, spend_doubt
from harness.checks.catalog import Check
from harness.checks.record import Breach, HandRecord, TableRecord
from harness.checks.views import report_finding


class Outcome(msgspec.Struct):
    """The part of a result that every game has, by game seat."""

    ranking: list[int]
    points: list[int]


class _Move(msgspec.Struct):
    seat: int
    action: dict[str, Any]


class _Holder(msgspec.Struct, rename="camel"):
    profile_id: str | None = None


class _Replay(msgspec.Struct, rename="camel"):
    room_id: str
    hand: int
    my_seat: int | None
    seats: list[_Holder]
    actions: list[_Move]
    result: Outcome


def outcome_seen(hand: HandRecord) -> Outcome | None:
    result = hand.view.result if hand.over and not hand.spoiled else None
    return Outcome(list(result.ranking), list(result.points)) if result is not None else None


def judge_replay(
    record: TableRecord, hand: HandRecord, replay: Mapping[str, Any], reader: str
) -> Outcome | None:
    """Answers the hand's outcome, if the replay is sound. `reader` is the profile that fetched it."""
    findings = record.findings
    findings.ran(Check.REPLAY)
    try:
        stored = msgspec.convert(replay, _Replay)
    except msgspec.ValidationError as error:
        findings.broke(Breach(Check.CONTRACT, f"the replay does not fit: {error}", hand=hand.number))
        return None
    if not _judge_places(record, hand, stored.actions):
        return None
    if fault := record.game.audit(replay):
        move = None if fault.action is None else fault.action + 1
        problem = f"the replay is wrong: {fault.reason}"
        findings.broke(Breach(Check.REPLAY, problem, hand=hand.number, move=move, of_rules=True))
        return None
    if hand.follower is not None:
        findings.ran(Check.SAME_DEAL)
        if finding := hand.follower.compare(replay):
            report_finding(record, hand, None, finding, None)
            return None
    holders = [holder.profile_id for holder in stored.seats]
    expected = (record.room.id if record.room else None, hand.number, hand.profiles.index(reader))
    seen = (stored.room_id, stored.hand, stored.my_seat)
    strangers = len(holders) != len(hand.profiles) or any(
        holders[seat] != hand.profiles[seat] for seat in hand.ours - hand.covered
    )
    if seen != expected or strangers:
        problem = "the replay names another room, hand, seat or player"
        findings.broke(
            Breach(Check.REPLAY, problem, (*expected, hand.profiles), (*seen, holders), hand=hand.number)
        )
        return None
    return stored.result


def _judge_places(record: TableRecord, hand: HandRecord, moves: Sequence[_Move]) -> bool:
    same = record.game.same_action
    record.findings.ran(Check.ACTION_KEPT)
    for place, (seat, action) in hand.placed.items():
        stored = moves[place - 1] if 0 < place <= len(moves) else None
        if stored is None or stored.seat != seat or not same(stored.action, action):
            problem = f"seat {seat}'s acknowledged action is not move {place} of the replay"
            record.findings.broke(
                Breach(Check.ACTION_KEPT, problem, action, stored, hand=hand.number, move=place)
            )
            return False
    record.findings.ran(Check.ACTION_ONCE)
    for place, move in enumerate(moves, start=1):
        if place in hand.judged_places or move.seat not in hand.ours or move.seat in hand.covered:
            continue
        if not (
            _timer_could_have_run(record, hand, place)
            or spend_doubt(record, hand, place, (move.seat, move.action))
        ):
            problem = f"move {place} of the replay, by seat {move.seat}, has no call to explain it"
            record.findings.broke(
                Breach(Check.ACTION_ONCE, problem, None, move, hand=hand.number, move=place)
            )
            return False
    return True


def _timer_could_have_run(record: TableRecord, hand: HandRecord, place: int) -> bool:
    """Whether the unwatched stretch that holds this move was long enough for a turn timer or a takeover."""
    unwatched = next((seconds for last, seconds in hand.blind if place <= last), None)
    if unwatched is None:
        return not hand.over  # past the last view that we saw
    turn = record.room.turn_seconds if record.room else 0
    return unwatched + CLOCK_SKEW_S >= min(record.timers.grace, turn or record.timers.grace)


def judge_scores(record: TableRecord, hand: HandRecord, outcome: Outcome | None) -> None:
    """Adds the hand to the series. After one of unknown outcome, the room's scores are the new base."""
    scores = record.scores
    if scores is None or outcome is None or len(outcome.points) != len(hand.room_seats):
        record.scores = hand.scores_after
        return
    scores = scores + [0] * (max(hand.room_seats) + 1 - len(scores))
    for game_seat, room_seat in enumerate(hand.room_seats):
        scores[room_seat] += outcome.points[game_seat]
    record.scores = scores
    if hand.scores_after is not None:
        record.findings.ran(Check.SERIES_SCORE)
        if hand.scores_after != scores:
            problem = f"after hand {hand.number} the room's scores are {hand.scores_after}, not {scores}"
            record.findings.broke(
                Breach(Check.SERIES_SCORE, problem, scores, hand.scores_after, hand=hand.number)
            )
            record.scores = hand.scores_after


def add_hand(stats: Stats, outcome: Outcome, seat: int) -> Stats:
    def added(totals: Totals) -> Totals:
        first = outcome.ranking[:1] == [seat]
        return Totals(
            hands=totals.hands + 1, firsts=totals.firsts + first, points=totals.points + outcome.points[seat]
        )

    return msgspec.structs.replace(stats, all_time=added(stats.all_time), week=added(stats.week))


def judge_history(
    record: TableRecord, hand: HandRecord, outcome: Outcome, seat: int, history: Sequence[HistoryEntry]
) -> bool:
    """Answers whether the hand is the newest there: statistics fetched before then hold no later hand."""
    room_id = record.room.id if record.room else None
    here = [entry for entry in history if entry.room_id == room_id]
    if here and len(here) == len(history) and min(entry.hand for entry in here) > hand.number:
        return False  # pushed off the end of the list
    expected = [(seat, outcome.ranking.index(seat), outcome.points[seat], len(hand.room_seats))]
    seen = [
        (entry.seat, entry.place, entry.points, entry.players) for entry in here if entry.hand == hand.number
    ]
    record.findings.ran(Check.HISTORY)
    if seen != expected:
        problem = f"history shows hand {hand.number} as {seen}, not {expected} (seat, place, points, players)"
        record.findings.broke(Breach(Check.HISTORY, problem, expected, seen, hand=hand.number))
        return False
    return max(entry.hand for entry in here) == hand.number


def judge_statistics(record: TableRecord, hand: HandRecord, expected: Stats, seen: Stats) -> None:
    record.findings.ran(Check.STATISTICS)
    # Old hands drop out of the week.
    week_holds = seen.week == expected.week or seen.week.hands < expected.week.hands
    if seen.all_time != expected.all_time or not week_holds:
        problem = f"after hand {hand.number} a player's statistics are {seen}, not {expected}"
        record.findings.broke(Breach(Check.STATISTICS, problem, expected, seen, hand=hand.number))
