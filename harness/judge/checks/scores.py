"""A hand's result reaches the room's scores, and each player's history and statistics."""

from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct

from botclients.rooms import HistoryEntry, Room, RoomSettings, Stats, Totals
from botclients.rooms.codes import LONGEST_HISTORY
from botclients.rooms.models import ReplayResult
from harness.judge.check import Check
from harness.judge.checks.calls import body_of
from harness.judge.excuses import NEW_WEEK, UNKNOWN_RESULT
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import BehaviourEnded, CallAnswered, ClientRemoved, HandAudited, Role
from harness.judge.state import Hand

SERIES_SCORE = Check("series-score", "The room's scores are the sum of its hands")
HISTORY = Check("history", "A player's history shows the hand with the right seat, place and points")
STATISTICS = Check("statistics", "A player's statistics change by exactly the hands played")

# Bots with few hands behind them have the same statistics, and then share one copy.
_shared_stats = lru_cache(64)(msgspec.json.Decoder(Stats).decode)


class Standing(Struct):
    """What one of our players' records must show."""

    stats: Stats | None = None  # None until they are known, and after a hand of unknown result
    fetched: Stats | None = None  # since the last hand
    # The last hand's number, and the player's seat, place and points in it, and the number of players.
    last_hand: int = 0
    entry: tuple[int, int, int, int] | None = None
    week_was_empty: bool = False  # at the last reading, although a hand had just been played


class ScoreNotes(Struct):
    series: list[int] | None = None  # the sum of the hands so far; None while it is not known
    last_audited: int = 0
    stored_result: tuple[int, ReplayResult] | None = None  # a hand's number, and what its replay gave
    standings: dict[str, Standing] = {}  # by profile
    listed: list[HistoryEntry] = []  # the history that a behaviour has read


@on(CallAnswered, "create_room")
def _created(judge: Judge, it: CallAnswered) -> None:
    asked = msgspec.convert(it.call.arguments[1], RoomSettings).seats
    judge.notes(ScoreNotes).series = [0] * min(body_of(it, Room).seats, asked)


def note_result(judge: Judge, hand: Hand, result: ReplayResult) -> None:
    judge.notes(ScoreNotes).stored_result = (hand.number, result)


def _result_of(hand: Hand, notes: ScoreNotes) -> ReplayResult | None:
    if notes.stored_result is not None and notes.stored_result[0] == hand.number:
        result = notes.stored_result[1]
    elif hand.over and hand.view.result is not None:
        result = ReplayResult(list(hand.view.result.ranking), list(hand.view.result.points))
    else:
        return None
    seats = list(range(len(hand.room_seats)))
    return result if sorted(result.ranking) == seats and len(result.points) == len(seats) else None


@on(HandAudited)
def _settle(judge: Judge, it: HandAudited) -> None:
    state, notes = judge.state, judge.notes(ScoreNotes)
    if (hand := state.hands.get(it.hand)) is None:
        return
    if hand.number != notes.last_audited + 1:  # hands passed while every seat was away
        notes.series, notes.standings = None, {}
    notes.last_audited, result = hand.number, _result_of(hand, notes)
    _judge_series(judge, hand, notes, result)
    for client in state.clients.values():
        if client.role is Role.PLAYER and client.profile in hand.profiles:
            before = notes.standings.pop(client.profile, Standing())
            if result is not None and client.first_hand <= hand.number:
                notes.standings[client.profile] = _after(
                    before, hand, result, hand.profiles.index(client.profile)
                )
    judge.followers.pop(hand.number, None)
    hand.audited, hand.placed, hand.unplaced = True, {}, []
    if hand.number != state.latest:
        del state.hands[hand.number]


def _judge_series(judge: Judge, hand: Hand, notes: ScoreNotes, result: ReplayResult | None) -> None:
    if (before := hand.scores_before) is not None and (notes.series or judge.setup.people):
        # The host may have changed the room's size, and a person's room may have had hands before we came.
        known = notes.series or []
        notes.series = [*known, *before[len(known) :]][: len(before)]
    if notes.series is None or result is None:
        judge.grant(UNKNOWN_RESULT)
        notes.series = hand.scores_after
        return
    series = notes.series + [0] * (max(hand.room_seats) + 1 - len(notes.series))
    for game_seat, room_seat in enumerate(hand.room_seats):
        series[room_seat] += result.points[game_seat]
    notes.series = series
    if hand.scores_after is not None:
        judge.ran(SERIES_SCORE)
        # A person may have changed the room's size before we heard that the hand was over.
        seats = min(len(series), len(hand.scores_after)) if judge.setup.people else None
        if hand.scores_after[:seats] != series[:seats]:
            problem = f"after hand {hand.number} the room's scores are {hand.scores_after}, not {series}"
            judge.report(Violation(SERIES_SCORE, problem, series, hand.scores_after, hand=hand.number))
            notes.series = hand.scores_after


