"""Follows the Room pushes: deals, the ends of hands, and who plays each seat."""

from msgspec import Raw

from botclients.rooms import Room
from harness.checks.catalog import Check
from harness.checks.deadlines import judge_takeover
from harness.checks.record import Breach, HandRecord, TableRecord, Viewpoint
from harness.checks.views import judge_secrecy

_PHASES = {"waiting": 0, "playing": 1, "between": 2, "closed": 3}
# Hands that passed unaudited while every seat was away; a server that skips further is not followed.
MOST_OPEN_HANDS = 64


def _stage(room: Room) -> tuple[int, int]:
    return room.hand, _PHASES.get(room.status, 1)


def is_coherent(room: Room) -> bool:
    """Whether the room's lists can be indexed by its own seat numbers."""
    seats = range(len(room.seat_list))
    return (
        [info.seat for info in room.seat_list] == list(seats)
        and all(seat in seats for seat in room.hand_seats)
        and room.hand >= 0
        and (room.status != "playing" or (room.hand > 0 and len(room.hand_seats) > 1))
    )


def note_room(
    record: TableRecord, at: Viewpoint, room: Room, raw: Raw, now: float, calm_since: float
) -> None:
    if not is_coherent(room):
        problem = "a Room's seatList, handSeats and hand do not fit together"
        record.findings.broke(Breach(Check.CONTRACT, problem, seen=room, viewpoint=at))
        return
    if record.live_checks:
        record.messages.append((now, at.profile_id, "Room", raw))
    before = record.room
    # Each connection gets every push, and a slow one gets them late.
    if before is None or _stage(room) >= _stage(before):
        record.room = room
        if before is None or _stage(room) > _stage(before):
            record.moved_at = now
        elif _occupants(room) != _occupants(before):
            record.nudged_at = now
    if room.hand > (record.latest.number if record.latest else 0):
        _open_hand(record, room, now)
    if (hand := record.hands.get(room.hand)) is not None:
        _update_hand(hand, room)
        if room.status == "between" and room.scores != hand.scores_after:
            problem = f"two Room pushes after hand {hand.number} give different scores"
            record.findings.broke(Breach(Check.SERIES_SCORE, problem, hand.scores_after, room.scores, at))
        if record.live_checks and room.status == "playing":
            if hand.moves < 0 and not hand.deal_messages:
                hand.deal_messages[None] = bytes(raw)
            elif hand.moves > 0:
                judge_secrecy(record, hand, at, bytes(raw), None)
    _watch_own_seat(at, room, now)
    judge_takeover(record, at, room, now, calm_since)


def _occupants(room: Room) -> list[tuple[str | None, str | None]]:
    return [(info.profile_id, info.bot) for info in room.seat_list]


def _open_hand(record: TableRecord, room: Room, now: float) -> None:
    profiles = [room.seat_list[seat].profile_id for seat in room.hand_seats]
    last = record.latest
    follower = None
    if record.live_checks:
        plays_on = (
            last is not None
            and last.number == room.hand - 1
            and last.over
            and not last.spoiled
            and (last.room_seats, last.profiles) == (room.hand_seats, profiles)
        )
        follower = record.game.follow(room.options, last.view if last and plays_on else None)
    if last is not None:
        last.closed = True
    if len(record.hands) >= MOST_OPEN_HANDS:
        del record.hands[min(record.hands)]
    record.latest = record.hands[room.hand] = HandRecord(
        number=room.hand,
        room_seats=list(room.hand_seats),
        profiles=profiles,
        ours=frozenset(seat for seat, profile in enumerate(profiles) if profile in record.profiles),
        follower=follower,
        turn_ms=room.turn_seconds * 1000,
        turn_not_before=min(record.deal_not_before, now),
    )


def _update_hand(hand: HandRecord, room: Room) -> None:
    seats = [room.seat_list[seat] for seat in hand.room_seats if seat < len(room.seat_list)]
    if hand.scores_after is None:
        for game_seat, info in enumerate(seats):
            if info.bot is not None or info.profile_id != hand.profiles[game_seat]:
                hand.covered.add(game_seat)
        if room.status == "between":
            hand.closed = True
            hand.scores_after = list(room.scores)
            hand.holders = [info.profile_id for info in seats]


def _watch_own_seat(at: Viewpoint, room: Room, now: float) -> None:
    displaced = any(info.profile_id == at.profile_id and info.bot is not None for info in room.seat_list)
    if not displaced:
        at.displaced_at = None
    elif at.displaced_at is None:
        at.displaced_at = now


def judge_entry(record: TableRecord, at: Viewpoint, room: Room, got_view: bool, returning: bool) -> None:
    """Judges the answer to an Enter."""
    if room.status == "playing":
        record.findings.ran(Check.ENTER_VIEW)
        if not got_view:
            problem = f"Enter gave the room during hand {room.hand}, but no view"
            record.findings.broke(Breach(Check.ENTER_VIEW, problem, viewpoint=at))
    if at.watching:
        listed = at.profile_id in room.watchers
        problem = "a watcher entered, and is not among the room's watchers"
        record.findings.require(listed, Check.SPECTATORS, problem, at.profile_id, room.watchers)
        return
    own = next((info for info in room.seat_list if info.profile_id == at.profile_id), None)
    check = Check.SEAT_BACK if returning else Check.ROOM_STATE
    record.findings.ran(check)
    if own is None or own.bot is not None or not own.connected:
        problem = "after Enter the player does not hold their seat, connected and with no server bot"
        record.findings.broke(Breach(check, problem, at.profile_id, room.seat_list, at))