def _after(before: Standing, hand: Hand, result: ReplayResult, seat: int) -> Standing:
    place, points, stats = result.ranking.index(seat), result.points[seat], before.stats

    def added(totals: Totals) -> Totals:
        return Totals(totals.hands + 1, totals.firsts + (place == 0), totals.points + points)

    if stats is not None:
        stats = msgspec.structs.replace(stats, all_time=added(stats.all_time), week=added(stats.week))
    entry = (seat, place, points, len(hand.room_seats))
    return Standing(stats, None, hand.number, entry, before.week_was_empty)


@on(ClientRemoved)
def _forget_leavers(judge: Judge, _: ClientRemoved) -> None:
    """A player who has gone may play elsewhere, and come back."""
    notes = judge.notes(ScoreNotes)
    players = {client.profile for client in judge.state.clients.values()}
    notes.standings = {profile: it for profile, it in notes.standings.items() if profile in players}


@on(CallAnswered, "stats")
def _stats_read(judge: Judge, it: CallAnswered) -> None:
    standing = judge.notes(ScoreNotes).standings.setdefault(it.call.profile, Standing())
    standing.fetched = _shared_stats(bytes(it.body))
    if not judge.state.latest:
        standing.stats = standing.fetched


@on(CallAnswered, "history")
def _history_read(judge: Judge, it: CallAnswered) -> None:
    """History is read after the statistics, and so tells whether those already held a later hand."""
    notes, history = judge.notes(ScoreNotes), body_of(it, list[HistoryEntry])
    if judge.state.behaviour is not None:
        notes.listed = history
    standing = notes.standings.get(it.call.profile)
    if standing is None or standing.entry is None:
        return
    number = standing.last_hand
    here = [entry for entry in history if entry.room_id == judge.state.room_id]
    if here and len(here) == len(history) and min(entry.hand for entry in here) > number:
        return  # later hands have pushed it off the end of the list
    seen = [(entry.seat, entry.place, entry.points, entry.players) for entry in here if entry.hand == number]
    judge.ran(HISTORY)
    if seen != [standing.entry]:
        problem = (
            f"history shows hand {number} as {seen}, not {[standing.entry]} (seat, place, points, players)"
        )
        judge.report(Violation(HISTORY, problem, [standing.entry], seen, hand=number))
    elif standing.stats is not None and standing.fetched is not None:
        _judge_length(
            judge, len(history), min(standing.stats.all_time.hands, standing.fetched.all_time.hands)
        )
    if standing.fetched is not None and all(entry.hand <= number for entry in here):
        if standing.stats is not None:
            _judge_statistics(judge, number, standing.stats, standing.fetched, standing.week_was_empty)
        standing.week_was_empty = not standing.fetched.week.hands
        standing.stats, standing.fetched = standing.fetched, None


def _judge_length(judge: Judge, length: int, played: int) -> None:
    if not min(played, LONGEST_HISTORY) <= length <= LONGEST_HISTORY:
        due = min(max(played, length), LONGEST_HISTORY)
        judge.report(Violation(HISTORY, f"history lists {length} hands, where {due} were due", due, length))


def _judge_statistics(judge: Judge, hand: int, expected: Stats, seen: Stats, week_was_empty: bool) -> None:
    judge.ran(STATISTICS)
    # Old hands drop out of the week. A new week can begin between a hand and its reading, but not twice.
    fewest = 1 if week_was_empty else 0
    if new_week := fewest <= seen.week.hands < expected.week.hands:
        judge.grant(NEW_WEEK)
    if seen.all_time != expected.all_time or not (new_week or seen.week == expected.week):
        problem = f"after hand {hand} a player's statistics are {seen}, not {expected}"
        judge.report(Violation(STATISTICS, problem, expected, seen, hand=hand))


@on(CallAnswered, "replay")
def _old_replay_read(judge: Judge, it: CallAnswered) -> None:
    for entry in judge.notes(ScoreNotes).listed:
        if [entry.room_id, entry.hand] == it.call.arguments:
            result = body_of(it, dict[str, Any]).get("result")
            points = result.get("points") if isinstance(result, dict) else None
            seen = points[entry.seat : entry.seat + 1] if isinstance(points, list) else None
            problem = f"history and the replay of hand {entry.hand} give a player different points"
            judge.require(seen == [entry.points], HISTORY, problem, [entry.points], seen)


@on(BehaviourEnded)
def _forget_history(judge: Judge, _: BehaviourEnded) -> None:
    judge.notes(ScoreNotes).listed = []
